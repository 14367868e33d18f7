package pool

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/transport"
)

// fill takes members for what the claim lacks, and makes Sandboxes for what the pool lacks.
func (r *ClaimReconciler) fill(ctx context.Context, p *scope) error {
	progress, promised := r.progress(p.claim)
	unplaced, missing := progress.Unplaced(), max(0, progress.Missing()-len(promised))
	picker := &picker{ClaimReconciler: r, scope: p, footings: map[scheduler.Slot]pool.SeedAvailability{}}
	wanted, creates := min(missing+len(unplaced), pool.Batch), ptr.Deref(p.claim.Spec.CreateOnNoStock, true)
	picked := picker.pick(ctx, wanted, false)
	// An outdated member is the last resort: for a Sandbox that found no room, or if none can or should be made.
	lacking := wanted - len(picked)
	if creates && p.recipe != nil && (pool.UpdateBudget(p.set) > 0 || p.set.Spec.Replicas == 0) {
		lacking = min(lacking, len(unplaced))
	}
	if !picker.unsure {
		picked = append(picked, picker.pick(ctx, lacking, true)...)
	}
	short := min(missing, pool.Batch) - len(picked)
	p.served, p.missed = true, short > 0

	promised = append(promised, picked...)
	if err := pool.Each(ctx, unplaced[:max(0, min(len(unplaced), len(promised)-progress.Missing()))], r.Store.Delete); err != nil {
		r.Store.Return(picked) // the one to be replaced may have just been placed
		return err
	}
	if err := pool.Each(ctx, promised, func(ctx context.Context, m *pool.Member) error { return r.take(ctx, p, m) }); err != nil {
		return err
	}
	if short > 0 && !picker.unsure && creates {
		return r.create(ctx, p, min(short, progress.RoomToCreate()))
	}
	return nil
}

// picker knows which members a claim may have.
type picker struct {
	*ClaimReconciler
	*scope
	footings map[scheduler.Slot]pool.SeedAvailability
	// unsure means that a member would do, but that this process has only just started, and has yet to hear from its Seed.
	unsure bool
}

// pick has up to n members promised to the claim: those that are fit or, if asked, those that would be if they were not outdated.
func (k *picker) pick(ctx context.Context, n int, outdated bool) []*pool.Member {
	standard, now := pool.RequirementsOf(k.set, k.recipe), k.Clock.Now()
	passes := func(m *pool.Member) bool {
		verdict := standard.Judge(m, k.footing(ctx, m), now)
		return verdict.Fit() || (outdated && verdict.State == pool.Available)
	}
	return k.Store.Promise(k.claim.Name, k.set, n, func(m *pool.Member) bool {
		if !passes(m) {
			return false
		}
		// The hub's object may be behind the spoke, as it is for a while after the hub has started.
		seen, err := k.Store.AsOnSpoke(ctx, m)
		k.unsure = k.unsure || errors.Is(err, transport.ErrNotConnected)
		return err == nil && passes(seen)
	})
}

// footing is that of a member for this claim, to which a Seed that its selector rules out is as good as lost.
func (k *picker) footing(ctx context.Context, m *pool.Member) pool.SeedAvailability {
	slot := scheduler.Slot{Seed: m.Binding.Seed, Datacenter: m.Binding.Datacenter}
	footing, known := k.footings[slot]
	if !known {
		var seed *seedbed.Seed
		if footing, seed = k.Store.Footing(ctx, slot.Seed); seed != nil && !k.order.Seeds.Matches(scheduler.LabelsOf(seed, slot.Datacenter)) {
			footing = pool.SeedAvailability{Availability: pool.Lost}
		}
		k.footings[slot] = footing
	}
	return footing
}

// take leaves a conflict to the member's next version, which wakes the claim.
func (r *ClaimReconciler) take(ctx context.Context, p *scope, m *pool.Member) error {
	taken, err := r.mark(ctx, p, m.Sandbox, m.Binding.Template)
	if err == nil {
		err = r.Store.Patch(ctx, m, taken)
	}
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

func (r *ClaimReconciler) create(ctx context.Context, p *scope, n int) error {
	if p.recipe == nil {
		return conditions.Errorf(p.flaw.Reason, "SandboxSet %s has no member ready, and can make none: %s", p.set.Name, p.flaw.Message)
	}
	priority, err := r.priority(ctx, p.claim.Namespace)
	if err != nil {
		return err
	}
	owned, _ := r.Store.Holdings(p.claim)
	taken := sets.New(p.claim.Status.Sandboxes...)
	for _, m := range owned {
		taken.Insert(m.Name)
	}
	fresh := make([]*agents.Sandbox, n)
	for i := range fresh {
		fresh[i] = p.order.Fresh(p.recipe, priority, taken.Has)
		taken.Insert(fresh[i].Name)
	}
	return pool.Each(ctx, fresh, func(ctx context.Context, sandbox *agents.Sandbox) (err error) {
		if sandbox, err = r.mark(ctx, p, sandbox, ""); err == nil {
			err = r.Store.Create(ctx, sandbox)
		}
		return client.IgnoreAlreadyExists(err)
	})
}

// mark returns a copy of the Sandbox that is the claim's.
func (r *ClaimReconciler) mark(ctx context.Context, p *scope, sandbox *agents.Sandbox, snapshot string) (marked *agents.Sandbox, err error) {
	if marked = sandbox.DeepCopy(); p.claim.Spec.InplaceUpdate != nil {
		if marked, err = r.Store.Resolve(ctx, sandbox, snapshot); err != nil {
			return nil, err
		}
	}
	return marked, p.order.Mark(marked, r.Clock.Now())
}

func (r *ClaimReconciler) priority(ctx context.Context, namespace string) (int32, error) {
	priority, quotas := int32(pool.UrgentPriority), &seedbed.FleetQuotaList{}
	err := r.Store.Client.List(ctx, quotas, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	for _, quota := range quotas.Items {
		priority = min(priority, ptr.Deref(quota.Spec.MaxPriority, priority))
	}
	return priority, err
}
