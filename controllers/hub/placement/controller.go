// Package placement binds each workload to a Seed, and admits later changes of its spec.
//
// It is not part of Seedbed's public Go API.
package placement

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/ledger"
	"github.com/seedbed-dev/seedbed/internal/mirror"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/snapshot"
	"github.com/seedbed-dev/seedbed/internal/supply"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups="",resources=namespaces;podtemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxtemplates,verbs=get;list;watch

// Reconciler places the workloads of one kind.
type Reconciler struct {
	Kind      workload.Kind
	Ledger    *ledger.Ledger
	Transport transport.Transport
	Snapshots *snapshot.Store
	Supplier  *supply.Supplier
	Clock     clock.PassiveClock

	client   client.Client
	reporter workload.Reporter
	writes   reconciling.Writes
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	w := r.Kind.New()
	obj := w.Object()
	if current, err := r.writes.Get(ctx, r.client, req.NamespacedName, obj); !current {
		return reconciling.Outcome(0, err)
	}

	b, bound := binding.Of(obj)
	status := w.Status()
	switch placed := status.Condition(seedbed.WorkloadPlaced); {
	case obj.GetDeletionTimestamp() != nil:
		return reconciling.Outcome(0, r.releaseUnbound(ctx, obj, bound))
	case b.Left:
		return reconcile.Result{}, nil
	case bound:
		return reconciling.Outcome(0, r.explain(ctx, w, seedbed.WorkloadAdmitted, r.admit(ctx, w, b)))
	case placed != nil && (placed.Status == metav1.ConditionTrue || placed.Reason == seedbed.ReasonBindingLost || placed.Reason == seedbed.ReasonSeedLeft):
		// A second binding would start a second copy.
		return reconciling.Outcome(0, r.refuse(ctx, w, seedbed.WorkloadPlaced, seedbed.ReasonBindingLost,
			"The binding was removed, so the copy is out of the hub's hands: copy the seedbed.dev labels and the annotation "+
				seedbed.BindingAnnotation+" back from it, or delete it on its Seed and create this workload anew"))
	}
	return reconciling.Outcome(0, r.explain(ctx, w, seedbed.WorkloadPlaced, r.place(ctx, w)))
}

// releaseUnbound lets go of a deleted workload whose finalizer outlived its binding.
func (r *Reconciler) releaseUnbound(ctx context.Context, obj client.Object, bound bool) error {
	if bound || !controllerutil.ContainsFinalizer(obj, seedbed.BindingFinalizer) {
		return nil
	}
	return r.writes.Patch(ctx, r.client, obj, func() { controllerutil.RemoveFinalizer(obj, seedbed.BindingFinalizer) })
}

func (r *Reconciler) refuse(ctx context.Context, w workload.Workload, conditionType, reason, message string) error {
	return r.reporter.Report(ctx, w, func() { mirror.Refuse(w, conditionType, reason, message, r.Clock.Now()) })
}

// explain puts an obstacle into the workload's status, and passes on any other error.
func (r *Reconciler) explain(ctx context.Context, w workload.Workload, conditionType string, err error) error {
	if obstacle, ok := errors.AsType[*transport.Obstacle](err); ok {
		return r.refuse(ctx, w, conditionType, obstacle.Reason, obstacle.Message)
	}
	return err
}
