// Package transport defines the interface through which the hub's controllers reach spokes. A transport delivers, observes and
// withdraws copies, and syncs their references. It exposes no Kubernetes client. internal/transport/direct implements it, for direct
// and for tunnelled Seeds.
package transport

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// Transport sends copies to spokes. Every call has its own deadline, and fails at once with ErrNotConnected if the Seed has no
// live connection.
type Transport interface {
	// Connected reports whether calls to the Seed can be made now.
	Connected(seed string) bool
	// Observe returns the last known state of the binding's copy, without calling the spoke. A nil result does not prove that
	// there is no copy: use Confirm for that.
	Observe(ctx context.Context, ref Ref) (workload.Workload, error)
	// GetByName is like Observe, but returns the fleet's copy with the name in ref, whichever binding the copy has.
	GetByName(ctx context.Context, ref Ref) (workload.Workload, error)
	// CompleteStatus adds to the status of an observed copy what an external runtime does not report, from the copy's Pod. It changes
	// only the given object. It returns when to call it again even if the copy has not changed, or zero.
	CompleteStatus(ctx context.Context, ref Ref, observed workload.Workload) (time.Duration, error)

	// Confirm asks the spoke itself whether the copy exists.
	Confirm(ctx context.Context, ref Ref) (Confirmation, error)
	// Deliver creates the wanted copy or, if observed is not nil, updates that copy. It never changes an object that belongs to
	// another binding, or that Seedbed did not create.
	Deliver(ctx context.Context, ref Ref, observed, wanted workload.Workload) error
	// SyncNamespace applies the namespace policy to the spoke's namespace, if the hub created that namespace. It calls the spoke
	// only if the policy has changed.
	SyncNamespace(ctx context.Context, ref Ref) error
	// Withdraw asks the spoke to delete the observed copy. For a move, the copy is deleted only if it has not changed since it
	// was observed.
	Withdraw(ctx context.Context, ref Ref, observed workload.Workload) error
	// DeletePVCs deletes the binding's PVCs, and must be called only once the copy is Gone. It describes a PVC that still
	// exists, or returns "" once all are gone. No other method deletes PVCs.
	DeletePVCs(ctx context.Context, ref Ref) (remains string, err error)
	// List returns the last known state of the fleet's copies of one kind on the Seed. It lists the namespace in ref, or all
	// namespaces if that is empty.
	List(ctx context.Context, ref Ref) ([]workload.Workload, error)
	// SyncReference creates or updates a referenced object on the spoke, unless the spoke has its own object with that name. source
	// returns the object to send, or nil to send nothing. source is called after the spoke's object has been read, so that of two
	// concurrent calls, the one with the older version cannot win.
	SyncReference(ctx context.Context, ref Ref, name seedbed.Reference, source func() (client.Object, error)) (ReferenceState, error)
	// DeleteReference deletes a referenced object from the spoke, if SyncReference created it.
	DeleteReference(ctx context.Context, ref Ref, name seedbed.Reference) error
	// Subscribe registers a function that is called when a copy changes or a Seed connects. The function must not block.
	Subscribe(subscriber func(Event))
}

// Ref identifies the copy of one binding.
type Ref struct {
	Kind    workload.Kind
	Key     client.ObjectKey
	Binding binding.Binding
	// Policy is the policy of the workload's namespace on the hub.
	Policy tenancy.Policy
	// UnrecordedSince is the workload's creation time, and is set only if the hub has no record that a copy arrived. An earlier
	// hub process may then have sent a create request that is still in flight.
	UnrecordedSince time.Time
}

// ReferenceState says what a spoke has under the name that a workload refers to.
type ReferenceState int

// The values of ReferenceState.
const (
	// ReferenceAbsent means that the spoke has no object with that name.
	ReferenceAbsent ReferenceState = iota
	// ReferenceSynced means that the spoke has an object that this fleet sent.
	ReferenceSynced
	// ReferenceAdopted means that the spoke has its own object, which the spoke's admin lets workloads use.
	ReferenceAdopted
	// ReferenceForbidden means that the spoke has its own object, which workloads may not use.
	ReferenceForbidden
	// ReferenceNewer means that the spoke has an object that this fleet sent, in a later version than the hub has now. This happens after
	// a restore or a rollback.
	ReferenceNewer
)

// Presence says whether a copy exists on its spoke.
type Presence int

// The values of Presence.
const (
	// Unknown means that the copy does not exist, but one of its Pods does, or a create request may still arrive.
	Unknown Presence = iota
	// Present means that the copy exists.
	Present
	// Gone means that neither the copy nor any of its Pods exists, and that no create request can still arrive.
	Gone
)

// Confirmation is the result of Confirm.
type Confirmation struct {
	Presence Presence
	// Detail says why the Presence is Unknown, and not yet Gone.
	Detail string
}

// Event reports that a copy on a Seed has changed or, if Kind is empty, that the Seed has connected.
type Event struct {
	Seed string
	Kind string
	Key  client.ObjectKey
}

var (
	// ErrNotConnected means that the Seed has no live connection. An Event is published when the Seed connects.
	ErrNotConnected = errors.New("the Seed is not connected")
	// ErrOutdated means that the object on the spoke has changed since it was observed.
	ErrOutdated = errors.New("the copy has changed since it was observed")
)
