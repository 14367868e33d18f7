package placement

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/lifetime"
	"github.com/seedbed-dev/seedbed/internal/scheduler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// place gives a workload its first binding.
func (r *Reconciler) place(ctx context.Context, w workload.Workload) error {
	obj, namespace := w.Object(), &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: obj.GetNamespace()}, namespace); err != nil {
		return err
	}
	policy, err := lifetime.PolicyOf(namespace)
	if err != nil {
		return obstacle(seedbed.ReasonInvalidNamespace, err)
	}
	if policy.Over(w, r.Clock.Now()) {
		return nil // it is being deleted
	}
	spec, err := r.examine(ctx, w, "")
	if err != nil {
		return err
	}
	selector, err := labels.Parse(obj.GetAnnotations()[seedbed.SeedSelectorAnnotation])
	if err != nil {
		return obstacle(seedbed.ReasonInvalidSelector,
			fmt.Errorf("the annotation %s is not a label selector such as region=eu: %w", seedbed.SeedSelectorAnnotation, err))
	}

	decision, err := r.decide(ctx, obj, scheduler.Request{
		Key: string(obj.GetUID()), Kind: r.Kind.Name(), Selector: selector, NamespaceLabels: namespace.Labels,
		Runtimes: spec.Runtimes, Freeze: spec.Freeze,
	})
	switch {
	case err != nil || decision.Deferred:
		return err
	case !decision.Fits():
		return r.refuse(ctx, w, seedbed.WorkloadPlaced, seedbed.ReasonNoSeedFits, decision.Explanation)
	}
	b, err := r.record(ctx, w, binding.New(decision.Seed, decision.Datacenter), spec)
	if err == nil {
		err = r.bind(ctx, w, b, policy.DefaultDeadline(w))
	}
	if err != nil {
		r.Ledger.Cancel(obj.GetUID())
	}
	return err
}

func (r *Reconciler) decide(ctx context.Context, obj client.Object, request scheduler.Request) (scheduler.Decision, error) {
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
