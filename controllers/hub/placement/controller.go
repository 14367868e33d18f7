// Package placement binds each workload to a Seed, admits later changes of its spec, and
// finds it another place if it must leave.
package placement

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// +kubebuilder:rbac:groups="",resources=namespaces;podtemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxtemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=seedbed.dev,resources=placementpolicies,verbs=get;list;watch

// patience is how long other workloads wait for one that is being examined.
const patience = time.Second

// Reconciler places the workloads of one kind.
type Reconciler struct {
	Kind       workload.Kind
	Allocator  *state.Allocator
	Templates  *templates.Store
	References *refsync.Syncer
	Outages    *failover.OutageTracker
	Recovery   *recovery.Finder
	Clock      clock.PassiveClock
	// OCM means that the hub runs with Open Cluster Management.
	OCM bool

	client   client.Client
	reader   admission.Reader
	reporter statussync.Writer
	writes   reconciler.WriteTracker
}

// scope is one reconcile of one workload.
type scope struct {
	workload.Workload
	// seed is the one that it is bound to, if that exists. It is the cache's own.
	seed *seedbed.Seed
	seen state.View
	// epoch is the Search's, from before that was asked.
	epoch uint64
	// asked means that it is in the queue, or has been given room.
	asked bool
	wake  time.Duration
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	w := r.Kind.New()
	obj := w.Object()
	if current, err := r.writes.Get(ctx, r.client, req.NamespacedName, obj); !current {
		return reconciler.Result(0, err)
	}
	b, _ := binding.Of(obj)
	seed, err := b.FindSeed(ctx, r.client)
	if err != nil {
		return reconcile.Result{}, err
	}
	p := &scope{Workload: w, seed: seed, seen: state.ViewOf(obj, seed), epoch: r.Recovery.Epoch()}
	// Workloads of a lower rank wait for this one to ask, but not if it is slow, and not if it panics.
	overdue, ended := time.AfterFunc(patience, func() { r.Allocator.Skip(p.seen) }), false
	defer func() {
		if overdue.Stop() && !ended {
			r.Allocator.Skip(p.seen)
		}
	}()
	switch err = r.advance(ctx, p, b); {
	case reconciler.Refused(err), err == nil && !p.asked:
		r.Allocator.Withdraw(p.seen)
	case !p.asked: // a binding that got no answer may have been written, so its room stays given
		r.Allocator.Skip(p.seen)
	}
	ended = true
	return reconciler.Result(p.wake, err)
}

// advance does placement's part for the state of the binding.
func (r *Reconciler) advance(ctx context.Context, p *scope, b binding.Binding) error {
	switch b.State(p.Object()) {
	case binding.Unbound:
		return r.explain(ctx, p, seedbed.WorkloadPlaced, r.reconcileUnbound(ctx, p))
	case binding.Recovering:
		return r.explain(ctx, p, seedbed.WorkloadPlaced, r.recover(ctx, p))
	case binding.Bound:
		return r.tend(ctx, p, b)
	case binding.Moving:
		return r.hasten(ctx, p, b)
	}
	return nil // In the other states, only dispatch has work to do.
}

func (r *Reconciler) reconcileUnbound(ctx context.Context, p *scope) error {
	obj, status := p.Object(), p.Status()
	placed := status.Condition(seedbed.WorkloadPlaced)
	switch {
	case obj.GetDeletionTimestamp() != nil:
		return r.releaseUnbound(ctx, obj)
	case placed != nil && (placed.Status == metav1.ConditionTrue || slices.Contains([]string{seedbed.ReasonBindingLost, seedbed.ReasonSeedLeft, seedbed.ReasonMoving}, placed.Reason)):
		// A second binding would start a second copy.
		return conditions.Errorf(seedbed.ReasonBindingLost,
			"The binding was removed, so the copy is out of the hub's hands: copy the seedbed.dev labels and the annotation "+
				"%s back from it, or delete it on its Seed and create this workload anew", seedbed.BindingAnnotation)
	case r.Recovery.Due(obj):
		return r.recover(ctx, p)
	}
	return r.place(ctx, p)
}

// tend looks after a workload that has a place.
func (r *Reconciler) tend(ctx context.Context, p *scope, b binding.Binding) error {
	r.noteStart(ctx, p, b)
	note := p.Object().GetAnnotations()[seedbed.BindingAnnotation]
	err := r.explain(ctx, p, seedbed.WorkloadAdmitted, r.admit(ctx, p, b))
	if err != nil || p.Object().GetAnnotations()[seedbed.BindingAnnotation] != note {
		return err
	}
	return r.explain(ctx, p, seedbed.WorkloadMovable, r.relocate(ctx, p, b))
}

// ask returns the room that the workload is given. With none, an obstacle says why, unless it is too early to say.
func (r *Reconciler) ask(p *scope, request *scheduler.Request) (*scheduler.Allocation, error) {
	p.asked = true
	switch decision := r.Allocator.Ask(p.seen, request); {
	case decision.Fits():
		return &decision.Allocation, nil
	case decision.Reason != "":
		return nil, conditions.Errorf(decision.Reason, "%s", decision.Message)
	}
	return nil, nil
}

// releaseUnbound lets go of a deleted workload whose finalizer outlived its binding.
func (r *Reconciler) releaseUnbound(ctx context.Context, obj client.Object) error {
	if !controllerutil.ContainsFinalizer(obj, seedbed.BindingFinalizer) {
		return nil
	}
	return r.writes.Patch(ctx, r.client, obj, func() { controllerutil.RemoveFinalizer(obj, seedbed.BindingFinalizer) })
}

func (r *Reconciler) refuse(ctx context.Context, p *scope, conditionType, reason, message string) error {
	return r.reporter.Report(ctx, p.Workload, func() { statussync.Refuse(p.Workload, conditionType, reason, message, r.Clock.Now()) })
}

// explain puts an obstacle into the workload's status, and passes on any other error.
func (r *Reconciler) explain(ctx context.Context, p *scope, conditionType string, err error) error {
	if obstacle, ok := errors.AsType[*conditions.Cause](err); ok {
		return r.refuse(ctx, p, conditionType, obstacle.Reason, obstacle.Message)
	}
	return err
}
