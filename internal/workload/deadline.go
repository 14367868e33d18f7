package workload

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// EffectiveDeadline returns the time at which a workload is to be deleted, or nil. This is the deadline in the spec, unless the binding
// has an Extension that replaces that deadline.
func EffectiveDeadline(w Workload, b binding.Binding) *metav1.Time {
	expirable, ok := w.(Expirable)
	if !ok {
		return nil
	}
	if HasExtension(w, b) {
		return b.Extension.To
	}
	return expirable.Deadline()
}

// HasExtension reports whether the binding has an Extension that replaces the deadline which is in the spec now.
func HasExtension(w Workload, b binding.Binding) bool {
	expirable, ok := w.(Expirable)
	return ok && b.Extension != nil && b.Extension.From.Equal(expirable.Deadline())
}

// ExtensionFromCopy returns the Extension that the binding of w should have, given the copy c. The copy's deadline applies if the spoke
// changed it after receiving the hub's deadline, or if the hub's deadline comes from a backup that is older than the copy.
func ExtensionFromCopy(c, w Workload, b binding.Binding) *seedbed.Extension {
	expirable, ok := w.(Expirable)
	if !ok || expirable.Deadline() == nil {
		return b.Extension
	}
	hubDeadline, copyDeadline := expirable.Deadline(), c.(Expirable).Deadline()
	if copyDeadline.Equal(EffectiveDeadline(w, b)) || (b.Diverged != w.Revision() && recordOf(c).Parts[shutdownPart] != w.SpecPartDigests()[shutdownPart]) {
		// Either the deadline has not changed, or the owner's latest deadline has not reached the copy yet.
		return b.Extension
	}
	if copyDeadline != nil && copyDeadline.Before(hubDeadline) && !expirable.SpokeControlsDeadline() {
		return b.Extension
	}
	return &seedbed.Extension{From: *hubDeadline, To: copyDeadline}
}

// SyncTimers sets the effective timers on the copy c, and must be called before each write to the spoke. c is either a new copy
// or, if the rest of a spec change cannot be sent, the copy that the spoke has. Timers are sent even then, because a timer must
// not fire at a time that its owner has changed. For the same reason, SyncTimers removes the SpareAnnotation once a pool's member
// is claimed.
func SyncTimers(c, original Workload, b binding.Binding, now time.Time) {
	expirable, ok := c.(Expirable)
	record := recordOf(c)
	if !ok || record.Parts == nil {
		return
	}
	before := c.SpecPartDigests()
	expirable.SetTimersFrom(original, differingParts(record.Parts, original.SpecPartDigests()), now)
	after := c.SpecPartDigests()
	updatedParts := differingParts(before, after)
	for _, part := range updatedParts {
		record.Parts[part] = after[part]
	}
	annotations := c.Object().GetAnnotations()
	claimed := annotations[seedbed.SpareAnnotation] != "" && !IsUnclaimedMember(original.Object())
	if claimed {
		delete(annotations, seedbed.SpareAnnotation)
	}
	if claimed || len(updatedParts) > 0 {
		record.Timers = SpecSequence(original, b)
		setRecord(c, record)
	}

	// The deliveryRecord describes the hub's own spec, so the Extension is applied afterwards. Without the Extension, a move
	// would bring back a deadline that has passed.
	if HasExtension(c, b) && b.Extension.To == nil {
		expirable.ClearDeadline()
	} else if HasExtension(c, b) {
		expirable.SetDeadline(*b.Extension.To)
	}
}

func differingParts(before, after map[string]string) (changed []string) {
	for part, digest := range after {
		if before[part] != digest {
			changed = append(changed, part)
		}
	}
	return changed
}
