package binding

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Event is a reason to write a workload's binding.
type Event string

// The events. allowedStates says in which states each event is allowed.
const (
	// Place gives a workload its first binding.
	Place Event = "Place"
	// Adopt binds a workload to a copy that an earlier hub created.
	Adopt Event = "Adopt"
	// Discard removes a binding that belongs to another workload, such as the binding in an exported manifest.
	Discard Event = "Discard"
	// Update records a newly admitted spec, or what was observed on the copy. It does not change the state.
	Update Event = "Update"
	// StartMove begins a move to the Seed in Next.
	StartMove Event = "StartMove"
	// StartFailover begins a failover to the Seed in Next, or turns a move into a failover.
	StartFailover Event = "StartFailover"
	// CancelMove clears Next, so that the workload stays on its current Seed.
	CancelMove Event = "CancelMove"
	// CompleteMove replaces the binding with a new one for the Seed in Next.
	CompleteMove Event = "CompleteMove"
	// DetectRollback records that the hub's etcd was rolled back, so a copy with a later binding may exist.
	DetectRollback Event = "DetectRollback"
	// LeaveSeed stops managing a copy whose Seed is leaving the fleet.
	LeaveSeed Event = "LeaveSeed"
	// RejoinSeed starts managing the copy again, because its Seed has rejoined the fleet.
	RejoinSeed Event = "RejoinSeed"
)

// RolledBack is the Holder that DetectRollback sets. No workload has it as its UID, so the state becomes Recovering.
const RolledBack = "rolled-back"

var allowedStates = map[Event][]State{
	Place:          {Unbound},
	Adopt:          {Unbound, Recovering},
	Discard:        {Recovering},
	Update:         {Bound, Moving, Deleting},
	StartMove:      {Bound},
	StartFailover:  {Bound, Moving},
	CancelMove:     {Moving},
	CompleteMove:   {Moving, FailingOver},
	DetectRollback: {Bound, Moving, FailingOver},
	LeaveSeed:      {Bound, Moving, Deleting},
	RejoinSeed:     {SeedLeft},
}

// Transition applies the event to b, and writes the result to the metadata of a hub workload. The hub changes a binding in no
// other way. The fields that decide the state come from the workload's current binding, and not from b, so only an event can
// change the state.
func (b Binding) Transition(obj client.Object, event Event) error {
	current, _ := Of(obj)
	if state := current.State(obj); !slices.Contains(allowedStates[event], state) {
		return fmt.Errorf("the event %s is not allowed for a binding in the state %s", event, state)
	}
	destination, uid := b.Next, string(obj.GetUID())
	b.Next, b.Left, b.Holder, b.Restored = current.Next, current.Left, current.Holder, current.Restored

	switch event {
	case Place:
		if b.BelongsToOtherUID(obj) { // A restored workload keeps the Origin that it had in the backup.
			b.Holder = uid
		}
	case Adopt:
		b.Holder, b.Restored, b.Next = uid, true, nil
		// Recovered described the hub from which the backup was taken.
		b.Recovered = nil
	case Discard:
		delete(obj.GetLabels(), seedbed.SeedLabel)
		delete(obj.GetLabels(), seedbed.DatacenterLabel)
		delete(obj.GetAnnotations(), seedbed.BindingAnnotation)
		controllerutil.RemoveFinalizer(obj, seedbed.BindingFinalizer)
		return nil
	case StartMove, StartFailover:
		b.Next = destination.DeepCopy()
		b.Next.Abandon = event == StartFailover
	case CancelMove:
		b.Next = nil
	case CompleteMove:
		b = b.AfterMove()
		b.ID = NewID()
	case DetectRollback:
		b.Holder = RolledBack
	case LeaveSeed, RejoinSeed:
		b.Left, b.Next = event == LeaveSeed, nil
	}
	b.Attach(obj)
	return nil
}

// Attach puts the binding on a workload that has not been created yet. For an existing workload, use Transition. Attach also sets
// the finalizer, which keeps the workload for as long as the hub is responsible for its copy.
func (b Binding) Attach(obj client.Object) {
	obj.SetLabels(labels.Merge(obj.GetLabels(), b.Labels()))
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), b.Annotations()))
	if b.Left {
		controllerutil.RemoveFinalizer(obj, seedbed.BindingFinalizer)
	} else {
		controllerutil.AddFinalizer(obj, seedbed.BindingFinalizer)
	}
}
