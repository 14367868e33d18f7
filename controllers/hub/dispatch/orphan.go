package dispatch

import (
	"context"
	"sync"
	"sync/atomic"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=sandboxes.agents.kruise.io;erdas.core.erda.cloud;podspecapps.seedbed.dev,verbs=get

// orphaned reports whether the workload's deletion is no order to delete its copy: its owner
// has asked to orphan what it made, its binding is another workload's, or it goes only because its CRD does.
func (r *Reconciler) orphaned(ctx context.Context, p *scope) (bool, error) {
	obj := p.workload.Object()
	switch {
	case !p.deleting():
		return false, nil
	case controllerutil.ContainsFinalizer(obj, metav1.FinalizerOrphanDependents):
		return true, nil
	}
	if borrowed, err := r.Recovery.Borrowed(ctx, r.Kind, p.workload); borrowed || err != nil {
		return borrowed, err
	}
	return r.definition.takes(ctx, obj)
}

// orphan lets the workload go, and leaves its copy with all that it has.
func (r *Reconciler) orphan(ctx context.Context, p *scope) error {
	log.FromContext(ctx).Info("Leaving the copy of a deleted workload as an orphan", "seed", p.ref.Binding.Seed)
	r.References.Forget(p.ref)
	return r.release(ctx, p)
}

// definition tells whether a CRD is being deleted. A cache could hear of that later than of its objects' deletion, so it asks the API server.
type definition struct {
	name string
	live client.Reader

	// ordered has the UID of each deleted workload whose CRD was found intact afterwards.
	ordered sync.Map // client.ObjectKey to types.UID
	// begun counts the reads, and answered is the number of the last that succeeded.
	begun       atomic.Int64
	mu          sync.Mutex
	answered    int64
	terminating bool
}

// takes reports whether the deleted object may be going with its CRD. Callers that wait together share one read.
func (d *definition) takes(ctx context.Context, obj client.Object) (bool, error) {
	key := client.ObjectKeyFromObject(obj)
	if uid, _ := d.ordered.Load(key); uid == obj.GetUID() {
		return false, nil
	}
	tooEarly := d.begun.Load()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.answered <= tooEarly {
		number, crd := d.begun.Add(1), &metav1.PartialObjectMetadata{}
		crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		if err := d.live.Get(ctx, client.ObjectKey{Name: d.name}, crd); err != nil {
			return false, err
		}
		d.answered, d.terminating = number, crd.DeletionTimestamp != nil
	}
	if !d.terminating {
		d.ordered.Store(key, obj.GetUID())
	}
	return d.terminating, nil
}

func (d *definition) forget(key client.ObjectKey) { d.ordered.Delete(key) }
