package binding

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// State says what the hub is doing about a workload's placement. The state is not stored: StateOf derives it from the workload's
// metadata. docs/architecture.md has a diagram of the states and of the events that change them.
type State string

// The states.
const (
	// Unbound means that the workload has no binding. Placement looks for a Seed.
	Unbound State = "Unbound"
	// Bound means that the workload has a Seed. Dispatch keeps its copy there up to date.
	Bound State = "Bound"
	// Moving means that Next names another Seed. Dispatch deletes the copy, and waits until it is gone.
	Moving State = "Moving"
	// FailingOver is like Moving, but the Seed is unreachable. Dispatch stores a Tombstone for the copy, and does not wait.
	FailingOver State = "FailingOver"
	// Recovering means that the binding came from a backup or an etcd snapshot. Placement looks for the latest copy.
	Recovering State = "Recovering"
	// SeedLeft means that the Seed has left the fleet, and the copy may still run there. The workload is not placed again.
	SeedLeft State = "SeedLeft"
	// Deleting means that the workload is being deleted. Dispatch deletes the copy, and then removes the finalizer.
	Deleting State = "Deleting"
)

// State returns the state of the hub workload obj, whose binding is b. For a workload with no binding, b is the zero value.
func (b Binding) State(obj client.Object) State {
	switch {
	case b.ID == "":
		return Unbound
	case b.Left:
		return SeedLeft
	case obj.GetDeletionTimestamp() != nil:
		return Deleting
	case b.BelongsToOtherUID(obj):
		return Recovering
	case b.Next == nil:
		return Bound
	case b.Next.Abandon:
		return FailingOver
	}
	return Moving
}
