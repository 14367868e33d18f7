package recovery

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Ahead reports whether the workload's own copy has a spec that the hub has yet to come to. Only a hub that has gone back in time sees that.
func Ahead(c, w workload.Workload, b binding.Binding) bool {
	return workload.SequenceHeld(c) > workload.Sequence(w, b)
}

// ClaimedUnknown reports whether the hub takes the workload for an unclaimed member of a pool, and its copy does not.
func ClaimedUnknown(c, w workload.Workload) bool {
	return workload.IsUnclaimedMember(w.Object()) && c.Object().GetAnnotations()[seedbed.SpareAnnotation] == ""
}

// CatchUp returns the binding for a workload that may be older than its copy. It admits nothing, and counts on from where the copy is.
func CatchUp(c workload.Workload, b binding.Binding) binding.Binding {
	b.Base, b.Generation = b.Base+b.Generation, 0
	if c != nil {
		held, _ := binding.Of(c.Object())
		b.Base, b.Interruptions = max(b.Base, workload.SequenceHeld(c)), held.Interruptions
	}
	return b
}

// Retire takes a member out of its pool after the hub has gone back in time: a claim that the hub has forgotten
// may have had it, even if that never reached its copy. One that shows no sign of use, and holds no data, expires now.
func Retire(w, c workload.Workload, b binding.Binding, now time.Time) {
	obj := w.Object()
	if !workload.IsUnclaimedMember(obj) {
		return
	}
	if c != nil && !ClaimedUnknown(c, w) && workload.DataOf(w, b, now) == "" && workload.DataOf(c, b, now) == "" {
		w.(workload.Expirable).SetDeadline(metav1.NewTime(now).Rfc3339Copy())
	}
	workload.LeavePool(obj)
	obj.GetLabels()[seedbed.RetiredLabel] = "true"
}
