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

// skipTimeout is how long lower-ranked workloads wait for a workload whose reconcile has not yet asked the allocator.
const skipTimeout = time.Second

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

	client       client.Client
	reader       admission.Reader
	statusWriter statussync.Writer
	writes       reconciler.WriteTracker
}

// scope holds the state of one reconcile of one workload.
type scope struct {
	workload.Workload
	// seed is the Seed that the workload is bound to, or nil. It is shared with the cache, and must not be modified.
	seed *seedbed.Seed
	view state.View
	// epoch is the value of Finder.Epoch from before this reconcile asked the Finder anything.
	epoch uint64
	// requested means that the workload is in the allocator's queue, or has been given an allocation.
	requested    bool
	requeueAfter time.Duration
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
	s := &scope{Workload: w, seed: seed, view: state.ViewOf(obj, seed), epoch: r.Recovery.Epoch()}
	// Lower-ranked workloads wait until this workload has asked the allocator. They stop waiting if this
	// reconcile is slow or panics.
	skipTimer := time.AfterFunc(skipTimeout, func() { r.Allocator.Skip(s.view) })
	finished := false
	defer func() {
		if skipTimer.Stop() && !finished {
			r.Allocator.Skip(s.view)
		}
	}()
	err = r.reconcileState(ctx, s, b)
	switch {
	case reconciler.Refused(err), err == nil && !s.requested:
		r.Allocator.Withdraw(s.view)
	case !s.requested: // A binding write that got no response may have succeeded, so the allocation is kept.
		r.Allocator.Skip(s.view)
	}
	finished = true
	return reconciler.Result(s.requeueAfter, err)
}

// reconcileState runs the placement step for the state of the binding.
func (r *Reconciler) reconcileState(ctx context.Context, s *scope, b binding.Binding) error {
	switch b.State(s.Object()) {
	case binding.Unbound:
		return r.reportCause(ctx, s, seedbed.WorkloadPlaced, r.reconcileUnbound(ctx, s))
	case binding.Recovering:
		return r.reportCause(ctx, s, seedbed.WorkloadPlaced, r.reconcileRecovering(ctx, s))
	case binding.Bound:
		return r.reconcileBound(ctx, s, b)
	case binding.Moving:
		return r.escalateToFailover(ctx, s, b)
	}
	return nil // In the other states, only dispatch has work to do.
}

func (r *Reconciler) reconcileUnbound(ctx context.Context, s *scope) error {
	obj, status := s.Object(), s.Status()
	placed := status.Condition(seedbed.WorkloadPlaced)
	switch {
	case obj.GetDeletionTimestamp() != nil:
		return r.removeFinalizer(ctx, obj)
	case placed != nil && (placed.Status == metav1.ConditionTrue || slices.Contains([]string{seedbed.ReasonBindingLost, seedbed.ReasonSeedLeft, seedbed.ReasonMoving}, placed.Reason)):
		// A second binding would start a second copy.
		return conditions.Errorf(seedbed.ReasonBindingLost,
			"The workload's binding was removed, so the hub no longer manages its copy: restore the seedbed.dev labels and the annotation "+
				"%s from the copy, or delete the copy on its Seed and create the workload again", seedbed.BindingAnnotation)
	case r.Recovery.NeedsRecovery(obj):
		return r.reconcileRecovering(ctx, s)
	}
	return r.place(ctx, s)
}

// reconcileBound admits any spec change of a bound workload. Then, unless that changed the binding, it checks whether the
// workload should move or fail over.
func (r *Reconciler) reconcileBound(ctx context.Context, s *scope, b binding.Binding) error {
	r.trackImagePulls(ctx, s, b)
	bindingBefore := s.Object().GetAnnotations()[seedbed.BindingAnnotation]
	err := r.reportCause(ctx, s, seedbed.WorkloadAdmitted, r.admit(ctx, s, b))
	if err != nil || s.Object().GetAnnotations()[seedbed.BindingAnnotation] != bindingBefore {
		return err
	}
	return r.reportCause(ctx, s, seedbed.WorkloadMovable, r.startMove(ctx, s, b))
}

// allocate asks the allocator for capacity and quota. If there is no allocation, the error is a *conditions.Cause that says why,
// or nil if the allocator has not decided yet.
func (r *Reconciler) allocate(s *scope, request *scheduler.Request) (*scheduler.Allocation, error) {
	s.requested = true
	switch decision := r.Allocator.Allocate(s.view, request); {
	case decision.Fits():
		return &decision.Allocation, nil
	case decision.Reason != "":
		return nil, conditions.Errorf(decision.Reason, "%s", decision.Message)
	}
	return nil, nil
}

// removeFinalizer lets the deletion of a workload finish if it has the finalizer, but no longer has a binding.
func (r *Reconciler) removeFinalizer(ctx context.Context, obj client.Object) error {
	if !controllerutil.ContainsFinalizer(obj, seedbed.BindingFinalizer) {
		return nil
	}
	return r.writes.Patch(ctx, r.client, obj, func() { controllerutil.RemoveFinalizer(obj, seedbed.BindingFinalizer) })
}

// setBlocked sets a condition of the workload to False, and writes the status.
func (r *Reconciler) setBlocked(ctx context.Context, s *scope, conditionType, reason, message string) error {
	return r.statusWriter.Update(ctx, s.Workload, func() { statussync.SetBlocked(s.Workload, conditionType, reason, message, r.Clock.Now()) })
}

// reportCause writes a *conditions.Cause into the workload's status. It returns any other error unchanged.
func (r *Reconciler) reportCause(ctx context.Context, s *scope, conditionType string, err error) error {
	if cause, ok := errors.AsType[*conditions.Cause](err); ok {
		return r.setBlocked(ctx, s, conditionType, cause.Reason, cause.Message)
	}
	return err
}
