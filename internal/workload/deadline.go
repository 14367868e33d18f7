package workload

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Deadline returns the time at which a workload is to be deleted, or nil. That is
// the time in its spec, unless the binding records that another has replaced it.
func Deadline(w Workload, b binding.Binding) *metav1.Time {
	mortal, ok := w.(Expirable)
	if !ok {
		return nil
	}
	if Extended(w, b) {
		return b.Extension.To
	}
	return mortal.Deadline()
}

// Extended reports whether the binding's Extension is for the time that the spec now has.
func Extended(w Workload, b binding.Binding) bool {
	mortal, ok := w.(Expirable)
	return ok && b.Extension != nil && b.Extension.From.Equal(mortal.Deadline())
}

// ExtensionBy returns the Extension that the binding is to have, given the workload's copy. The copy's deadline
// counts if the spoke moved it after it had the hub's, or if the hub's is from a backup that the copy has outlived.
func ExtensionBy(c, w Workload, b binding.Binding) *seedbed.Extension {
	mortal, ok := w.(Expirable)
	if !ok || mortal.Deadline() == nil {
		return b.Extension
	}
	own, held := mortal.Deadline(), c.(Expirable).Deadline()
	if held.Equal(Deadline(w, b)) || (b.Diverged != w.Revision() && noteOn(c).Parts[shutdownPart] != w.Parts()[shutdownPart]) {
		return b.Extension // nothing has moved, or the owner's latest time is still on its way
	}
	if held != nil && held.Before(own) && !mortal.SpokeDecides() {
		return b.Extension
	}
	return &seedbed.Extension{From: *own, To: held}
}

// SyncTimers gives a copy the timers that count, before each write to its spoke. The copy is either new, or
// the one that the spoke holds, if the rest of a change is held back: a timer must not fire at a time that
// its owner has moved. For the same reason it clears the mark of an unclaimed pool member once that is claimed.
func SyncTimers(c, original Workload, b binding.Binding, now time.Time) {
	timed, ok := c.(Expirable)
	note := noteOn(c)
	if !ok || note.Parts == nil {
		return
	}
	before := c.Parts()
	timed.TakeTimers(original, changedParts(note.Parts, original.Parts()), now)
	after := c.Parts()
	moved := changedParts(before, after)
	for _, part := range moved {
		note.Parts[part] = after[part]
	}
	annotations := c.Object().GetAnnotations()
	if claimed := annotations[seedbed.SpareAnnotation] != "" && !IsUnclaimedMember(original.Object()); claimed || len(moved) > 0 {
		if claimed {
			delete(annotations, seedbed.SpareAnnotation)
		}
		note.Timers = Sequence(original, b)
		setNote(c, note)
	}

	// The note stands for the hub's own spec. The extension goes on top, so that a move does not bring back a deadline that has passed.
	if Extended(c, b) && b.Extension.To == nil {
		timed.ClearDeadline()
	} else if Extended(c, b) {
		timed.SetDeadline(*b.Extension.To)
	}
}

func changedParts(before, after map[string]string) (changed []string) {
	for part, digest := range after {
		if before[part] != digest {
			changed = append(changed, part)
		}
	}
	return changed
}
