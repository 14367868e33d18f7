package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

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

// serve advances the Sandboxes that the claim already has, and then acquires the missing ones. An error that the claim's owner
// should read is stored in s.shortage instead of being returned.
func (r *ClaimReconciler) serve(ctx context.Context, s *scope) error {
	resizeErr := r.undoInfeasibleResizes(ctx, s)
	handOverErr := r.handOverReady(ctx, s)
	discardErr := r.discardFailed(ctx, s)
	err := cmp.Or(resizeErr, handOverErr, discardErr)
	if err == nil && s.completion.Reason == "" {
		err = r.acquireSandboxes(ctx, s)
	}
	if s.shortage = conditions.FromError(err); s.shortage.Reason != "" {
		// A refused write has certainly not been stored, so other claims may have the assigned members.
		r.Store.UnassignAll(client.ObjectKeyFromObject(s.claim))
		return nil
	}
	return err
}

// undoInfeasibleResizes gives a Sandbox its old size again if it cannot have the one that the claim asks for.
func (r *ClaimReconciler) undoInfeasibleResizes(ctx context.Context, s *scope) error {
	progress, _ := r.progress(s.claim)
	return pool.ForEachParallel(ctx, progress.Unresizable(), func(ctx context.Context, m *pool.Member) error {
		sandbox, err := m.WithoutResize(r.Clock.Now())
		if err != nil {
			return err
		}
		return r.Store.Patch(ctx, m, sandbox)
	})
}

// handOverReady removes the claim's owner reference from the Sandboxes that have become ready, so that they outlive the claim.
func (r *ClaimReconciler) handOverReady(ctx context.Context, s *scope) error {
	progress, _ := r.progress(s.claim)
	return pool.ForEachParallel(ctx, progress.ReadyToHandOver(), func(ctx context.Context, m *pool.Member) error {
		if onSpoke, _ := r.Store.AsOnSpoke(ctx, m); onSpoke == nil || !onSpoke.Ready {
			return nil // The copy is not ready after all, or the hub cannot see it.
		}
		return r.Store.Patch(ctx, m, withoutOwners(m))
	})
}

// discardFailed discards the Sandboxes that failed or did not become ready in time. It also decides whether the claim has
// finished. A claim that finishes without all its replicas discards its pending Sandboxes too.
func (r *ClaimReconciler) discardFailed(ctx context.Context, s *scope) error {
	progress, _ := r.progress(s.claim)
	if pool.Restored(s.claim) {
		return nil
	}
	waiting, toDiscard := progress.WaitingCause(conditions.Cause{}), progress.Failed
	if len(progress.Pending)+len(progress.Failed) == 0 && s.storedStatus.Message != "" {
		waiting.Message = s.storedStatus.Message
	}
	s.completion = cmp.Or(s.completion, progress.CompletionCause(waiting))
	if s.completion.Reason != "" && !progress.Complete() {
		toDiscard = slices.Concat(toDiscard, progress.Pending)
	}
	for _, m := range progress.Failed {
		r.Store.RecordStartFailure(ctx, m)
	}
	var discarded atomic.Int32
	err := pool.ForEachParallel(ctx, toDiscard, func(ctx context.Context, m *pool.Member) error {
		err := r.discard(ctx, s, m)
		if err == nil {
			discarded.Add(1)
		}
		return err
	})
	s.claim.Status.FailedReplicas += discarded.Load()
	if err != nil && conditions.FromError(err).Reason == "" {
		// The write was not refused, so it may have conflicted with a Sandbox that just became ready. The next reconcile decides again.
		s.completion = conditions.Cause{}
	}
	return err
}

// discard deletes a Sandbox, or keeps it for debugging if it was placed and the claim sets spec.reserveFailedSandbox.
func (r *ClaimReconciler) discard(ctx context.Context, s *scope, m *pool.Member) error {
	if !s.claim.Spec.ReserveFailedSandbox || m.Binding.Seed == "" {
		return r.Store.Delete(ctx, m)
	}
	kept := withoutOwners(m)
	kept.Labels[agents.ReservedFailedLabel] = "true"
	return r.Store.Patch(ctx, m, kept)
}

func withoutOwners(m *pool.Member) *agents.Sandbox {
	sandbox := m.DeepCopy()
	sandbox.OwnerReferences = nil
	return sandbox
}

// acquireSandboxes takes pool members for the replicas that the claim is missing, and creates Sandboxes if the pool has too few.
// It also swaps a Sandbox that was created for the claim, but could not be placed, for a ready member.
func (r *ClaimReconciler) acquireSandboxes(ctx context.Context, s *scope) error {
	progress, assigned := r.progress(s.claim)
	unplaced, missing := progress.Unplaced(), max(0, progress.Missing()-len(assigned))
	picker := &picker{ClaimReconciler: r, scope: s, availabilities: map[scheduler.Slot]pool.SeedAvailability{}}
	mayCreate := ptr.Deref(s.claim.Spec.CreateOnNoStock, true)
	picked := picker.pickBest(ctx, missing, len(unplaced), mayCreate)
	stillMissing := min(missing, pool.BatchSize) - len(picked)
	s.poolAsked, s.poolMissed = true, stillMissing > 0

	// Members beyond those that the claim is missing replace its unplaced Sandboxes.
	assigned = append(assigned, picked...)
	surplus := max(0, len(assigned)-progress.Missing())
	if err := pool.ForEachParallel(ctx, unplaced[:min(surplus, len(unplaced))], r.Store.Delete); err != nil {
		r.Store.Unassign(picked) // The Sandbox that was to be replaced may have just been placed.
		return err
	}
	if err := pool.ForEachParallel(ctx, assigned, func(ctx context.Context, m *pool.Member) error { return r.takeMember(ctx, s, m) }); err != nil {
		return err
	}
	if stillMissing > 0 && !picker.awaitingSeed && mayCreate {
		return r.createSandboxes(ctx, s, min(stillMissing, progress.CreateBudget()))
	}
	return nil
}

// picker chooses the members that one claim may take.
type picker struct {
	*ClaimReconciler
	*scope
	availabilities map[scheduler.Slot]pool.SeedAvailability
	// awaitingSeed means that a member looks suitable, but this process has just started and has not heard from the member's Seed.
	awaitingSeed bool
}

// pickBest picks a member for each missing replica and each unplaced Sandbox. An outdated member is the last resort: it is used in
// place of an unplaced Sandbox, or if no new Sandbox can or should be created.
func (p *picker) pickBest(ctx context.Context, missing, unplaced int, mayCreate bool) []*pool.Member {
	wanted := min(missing+unplaced, pool.BatchSize)
	upToDate := p.pick(ctx, wanted, pool.Fitness.Fit)
	if p.awaitingSeed {
		return upToDate
	}
	wanted -= len(upToDate)
	if mayCreate && p.template != nil && (pool.UpdateBudget(p.set) > 0 || p.set.Spec.Replicas == 0) {
		wanted = min(wanted, unplaced)
	}
	return append(upToDate, p.pick(ctx, wanted, func(f pool.Fitness) bool { return f.State == pool.Available })...)
}

// pick assigns up to n members of an acceptable fitness to the claim.
func (p *picker) pick(ctx context.Context, n int, acceptable func(pool.Fitness) bool) []*pool.Member {
	requirements, now := pool.RequirementsOf(p.set, p.template), p.Clock.Now()
	eligible := func(m *pool.Member) bool {
		fitness := requirements.Evaluate(m, p.availability(ctx, m), now)
		return acceptable(fitness) && (!fitness.Outdated || pool.HasPoolsRule(m, p.set, p.template, p.templateError.Reason))
	}
	return p.Store.Assign(p.claim.Name, p.set, n, func(m *pool.Member) bool {
		if !eligible(m) {
			return false
		}
		// The hub's object may lag behind the copy, for example just after the hub has started, so the copy is checked too.
		onSpoke, err := p.Store.AsOnSpoke(ctx, m)
		p.awaitingSeed = p.awaitingSeed || errors.Is(err, transport.ErrNotConnected)
		return err == nil && eligible(onSpoke)
	})
}

// availability returns the availability of a member's Seed for this claim. A Seed that the claim's
// selector excludes, or that cannot enforce its network rule, counts as lost.
func (p *picker) availability(ctx context.Context, m *pool.Member) pool.SeedAvailability {
	slot := scheduler.Slot{Seed: m.Binding.Seed, Datacenter: m.Binding.Datacenter}
	availability, known := p.availabilities[slot]
	if !known {
		var seed *seedbed.Seed
		availability, seed = p.Store.AvailabilityOn(ctx, slot.Seed)
		if seed != nil && (!p.request.Seeds.Matches(scheduler.LabelsOf(seed, slot.Datacenter)) || (!seed.Status.Capabilities.SupportsNetworkRules() && p.request.NeedsNetworkRule(m.Sandbox))) {
			availability = pool.SeedAvailability{Availability: pool.SeedLost}
		}
		p.availabilities[slot] = availability
	}
	return availability
}

// takeMember patches a member to belong to the claim. It ignores a conflict, because the member's newer version enqueues the claim.
func (r *ClaimReconciler) takeMember(ctx context.Context, s *scope, m *pool.Member) error {
	taken, err := r.markClaimed(ctx, s, m.Sandbox, m.Binding.Template)
	if err == nil {
		err = r.Store.Patch(ctx, m, taken)
	}
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

func (r *ClaimReconciler) createSandboxes(ctx context.Context, s *scope, n int) error {
	if s.template == nil {
		return conditions.Errorf(s.templateError.Reason, "SandboxSet %s has no member ready, and cannot create a Sandbox: %s", s.set.Name, s.templateError.Message)
	}
	priority, err := r.priority(ctx, s.claim.Namespace)
	if err != nil {
		return err
	}
	owned, _ := r.Store.SandboxesOf(s.claim)
	taken := sets.New(s.claim.Status.Sandboxes...)
	for _, m := range owned {
		taken.Insert(m.Name)
	}
	fresh := make([]*agents.Sandbox, n)
	for i := range fresh {
		fresh[i] = s.request.NewSandbox(s.template, priority, taken.Has)
		taken.Insert(fresh[i].Name)
	}
	return pool.ForEachParallel(ctx, fresh, func(ctx context.Context, sandbox *agents.Sandbox) (err error) {
		if sandbox, err = r.markClaimed(ctx, s, sandbox, ""); err == nil {
			err = r.Store.Create(ctx, sandbox)
		}
		return client.IgnoreAlreadyExists(err)
	})
}

// markClaimed returns a deep copy of the Sandbox that is marked as belonging to the claim.
func (r *ClaimReconciler) markClaimed(ctx context.Context, s *scope, sandbox *agents.Sandbox, templateRevision string) (marked *agents.Sandbox, err error) {
	marked = sandbox.DeepCopy()
	if s.claim.Spec.InplaceUpdate != nil {
		if marked, err = r.Store.Resolve(ctx, sandbox, templateRevision); err != nil {
			return nil, err
		}
	}
	return marked, s.request.Mark(marked, r.Clock.Now())
}

// priority returns the priority of a Sandbox that is created for a claim: urgent, but no higher than the namespace's quotas allow.
func (r *ClaimReconciler) priority(ctx context.Context, namespace string) (int32, error) {
	priority, quotas := int32(pool.OnDemandPriority), &seedbed.FleetQuotaList{}
	err := r.Store.Client.List(ctx, quotas, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	for _, quota := range quotas.Items {
		priority = min(priority, ptr.Deref(quota.Spec.MaxPriority, priority))
	}
	return priority, err
}
