// Package orphans implements "seedbed orphans". It finds, adopts and deletes copies and PVCs on spokes that belong to no
// workload on the hub.
package orphans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var decoder = serializer.NewCodecFactory(scheme.Scheme).UniversalDeserializer()

// ErrNoCopy means that an orphan is only a PVC, so there is no spec from which to create a workload.
var ErrNoCopy = errors.New("this orphan is only a PVC, with no Sandbox or application, so it cannot be adopted")

// Orphan is a copy that belongs to no workload on the hub, or a PVC whose copy and workload are both gone.
type Orphan struct {
	Object      client.Object
	Kind, Phase string
	Binding     binding.Binding
	// workloadKind is nil for a PVC.
	workloadKind workload.Kind
}

// Find returns the orphans on a Seed. It reads the hub's workloads after the spoke's copies, so that a copy that has just been
// created is not mistaken for an orphan.
func Find(ctx context.Context, config *rest.Config, hub client.Reader, seed string) ([]Orphan, error) {
	copies, err := gatewayclient.Copies(ctx, config, seed)
	if err != nil {
		return nil, err
	}
	knownBindings, restoring := sets.New[string](), sets.New[string]()
	for _, kind := range workload.Kinds() {
		err = errors.Join(err, workload.ForEach(ctx, hub, kind, func(w workload.Workload) {
			if b, _ := binding.Of(w.Object()); b.Seed == seed {
				knownBindings.Insert(b.ID)
			}
			if mayStillAdopt(w) {
				restoring.Insert(kind.Name() + "/" + client.ObjectKeyFromObject(w.Object()).String())
			}
		}))
	}
	if err != nil {
		return nil, err
	}
	tombstones := &seedbed.TombstoneList{}
	if err := hub.List(ctx, tombstones); err != nil {
		return nil, err
	}
	for _, tombstone := range tombstones.Items {
		knownBindings.Insert(tombstone.Name)
	}
	var orphans, pvcs []Orphan
	bindingsWithCopy := sets.New[string]()
	for _, data := range copies {
		o, err := decode(data.Raw, seed)
		if err != nil {
			return nil, err
		}
		if o.workloadKind != nil {
			bindingsWithCopy.Insert(o.Binding.ID)
		}
		switch {
		case knownBindings.Has(o.Binding.ID), restoring.Has(o.Kind + "/" + client.ObjectKeyFromObject(o.Object).String()), o.Object.GetDeletionTimestamp() != nil:
		case o.workloadKind != nil:
			orphans = append(orphans, o)
		default:
			pvcs = append(pvcs, o)
		}
	}
	return append(orphans, slices.DeleteFunc(pvcs, func(o Orphan) bool { return bindingsWithCopy.Has(o.Binding.ID) })...), nil
}

func decode(data []byte, seed string) (Orphan, error) {
	decoded, gvk, err := decoder.Decode(data, nil, nil)
	pvc, isPVC := decoded.(*corev1.PersistentVolumeClaim)
	if err != nil || (!isPVC && workload.KindOf(gvk.GroupKind()) == nil) {
		return Orphan{}, fmt.Errorf("the Seed %s sent an object that is neither a workload nor a PVC", seed)
	}
	o := Orphan{Object: decoded.(client.Object), Kind: gvk.Kind, workloadKind: workload.KindOf(gvk.GroupKind())}
	o.Binding, _ = binding.OfCopy(o.Object, seed)
	if isPVC {
		o.Phase = string(pvc.Status.Phase)
	} else {
		o.Phase = o.workloadKind.Wrap(o.Object).Status().Phase
	}
	return o, nil
}

// mayStillAdopt reports whether a workload was restored, and may still adopt any copy that has its name.
func mayStillAdopt(w workload.Workload) bool {
	obj, status := w.Object(), w.Status()
	if placed := status.Condition(seedbed.WorkloadPlaced); placed != nil {
		return placed.Reason == seedbed.ReasonRestoring
	}
	return recovery.MarkedAsRestored(obj)
}

func (o Orphan) String() string {
	return o.Kind + " " + client.ObjectKeyFromObject(o.Object).String() + " on Seed " + o.Binding.Seed
}

// Delete creates a Tombstone, which makes the hub delete the copy, if there is one, and every PVC of the orphan's binding.
func (o Orphan) Delete(ctx context.Context, hub client.Client) error {
	kind := cmp.Or(o.workloadKind, workload.Sandboxes) // A PVC has no copy to look for, so any kind works.
	return failover.CreateTombstone(ctx, hub, kind, client.ObjectKeyFromObject(o.Object), o.Binding, `An admin deleted it with "seedbed orphans --delete"`)
}

// Adopt creates a workload with the copy's spec and binding. The hub then adopts the copy, as it does for a restored workload.
func (o Orphan) Adopt(ctx context.Context, hub client.Client) error {
	if o.workloadKind == nil {
		return ErrNoCopy
	}
	w, copyBinding := o.workloadKind.New(), o.Binding
	w.SetSpecFrom(o.workloadKind.Wrap(o.Object))
	from, obj := o.Object, w.Object()
	obj.SetNamespace(from.GetNamespace())
	obj.SetName(from.GetName())
	obj.SetLabels(workload.ForwardedMetadata(from.GetLabels()))
	obj.SetAnnotations(labels.Merge(workload.ForwardedMetadata(from.GetAnnotations()), labels.Set{seedbed.OverwriteCopyAnnotation: ""}))
	requirements, err := w.Requirements()
	if err != nil {
		return err
	}
	if _, valid := binding.OfCopy(from, copyBinding.Seed); !valid {
		return errors.New("the copy's binding is invalid, so the copy can only be deleted")
	}
	if err := restoreSettings(ctx, hub, w, requirements, copyBinding.Binding); err != nil {
		return err
	}
	binding.Binding{Seed: copyBinding.Seed, Datacenter: copyBinding.Datacenter, Binding: seedbed.Binding{
		ID: copyBinding.ID, Attempt: copyBinding.Attempt, Origin: copyBinding.Origin, Failover: copyBinding.Failover, Demand: requirements.Demand.Total(),
		Data:    workload.ObservedData(o.workloadKind.Wrap(from), workload.WithRequestedData(binding.Binding{}, requirements.Demand)),
		Network: copyBinding.Network, IdleTimeout: copyBinding.IdleTimeout,
	}}.Attach(obj)
	if err = hub.Create(ctx, obj); apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("another workload on the hub has its name, and must be deleted first: %w", err)
	}
	return err
}
