// Package placement binds each workload to a Seed, and admits later changes of its spec.
//
// It is not part of Seedbed's public Go API.
package placement

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/ledger"
	"github.com/seedbed-dev/seedbed/internal/mirror"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/scheduler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

// Reconciler places the workloads of one kind.
type Reconciler struct {
	Kind      workload.Kind
	Ledger    *ledger.Ledger
	Transport transport.Transport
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
		return reconciling.Outcome(0, r.admit(ctx, w, b))
	case placed != nil && (placed.Status == metav1.ConditionTrue || placed.Reason == seedbed.ReasonBindingLost || placed.Reason == seedbed.ReasonSeedLeft):
		// A second binding would start a second copy.
		return reconciling.Outcome(0, r.refuse(ctx, w, seedbed.WorkloadPlaced, seedbed.ReasonBindingLost,
			"The binding was removed, so the copy is out of the hub's hands: copy the seedbed.dev labels and the annotation "+
				seedbed.BindingAnnotation+" back from it, or delete it on its Seed and create this workload anew"))
	}
	return reconciling.Outcome(0, r.place(ctx, w))
}

func (r *Reconciler) place(ctx context.Context, w workload.Workload) error {
	obj := w.Object()
	if err := w.Validate(); err != nil {
		return r.refuse(ctx, w, seedbed.WorkloadPlaced, seedbed.ReasonInvalidSpec, err.Error())
	}
	selector, err := labels.Parse(obj.GetAnnotations()[seedbed.SeedSelectorAnnotation])
	if err != nil {
		return r.refuse(ctx, w, seedbed.WorkloadPlaced, seedbed.ReasonInvalidSelector,
			fmt.Sprintf("The annotation %s is not a label selector such as region=eu: %v", seedbed.SeedSelectorAnnotation, err))
	}

	decision, err := r.decide(ctx, obj, selector)
	switch {
	case err != nil || decision.Deferred:
		return err
	case !decision.Fits():
		return r.refuse(ctx, w, seedbed.WorkloadPlaced, seedbed.ReasonNoSeedFits, decision.Explanation)
	}
	if err := r.bind(ctx, w, binding.New(decision.Seed, decision.Datacenter)); err != nil {
		r.Ledger.Cancel(obj.GetUID())
		return err
	}
	return nil
}

func (r *Reconciler) decide(ctx context.Context, obj client.Object, selector labels.Selector) (scheduler.Decision, error) {
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: obj.GetNamespace()}, namespace); err != nil {
		return scheduler.Decision{}, err
	}
	request := scheduler.Request{Key: string(obj.GetUID()), Kind: r.Kind.Name(), Selector: selector, NamespaceLabels: namespace.Labels}

	var err error
	decision := r.Ledger.Reserve(obj.GetUID(), func(load scheduler.Load) scheduler.Decision {
		// Listed under the ledger's lock, so that a Seed whose deletion found it empty gets nothing more.
		seeds := &seedbed.SeedList{}
		err = r.client.List(ctx, seeds, client.UnsafeDisableDeepCopy)
		candidates := make([]scheduler.Candidate, len(seeds.Items))
		for i := range seeds.Items {
			candidates[i] = scheduler.Candidate{Seed: &seeds.Items[i], Connected: r.Transport.Connected(seeds.Items[i].Name)}
		}
		return scheduler.Decide(request, candidates, load)
	})
	return decision, err
}

// admit lets a changed spec through to dispatch, or leaves the last admitted one running.
func (r *Reconciler) admit(ctx context.Context, w workload.Workload, b binding.Binding) error {
	if !workload.Admitted(w, b) {
		if err := w.Validate(); err != nil {
			return r.refuse(ctx, w, seedbed.WorkloadAdmitted, seedbed.ReasonInvalidSpec, err.Error())
		}
		return r.bind(ctx, w, b)
	}
	if obj := w.Object(); !controllerutil.ContainsFinalizer(obj, seedbed.BindingFinalizer) {
		return r.bind(ctx, w, b)
	}
	return nil
}

func (r *Reconciler) bind(ctx context.Context, w workload.Workload, b binding.Binding) error {
	obj := w.Object().DeepCopyObject().(client.Object)
	err := r.writes.Patch(ctx, r.client, obj, func() { workload.Admit(w, b).Bind(obj) })
	if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) && !apierrors.IsBadRequest(err) && !apierrors.IsRequestEntityTooLargeError(err) {
		return err
	}
	conditionType := seedbed.WorkloadPlaced
	if _, bound := binding.Of(w.Object()); bound {
		conditionType = seedbed.WorkloadAdmitted
	}
	// Said once: each new wording would wake this again at once. The error brings the retries.
	status := w.Status()
	if said := status.Condition(conditionType); said == nil || said.Reason != seedbed.ReasonBindingRefused || said.ObservedGeneration != obj.GetGeneration() {
		return errors.Join(r.refuse(ctx, w, conditionType, seedbed.ReasonBindingRefused,
			"The hub's own API server refuses the binding, which will be retried: "+reconciling.Wording(err)), err)
	}
	return err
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
