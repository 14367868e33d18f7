package claim

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/admission"
	"github.com/seedbed-dev/seedbed/internal/scheduler"
	"github.com/seedbed-dev/seedbed/internal/stock"
	"github.com/seedbed-dev/seedbed/internal/warm"
)

// fill takes members for what the claim lacks, and makes Sandboxes for what the pool lacks.
func (r *Reconciler) fill(ctx context.Context, p *pass) error {
	progress, promised := r.progress(p.claim)
	unplaced, missing := progress.Unplaced(), max(0, progress.Missing()-len(promised))
	picker := &picker{Reconciler: r, pass: p, verdicts: map[scheduler.Slot]bool{}}
	picked := r.Keeper.Promise(p.claim.Name, p.set, min(missing+len(unplaced), warm.Batch), func(m *warm.Member) bool { return picker.suits(ctx, m) })
	short := min(missing, warm.Batch) - len(picked)
	p.served, p.missed = true, short > 0

	promised = append(promised, picked...)
	if err := stock.Each(ctx, unplaced[:max(0, min(len(unplaced), len(promised)-progress.Missing()))], r.Keeper.Delete); err != nil {
		r.Keeper.Return(picked) // the one to be replaced may have just been placed
		return err
	}
	if err := stock.Each(ctx, promised, func(ctx context.Context, m *warm.Member) error { return r.take(ctx, p, m) }); err != nil {
		return err
	}
	if short > 0 && !picker.unsure && ptr.Deref(p.claim.Spec.CreateOnNoStock, true) {
		return r.create(ctx, p, short)
	}
	return nil
}

// picker knows which members a claim may have.
type picker struct {
	*Reconciler
	*pass
	verdicts map[scheduler.Slot]bool
	// unsure means that a member would do, but that this process has only just started, and has yet to hear from its Seed.
	unsure bool
}

func (k *picker) suits(ctx context.Context, m *warm.Member) bool {
	slot := scheduler.Slot{Seed: m.Binding.Seed, Datacenter: m.Binding.Datacenter}
	if _, known := k.verdicts[slot]; !known {
		footing, seed := k.Keeper.Footing(ctx, slot.Seed)
		open := footing.Ground == warm.Firm && k.order.Seeds.Matches(scheduler.LabelsOf(seed, slot.Datacenter))
		k.verdicts[slot] = open && k.Connected(slot.Seed)
		k.unsure = k.unsure || open != k.verdicts[slot]
	}
	return k.verdicts[slot] && metav1.IsControlledBy(m, k.set)
}

// take leaves a conflict to the member's next version, which wakes the claim.
func (r *Reconciler) take(ctx context.Context, p *pass, m *warm.Member) error {
	taken, err := r.mark(ctx, p, m.Sandbox, m.Binding.Template)
	if err == nil {
		err = r.Keeper.Patch(ctx, m, taken)
	}
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

func (r *Reconciler) create(ctx context.Context, p *pass, n int) error {
	recipe, err := r.Keeper.Recipe(ctx, p.set)
	if flaw := stock.Obstacle(err); flaw.Reason != "" {
		return admission.Obstacle(flaw.Reason, "SandboxSet %s has no member ready, and can make none: %s", p.set.Name, flaw.Message)
	}
	priority, unread := r.priority(ctx, p.claim.Namespace)
	if err := cmp.Or(err, unread); err != nil {
		return err
	}
	owned, _ := r.Keeper.Holdings(p.claim)
	taken := sets.New(p.claim.Status.Sandboxes...)
	for _, m := range owned {
		taken.Insert(m.Name)
	}
	fresh := make([]*agents.Sandbox, n)
	for i := range fresh {
		fresh[i] = p.order.Fresh(recipe, priority, taken.Has)
		taken.Insert(fresh[i].Name)
	}
	return stock.Each(ctx, fresh, func(ctx context.Context, sandbox *agents.Sandbox) (err error) {
		if sandbox, err = r.mark(ctx, p, sandbox, ""); err == nil {
			err = r.Keeper.Create(ctx, sandbox)
		}
		return client.IgnoreAlreadyExists(err)
	})
}

// mark returns a copy of the Sandbox that is the claim's.
func (r *Reconciler) mark(ctx context.Context, p *pass, sandbox *agents.Sandbox, snapshot string) (marked *agents.Sandbox, err error) {
	if marked = sandbox.DeepCopy(); p.claim.Spec.InplaceUpdate != nil {
		if marked, err = r.Keeper.Resolve(ctx, sandbox, snapshot); err != nil {
			return nil, err
		}
	}
	return marked, p.order.Mark(marked, r.Clock.Now())
}

func (r *Reconciler) priority(ctx context.Context, namespace string) (int32, error) {
	priority, quotas := int32(warm.UrgentPriority), &seedbed.FleetQuotaList{}
	err := r.Keeper.Client.List(ctx, quotas, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	for _, quota := range quotas.Items {
		priority = min(priority, ptr.Deref(quota.Spec.MaxPriority, priority))
	}
	return priority, err
}
