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
)

// extraTries is how many more failures than replicas a claim bears. With no end, one bad image would empty the pool.
const extraTries = 2

// Progress is how far a claim has come, by the Sandboxes that bear its UID.
type Progress struct {
	claim *agents.SandboxClaim
	now   time.Time
	// Got names those that were ready for use, even if they have gone since.
	Got []string
	// newlyGot are those of them that the claim's status does not name yet.
	newlyGot []*Member
	// Ripe are ready for use, and have yet to lose the claim as their owner.
	Ripe []*Member
	// Pending are being set up, and Failed have had their time for that.
	Pending, Failed []*Member
	// Wake is when this changes by time alone.
	Wake time.Duration
}

// ProgressOf takes a claim that has a claimStartTime.
func ProgressOf(claim *agents.SandboxClaim, owned []*Member, now time.Time) *Progress {
	p := &Progress{claim: claim, now: now, Got: slices.Clone(claim.Status.Sandboxes)}
	p.Wake = p.timeLeft()
	slices.SortFunc(owned, func(a, b *Member) int { return cmp.Compare(a.Name, b.Name) })
	for _, m := range owned {
		switch left := p.setupLeft(m); {
		case slices.Contains(claim.Status.Sandboxes, m.Name), m.DeletionTimestamp != nil, m.Labels[agents.ReservedFailedLabel] == "true":
		case p.usable(m) && p.owns(m):
			p.Ripe = append(p.Ripe, m)
		case p.usable(m):
			p.Got, p.newlyGot = append(p.Got, m.Name), append(p.newlyGot, m)
		case m.Status.Phase.Final(), left <= 0:
			p.Failed = append(p.Failed, m)
		default:
			p.Pending, p.Wake = append(p.Pending, m), reconciler.Soonest(p.Wake, left)
		}
	}
	return p
}

func (p *Progress) usable(m *Member) bool {
	return m.Ready && (p.claim.Spec.InplaceUpdate == nil || m.settled())
}

func (p *Progress) owns(m *Member) bool {
	return slices.ContainsFunc(m.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.claim.UID })
}

// Due returns those of Ripe that the claim still needs.
func (p *Progress) Due() []*Member { return p.Ripe[:min(len(p.Ripe), max(0, p.wanted()-len(p.Got)))] }

// Leftovers returns what a claim that has ended still owns.
func (p *Progress) Leftovers() []*Member {
	return slices.DeleteFunc(slices.Concat(p.Ripe, p.Pending, p.Failed), func(m *Member) bool { return !p.owns(m) })
}

// Stored times are cut to the second, so each limit has one more, and never ends early.
func (p *Progress) left(since time.Time, limit *metav1.Duration) time.Duration {
	return since.Truncate(time.Second).Add(time.Second).Add(ptr.Deref(limit, metav1.Duration{}).Duration).Sub(p.now)
}

func (p *Progress) timeLeft() time.Duration {
	return p.left(p.claim.Status.ClaimStartTime.Time, p.claim.Spec.ClaimTimeout)
}

// setupLeft leaves out a wait for room, since a new Sandbox would only go to the back of the queue.
func (p *Progress) setupLeft(m *Member) time.Duration {
	since := p.now
	if placed := meta.FindStatusCondition(m.Status.Conditions, seedbed.WorkloadPlaced); placed != nil && placed.Status == metav1.ConditionTrue {
		if since, _ = time.Parse(time.RFC3339, m.Annotations[agents.ClaimTimeAnnotation]); since.Before(placed.LastTransitionTime.Time) {
			since = placed.LastTransitionTime.Time
		}
	}
	return p.left(since, p.claim.Spec.WaitReadyTimeout)
}

func (p *Progress) wanted() int { return int(ptr.Deref(p.claim.Spec.Replicas, 1)) }

// Complete reports whether the claim has all that it asked for.
func (p *Progress) Complete() bool { return len(p.Got) >= p.wanted() }

// Missing is how many more Sandboxes the claim is to take.
func (p *Progress) Missing() int { return max(0, p.wanted()-len(p.Got)-len(p.Ripe)-len(p.Pending)) }

// Unplaced returns those that were made for the claim and have been refused a place so far. A member that is ready is better.
func (p *Progress) Unplaced() []*Member {
	return slices.DeleteFunc(slices.Clone(p.Pending), func(m *Member) bool { return !m.refused() })
}

// RoomToCreate is how many more Sandboxes may be made for the claim before placement has caught up.
func (p *Progress) RoomToCreate() int { return roomForUnplaced(p.Pending, len(p.Got)+len(p.Ripe)) }

// NoteOutdated says in the claim's status how a Sandbox that it has just got differs from what its set would make now.
func (p *Progress) NoteOutdated(standard Requirements) {
	if at := slices.IndexFunc(p.newlyGot, standard.outdates); at >= 0 {
		why := conditions.False(agents.ReasonOutdated, "%s", standard.Difference(p.newlyGot[at]))
		setCondition(&p.claim.Status.Conditions, agents.ConditionUpToDate, false, why, p.claim.Generation, p.now)
	}
}

// End says why the claim is over, or nothing. waiting is what it would otherwise say.
func (p *Progress) End(waiting conditions.Cause) conditions.Cause {
	switch failed := int(p.claim.Status.FailedReplicas) + len(p.Failed); {
	case p.Complete():
		return conditions.False(agents.ReasonAllReplicasClaimed, "Claimed %s", progress.Some(p.Got))
	case len(p.Failed) > 0 && failed >= p.wanted()+extraTries:
		why, _ := p.Failed[0].holdUp()
		return conditions.False(agents.ReasonSetupFailed, "Claimed %d of %d, since %d did not become ready. %s", len(p.Got), p.wanted(), failed, why.Message)
	case p.claim.Spec.ShutdownTime != nil && !p.now.Before(p.claim.Spec.ShutdownTime.Time):
		return conditions.False(seedbed.ReasonInvalidSpec, "spec.shutdownTime has passed, so a Sandbox would be deleted as soon as it was taken")
	case p.timeLeft() <= 0:
		return conditions.False(agents.ReasonTimeoutReached, "Claimed %d of %d within spec.claimTimeout. %s", len(p.Got), p.wanted(), waiting.Message)
	}
	return conditions.Cause{}
}

// Waiting says what the claim waits for. shortage, if set, is why no Sandbox could be made for it.
func (p *Progress) Waiting(shortage conditions.Cause) conditions.Cause {
	var plain conditions.Cause
	for _, m := range slices.Concat(p.Failed, p.Pending) {
		why, amiss := m.holdUp()
		if amiss {
			return why
		}
		plain = cmp.Or(plain, why)
	}
	where := ""
	if selector := p.claim.Annotations[seedbed.SeedSelectorAnnotation]; selector != "" {
		where = " on a Seed that matches " + selector
	}
	return cmp.Or(shortage, plain, conditions.False(agents.ReasonNoStock, "SandboxSet %s has no member ready%s", p.claim.Spec.TemplateName, where))
}

// Status returns the claim's, given why it has ended or what it waits for.
func (p *Progress) Status(why conditions.Cause, ended bool) agents.SandboxClaimStatus {
	claim := p.claim
	status := *claim.Status.DeepCopy()
	status.ObservedGeneration, status.Phase = claim.Generation, agents.ClaimClaiming
	status.Sandboxes, status.ClaimedReplicas = p.Got, int32(len(p.Got))
	if outdated := meta.FindStatusCondition(status.Conditions, agents.ConditionUpToDate); outdated != nil && ended {
		why.Message += ". " + outdated.Message
	}
	setCondition(&status.Conditions, agents.ConditionCompleted, ended, why, claim.Generation, p.now)
	if status.Message = meta.FindStatusCondition(status.Conditions, agents.ConditionCompleted).Message; ended {
		status.Phase, status.CompletionTime = agents.ClaimCompleted, new(metav1.NewTime(p.now))
	}
	if why.Reason == agents.ReasonTimeoutReached {
		setCondition(&status.Conditions, agents.ConditionTimedOut, true, conditions.Cause{Reason: agents.ReasonClaimTimeoutReached, Message: why.Message}, claim.Generation, p.now)
	}
	if fields := notApplied(&claim.Spec); len(fields) == 0 {
		meta.RemoveStatusCondition(&status.Conditions, agents.ConditionSpecApplied)
	} else {
		setCondition(&status.Conditions, agents.ConditionSpecApplied, false, conditions.False(agents.ReasonNotSupported,
			"Not applied, since the hub does not call OpenKruise's agent runtime: %s. Put what they hold in the SandboxSet", strings.Join(fields, ", ")), claim.Generation, p.now)
	}
	return status
}

func notApplied(spec *agents.SandboxClaimSpec) (fields []string) {
	for name, length := range map[string]int{"spec.envVars": len(spec.EnvVars), "spec.dynamicVolumesMount": len(spec.DynamicVolumesMount), "spec.runtimes": len(spec.Runtimes)} {
		if length > 0 {
			fields = append(fields, name)
		}
	}
	slices.Sort(fields)
	return fields
}

// Expiry returns when a completed claim is to be deleted, if ever.
func Expiry(claim *agents.SandboxClaim) (at time.Time, expires bool) {
	ttl := ptr.Deref(claim.Spec.TTLAfterCompleted, metav1.Duration{Duration: time.Hour}).Duration
	return ptr.Deref(claim.Status.CompletionTime, claim.CreationTimestamp).Add(ttl), ttl >= 0
}

// Restored reports whether a claim has come from a backup, ours or Velero's.
func Restored(claim *agents.SandboxClaim) bool {
	_, restored := seedbed.RestoreMark(claim)
	return restored || metav1.HasLabel(claim.ObjectMeta, "velero.io/restore-name")
}
