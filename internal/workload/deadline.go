package workload

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Deadline returns the time at which a workload is to be deleted, or nil. That is
// the time in its spec, unless the binding records that another has replaced it.
func Deadline(w Workload, b binding.Binding) *metav1.Time {
	mortal, ok := w.(Mortal)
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
	mortal, ok := w.(Mortal)
	return ok && b.Extension != nil && b.Extension.From.Equal(mortal.Deadline())
}

// ExtensionBy returns the Extension that the binding is to have, given the workload's copy. The copy's deadline
// counts if the spoke moved it after it had the hub's, or if the hub's is from a backup that the copy has outlived.
func ExtensionBy(c, w Workload, b binding.Binding) *seedbed.Extension {
	mortal, ok := w.(Mortal)
	if !ok || mortal.Deadline() == nil {
		return b.Extension
	}
	own, held := mortal.Deadline(), c.(Mortal).Deadline()
	if held.Equal(Deadline(w, b)) || (b.Diverged != w.Revision() && noteOn(c).Parts[shutdownPart] != w.Parts()[shutdownPart]) {
		return b.Extension // nothing has moved, or the owner's latest time is still on its way
	}
	if held != nil && held.Before(own) && !mortal.SpokeDecides() {
		return b.Extension
	}
	return &seedbed.Extension{From: *own, To: held}
}

// applyExtension gives a new copy the deadline that counts, so that a move does not bring back one that has passed.
func applyExtension(c Workload, b binding.Binding) {
	switch {
	case !Extended(c, b):
	case b.Extension.To == nil:
		c.(Mortal).ClearDeadline()
	default:
		c.(Mortal).SetDeadline(*b.Extension.To)
	}
}
