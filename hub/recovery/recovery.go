package recovery

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Decision says what to do with a restored workload. If Wait and Adopt are both nil, the workload has no copy.
type Decision struct {
	// Wait, if set, says why no decision can be made yet.
	Wait *conditions.Cause
	// AwaitsDeletion means that the wait ends when a copy is gone, which enqueues no workload.
	AwaitsDeletion bool
	// Adopt is the binding of the copy to adopt.
	Adopt *binding.Binding
	// Stale lists the bindings that Adopt, or the workload's own binding, has replaced. Their copies must be deleted.
	Stale []binding.Binding
	// ReleasedSeeds lists the unreachable Seeds that may have a copy, but that an admin has told the hub not to wait for.
	ReleasedSeeds []string
	// Copy is the copy that has the binding Adopt.
	Copy workload.Workload
}

// Decide chooses the copy to adopt, without any I/O. own is the workload's binding, or nil. found holds the bindings of its
// copies, each with the Seed where the copy was seen. unlisted names the Seeds that could not be searched.
func Decide(own *binding.Binding, found []binding.Binding, unlisted []string) (decision Decision) {
	isOwn := func(b binding.Binding) bool { return own != nil && b.ID == own.ID && b.Seed == own.Seed }
	for i, b := range found {
		superseded := own != nil && (b.Attempt <= own.Attempt || b.ID == own.ID) && !isOwn(b)
		if isOwn(b) {
			found[i].Attempt, found[i].Failover = own.Attempt, own.Failover // The hub's record is more trustworthy than the spoke's.
		}
		if !superseded && (decision.Adopt == nil || found[i].Attempt > decision.Adopt.Attempt) {
			decision.Adopt = &found[i]
		}
	}
	// Only a failover leaves an old copy behind. If the copy that was found cannot fail over, no other Seed has a newer copy.
	if len(unlisted) > 0 && (decision.Adopt == nil || decision.Adopt.Failover.Moves()) {
		return Decision{Wait: conditions.Errorf(seedbed.ReasonRestoring,
			`The hub was restored, and the workload may be running on an unreachable Seed (%s): an admin can fix each Seed, or release it with "seedbed failover"`, progress.Some(unlisted))}
	}
	latest := cmp.Or(decision.Adopt, own)
	if own != nil && !slices.ContainsFunc(found, isOwn) {
		found = append(found, *own)
	}
	for _, b := range found {
		// Attempts are comparable only within one origin. A copy with another origin belongs to a different
		// workload of the same name.
		if b.Attempt < latest.Attempt && b.ID != latest.ID && b.Origin == latest.Origin {
			decision.Stale = append(decision.Stale, b)
		}
	}
	return decision
}

// Origin returns the origin that a workload's copies have, or will have: the UID that the workload had before any restore.
func Origin(obj client.Object) string {
	if b, bound := binding.Of(obj); bound {
		return b.Origin
	}
	mark, _ := seedbed.RestoreMark(obj)
	return cmp.Or(mark, string(obj.GetUID()))
}

// CopyIsAhead reports whether the workload's own copy has a newer spec than the workload. That happens only
// after a restore or a rollback.
func CopyIsAhead(c, w workload.Workload, b binding.Binding) bool {
	return workload.CopySequence(c) > workload.SpecSequence(w, b)
}

// ClaimedOnlyOnSpoke reports whether the workload is an unclaimed pool member on the hub, while its copy shows that it was claimed.
func ClaimedOnlyOnSpoke(c, w workload.Workload) bool {
	return workload.IsUnclaimedMember(w.Object()) && c.Object().GetAnnotations()[seedbed.SpareAnnotation] == ""
}

// CatchUp returns the binding for a workload that may be older than its copy. The result has no admitted generation, and its Base
// makes later generations count as newer than the copy's.
func CatchUp(c workload.Workload, b binding.Binding) binding.Binding {
	b.Base, b.Generation = b.Base+b.Generation, 0
	if c != nil {
		copyBinding, _ := binding.Of(c.Object())
		b.Base, b.Interruptions = max(b.Base, workload.CopySequence(c)), copyBinding.Interruptions
	}
	return b
}

// Retire takes a member out of its pool after a restore or a rollback. A claim that the hub has lost may have taken the member,
// even if the copy never learned of that claim. A member that shows no sign of use, and holds no data, expires at once.
func Retire(w, c workload.Workload, b binding.Binding, now time.Time) {
	obj := w.Object()
	if !workload.IsUnclaimedMember(obj) {
		return
	}
	if c != nil && !ClaimedOnlyOnSpoke(c, w) && workload.DataOf(w, b, now) == "" && workload.DataOf(c, b, now) == "" {
		w.(workload.Expirable).SetDeadline(metav1.NewTime(now).Rfc3339Copy())
	}
	workload.MarkClaimed(obj)
	obj.GetLabels()[seedbed.RetiredLabel] = "true"
}
