package pool

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// extraAttempts is how many more failures than replicas a claim tolerates. Without a limit, one bad image would empty the pool.
const extraAttempts = 2

// Progress is the state of a claim, derived from the Sandboxes that are marked with its UID.
type Progress struct {
	claim *agents.SandboxClaim
	now   time.Time
	// Claimed names the Sandboxes that the claim has handed over ready for use, even if they have been deleted since.
	Claimed []string
	// newlyClaimed are the Sandboxes in Claimed that the claim's status does not list yet.
	newlyClaimed []*Member
	// readyOwned are ready for use, but still have the claim as their owner.
	readyOwned []*Member
	// Pending are still starting or being updated. Failed have finished, or did not become ready in time.
	Pending, Failed []*Member
	// RequeueAfter is how long until the progress changes merely because time passes.
	RequeueAfter time.Duration
}

// ProgressOf computes a claim's progress. The claim's status.claimStartTime must be set.
func ProgressOf(claim *agents.SandboxClaim, owned []*Member, now time.Time) *Progress {
	p := &Progress{claim: claim, now: now, Claimed: slices.Clone(claim.Status.Sandboxes)}
	p.RequeueAfter = p.timeLeft()
	slices.SortFunc(owned, func(a, b *Member) int { return cmp.Compare(a.Name, b.Name) })
	for _, m := range owned {
		switch left := p.readyTimeLeft(m); {
		case slices.Contains(claim.Status.Sandboxes, m.Name), m.DeletionTimestamp != nil, m.Labels[agents.ReservedFailedLabel] == "true":
		case p.usable(m) && p.owns(m):
			p.readyOwned = append(p.readyOwned, m)
		case p.usable(m):
			p.Claimed, p.newlyClaimed = append(p.Claimed, m.Name), append(p.newlyClaimed, m)
		case m.Status.Phase.Final(), left <= 0:
			p.Failed = append(p.Failed, m)
		default:
			p.Pending, p.RequeueAfter = append(p.Pending, m), reconciler.Soonest(p.RequeueAfter, left)
		}
	}
	return p
}

// usable reports whether the member is ready, and the spoke has applied any in-place update and network rule.
func (p *Progress) usable(m *Member) bool {
	return m.Ready && (p.claim.Spec.InplaceUpdate == nil || workload.Sandboxes.Wrap(m.Sandbox).RolledOut()) && (!p.owns(m) || networkIsReady(p.claim, m.Sandbox))
}

func (p *Progress) owns(m *Member) bool {
	return slices.ContainsFunc(m.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.claim.UID })
}

// ReadyToHandOver returns the ready Sandboxes that the claim still owns and still needs. Removing their owner reference hands them over.
func (p *Progress) ReadyToHandOver() []*Member {
	return p.readyOwned[:min(len(p.readyOwned), max(0, p.wanted()-len(p.Claimed)))]
}

// Leftovers returns the Sandboxes that a completed claim still owns.
func (p *Progress) Leftovers() []*Member {
	return slices.DeleteFunc(slices.Concat(p.readyOwned, p.Pending, p.Failed), func(m *Member) bool { return !p.owns(m) })
}

// remaining returns how much of a timeout is left. Stored times are truncated to seconds, so it adds one second to make sure that
// a timeout never expires early.
func (p *Progress) remaining(since time.Time, limit *metav1.Duration) time.Duration {
	return since.Truncate(time.Second).Add(time.Second).Add(ptr.Deref(limit, metav1.Duration{}).Duration).Sub(p.now)
}

func (p *Progress) timeLeft() time.Duration {
	return p.remaining(p.claim.Status.ClaimStartTime.Time, p.claim.Spec.ClaimTimeout)
}

// readyTimeLeft returns how much of spec.waitReadyTimeout is left for a member. Time spent waiting for capacity does not count,
// because a replacement would only go to the back of the queue.
func (p *Progress) readyTimeLeft(m *Member) time.Duration {
	since := p.now
	if placed := meta.FindStatusCondition(m.Status.Conditions, seedbed.WorkloadPlaced); placed != nil && placed.Status == metav1.ConditionTrue {
		if since, _ = time.Parse(time.RFC3339, m.Annotations[agents.ClaimTimeAnnotation]); since.Before(placed.LastTransitionTime.Time) {
			since = placed.LastTransitionTime.Time
		}
	}
	return p.remaining(since, p.claim.Spec.WaitReadyTimeout)
}

func (p *Progress) wanted() int { return int(ptr.Deref(p.claim.Spec.Replicas, 1)) }

// Complete reports whether the claim has all the Sandboxes that it asked for.
func (p *Progress) Complete() bool { return len(p.Claimed) >= p.wanted() }

// Missing returns how many more Sandboxes the claim must take or create.
func (p *Progress) Missing() int {
	return max(0, p.wanted()-len(p.Claimed)-len(p.readyOwned)-len(p.Pending))
}

// Unplaced returns the Sandboxes that were created for the claim and are unschedulable so far. A ready member should replace
// them.
func (p *Progress) Unplaced() []*Member {
	return slices.DeleteFunc(slices.Clone(p.Pending), func(m *Member) bool { return !m.unschedulable() })
}

// CreateBudget returns how many more Sandboxes may be created for the claim until placement catches up.
func (p *Progress) CreateBudget() int {
	return createBudget(p.Pending, len(p.Claimed)+len(p.readyOwned))
}

// RecordOutdated sets UpToDate=False in the claim's status if a newly claimed Sandbox differs from what its SandboxSet would create
// now.
func (p *Progress) RecordOutdated(requirements Requirements) {
	if at := slices.IndexFunc(p.newlyClaimed, requirements.isOutdated); at >= 0 {
		cause := conditions.False(agents.ReasonOutdated, "%s", requirements.Difference(p.newlyClaimed[at]))
		setCondition(&p.claim.Status.Conditions, agents.ConditionUpToDate, false, cause, p.claim.Generation, p.now)
	}
}

// CompletionCause returns why the claim is completed, or the zero value if it is not. waiting is quoted if the claim has timed out.
// Programs that were written for OpenKruise look for "Successfully claimed", "timeout" and "claimed 0/1" in the message.
func (p *Progress) CompletionCause(waiting conditions.Cause) conditions.Cause {
	switch failed := int(p.claim.Status.FailedReplicas) + len(p.Failed); {
	case p.Complete():
		return conditions.False(agents.ReasonAllReplicasClaimed, "Successfully claimed %d/%d Sandboxes: %s", len(p.Claimed), p.wanted(), progress.Some(p.Claimed))
	case len(p.Failed) > 0 && failed >= p.wanted()+extraAttempts:
		cause, _ := p.Failed[0].unreadyCause()
		return conditions.False(agents.ReasonSetupFailed, "The claim has claimed %d/%d Sandboxes, and gave up because %d did not become ready. %s", len(p.Claimed), p.wanted(), failed, cause.Message)
	case p.claim.Spec.ShutdownTime != nil && !p.now.Before(p.claim.Spec.ShutdownTime.Time):
		return conditions.False(seedbed.ReasonInvalidSpec, "spec.shutdownTime has passed, so a Sandbox would be deleted as soon as it was claimed")
	case p.timeLeft() <= 0:
		return conditions.False(agents.ReasonTimeoutReached, "The claim has reached its timeout, spec.claimTimeout, and has claimed %d/%d Sandboxes. %s", len(p.Claimed), p.wanted(), waiting.Message)
	}
	return conditions.Cause{}
}

// WaitingCause returns what the claim waits for. shortage, if set, is why no Sandbox could be created for the claim.
func (p *Progress) WaitingCause(shortage conditions.Cause) conditions.Cause {
	var starting conditions.Cause
	for _, m := range slices.Concat(p.Failed, p.Pending) {
		cause, abnormal := m.unreadyCause()
		if abnormal {
			return cause
		}
		starting = cmp.Or(starting, cause)
	}
	where := ""
	if selector := p.claim.Annotations[seedbed.SeedSelectorAnnotation]; selector != "" {
		where = " on a Seed that matches " + selector
	}
	return cmp.Or(shortage, starting, conditions.False(agents.ReasonNoStock, "SandboxSet %s has no ready member%s", p.claim.Spec.TemplateName, where))
}

// Status returns the claim's new status. cause is why the claim has completed, or else what it waits for. envObstacle is the result
// of Store.EnvObstacle.
func (p *Progress) Status(cause conditions.Cause, completed bool, envObstacle string) agents.SandboxClaimStatus {
	claim := p.claim
	status := *claim.Status.DeepCopy()
	status.ObservedGeneration, status.Phase = claim.Generation, agents.ClaimClaiming
	status.Sandboxes, status.ClaimedReplicas = p.Claimed, int32(len(p.Claimed))
	for _, conditionType := range []string{agents.ConditionUpToDate, agents.ConditionResized} {
		if shortfall := meta.FindStatusCondition(status.Conditions, conditionType); shortfall != nil && completed {
			cause.Message += ". " + shortfall.Message
		}
	}
	setCondition(&status.Conditions, agents.ConditionCompleted, completed, cause, claim.Generation, p.now)
	status.Message = meta.FindStatusCondition(status.Conditions, agents.ConditionCompleted).Message
	if completed {
		status.Phase, status.CompletionTime = agents.ClaimCompleted, new(metav1.NewTime(p.now))
	}
	if cause.Reason == agents.ReasonTimeoutReached {
		setCondition(&status.Conditions, agents.ConditionTimedOut, true, conditions.Cause{Reason: agents.ReasonClaimTimeoutReached, Message: cause.Message}, claim.Generation, p.now)
	}
	if fields := unsupportedFields(&claim.Spec, envObstacle); len(fields) == 0 {
		meta.RemoveStatusCondition(&status.Conditions, agents.ConditionSpecApplied)
	} else {
		setCondition(&status.Conditions, agents.ConditionSpecApplied, false, conditions.False(agents.ReasonNotSupported,
			"These fields are not applied: %s", strings.Join(fields, "; ")), claim.Generation, p.now)
	}
	return status
}

// unsupportedFields lists the fields that are set in the claim's spec and that the hub cannot apply, each with the cause.
func unsupportedFields(spec *agents.SandboxClaimSpec, envObstacle string) (fields []string) {
	if len(spec.DynamicVolumesMount) > 0 {
		fields = append(fields, "spec.dynamicVolumesMount, because Seedbed mounts no volume into a running Pod")
	}
	if envObstacle != "" {
		fields = append(fields, "spec.envVars, because "+envObstacle)
	}
	if len(spec.Runtimes) > 0 {
		fields = append(fields, "spec.runtimes, because they must be set in the SandboxSet")
	}
	return fields
}

// Expiry returns when a completed claim must be deleted, and whether it expires at all.
func Expiry(claim *agents.SandboxClaim) (at time.Time, expires bool) {
	ttl := ptr.Deref(claim.Spec.TTLAfterCompleted, metav1.Duration{Duration: time.Hour}).Duration
	return ptr.Deref(claim.Status.CompletionTime, claim.CreationTimestamp).Add(ttl), ttl >= 0
}

// Restored reports whether a claim was restored from a backup, by Seedbed or by Velero.
func Restored(claim *agents.SandboxClaim) bool {
	_, restored := seedbed.RestoreMark(claim)
	return restored || metav1.HasLabel(claim.ObjectMeta, "velero.io/restore-name")
}
