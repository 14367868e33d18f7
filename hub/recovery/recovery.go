// Package recovery matches restored workloads with the copies that run for them.
package recovery

import (
	"cmp"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Decision is what a restored workload is to do. With neither Wait nor Take, it has no copy.
type Decision struct {
	Wait *conditions.Cause
	// Take is the binding of the copy to take up.
	Take *binding.Binding
	// Stale are the bindings that Take, or the workload's own, has superseded.
	Stale []binding.Binding
	// Unseen are the Seeds that may have a copy, and that an admin has said not to wait for.
	Unseen []string
	// Copy is the one that bears Take.
	Copy workload.Workload
}

// Decide is pure. own is the workload's binding, if it has one. found holds those of its copies, each
// with the Seed that it was seen on, and unlisted the Seeds that may have more.
func Decide(own *binding.Binding, found []binding.Binding, unlisted []string) (v Decision) {
	isOwn := func(b binding.Binding) bool { return own != nil && b.ID == own.ID && b.Seed == own.Seed }
	for i, b := range found {
		superseded := own != nil && (b.Attempt <= own.Attempt || b.ID == own.ID) && !isOwn(b)
		if isOwn(b) {
			found[i].Attempt, found[i].Failover = own.Attempt, own.Failover // the hub knows better than the spoke
		}
		if !superseded && (v.Take == nil || found[i].Attempt > v.Take.Attempt) {
			v.Take = &found[i]
		}
	}
	// Only a failover leaves a copy behind that has a successor.
	if len(unlisted) > 0 && (v.Take == nil || v.Take.Failover.Moves()) {
		return Decision{Wait: &conditions.Cause{Reason: seedbed.ReasonRestoring, Message: fmt.Sprintf(
			`The hub was restored, and this may run on a Seed that it cannot reach (%s): an admin can mend each, or release it with "seedbed failover"`, progress.Some(unlisted))}}
	}
	latest := cmp.Or(v.Take, own)
	if own != nil && !slices.ContainsFunc(found, isOwn) {
		found = append(found, *own)
	}
	for _, b := range found {
		if b.Attempt < latest.Attempt && b.ID != latest.ID && b.Origin == latest.Origin { // a namesake's attempts say nothing of ours
			v.Stale = append(v.Stale, b)
		}
	}
	return v
}

// Origin returns what the copies of a workload bear, or are to.
func Origin(obj client.Object) string {
	if b, bound := binding.Of(obj); bound {
		return b.Origin
	}
	mark, _ := seedbed.RestoreMark(obj)
	return cmp.Or(mark, string(obj.GetUID()))
}
