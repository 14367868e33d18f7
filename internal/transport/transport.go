// Package transport is the seam between dispatch and the ways of reaching a spoke.
// A transport delivers a copy and what it refers to, withdraws them, and observes the
// copy. It exposes no client.
package transport

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// Transport carries copies to spokes. Every call has a deadline of its own, and
// fails at once with ErrNotConnected if the Seed has no live connection. One that must wait
// for the spoke's answer fails with the reason InTransit, and is to be made again.
type Transport interface {
	// Connected reports whether calls for that Seed can be made now.
	Connected(seed string) bool
	// Observe returns the copy as last heard of, without calling the spoke. Nil
	// means only that none has been heard of.
	Observe(ctx context.Context, ref Ref) (workload.Workload, error)
	// GetByName is Observe for the fleet's copy of that name, of whichever binding.
	GetByName(ctx context.Context, ref Ref) (workload.Workload, error)
	// Confirm asks the spoke itself whether the copy is there.
	Confirm(ctx context.Context, ref Ref) (Confirmation, error)
	// Deliver creates the wanted copy, or updates the observed one if that is not
	// nil. It never touches an object that is not the binding's own.
	Deliver(ctx context.Context, ref Ref, observed, wanted workload.Workload) error
	// SyncNamespace has a namespace that the hub made enforce the terms. It calls the spoke only if those have changed.
	SyncNamespace(ctx context.Context, ref Ref) error
	// Withdraw asks the spoke to delete the observed copy. For a move, it must be just as observed.
	Withdraw(ctx context.Context, ref Ref, observed workload.Workload) error
	// DeleteVolumes deletes the binding's volume claims, once its copy is Gone. It names what
	// is still there, and returns nothing once all are gone. Nothing else deletes them.
	DeleteVolumes(ctx context.Context, ref Ref) (remains string, err error)
	// List returns, as Observe would, the fleet's copies of the kind in that namespace of the Seed, or in all.
	List(ctx context.Context, ref Ref) ([]workload.Workload, error)
	// Supply makes the spoke hold what source returns, unless it has its own of that name.
	// Source returns nil to send nothing. It is called once the spoke's object has been
	// read, so that of two calls at once the older version cannot win.
	Supply(ctx context.Context, ref Ref, name seedbed.Reference, source func() (client.Object, error)) (Holding, error)
	// Retract deletes what Supply made.
	Retract(ctx context.Context, ref Ref, name seedbed.Reference) error
	// Subscribe adds a subscriber to news of copies and connections. It must not block.
	Subscribe(subscriber func(Event))
}

// Ref names one binding's copy.
type Ref struct {
	Kind    workload.Kind
	Key     client.ObjectKey
	Binding binding.Binding
	// Policy are those of the workload's namespace on the hub.
	Policy tenancy.Policy
	// UnrecordedSince is the workload's creation time if the hub has no record that
	// a copy arrived. An earlier hub process may then have had a create under way.
	UnrecordedSince time.Time
	// Leaving means that the copy is no longer wanted there, so Confirm calls off one that is on its way.
	Leaving bool
}

// Holding is what a spoke has under the name that a workload refers to.
type Holding int

// The values of Holding.
const (
	// Nothing means that the name is free.
	Nothing Holding = iota
	// Supplied means an object that this fleet sent.
	Supplied
	// Lent means the spoke's own object, which its admin lets workloads use.
	Lent
	// Foreign means the spoke's own object, which they may not use.
	Foreign
	// Later means an object that this fleet sent, in a later version than a hub that has gone back in time now has.
	Later
)

// Presence is what a spoke says of a copy.
type Presence int

// The values of Presence.
const (
	// Unknown means that the copy is not there, but a Pod of it is, or a create may still land.
	Unknown Presence = iota
	// Present means that the copy is there.
	Present
	// Gone means that nothing of the binding is there, or can arrive.
	Gone
)

// Confirmation is the answer to Confirm.
type Confirmation struct {
	Presence Presence
	// Detail says what stands between Unknown and Gone.
	Detail string
}

// Event tells of a change on a Seed: to one copy or, with no Kind, that it has connected.
type Event struct {
	Seed string
	Kind string
	Key  client.ObjectKey
}

var (
	// ErrNotConnected means that the Seed has no live connection. An Event follows when it has.
	ErrNotConnected = errors.New("the Seed is not connected")
	// ErrOutdated means that the spoke is ahead of what was observed.
	ErrOutdated = errors.New("the copy has changed since it was observed")
)

// InTransit reports whether a call has only to be made again, once the spoke has answered.
func InTransit(err error) bool {
	obstacle, ok := errors.AsType[*conditions.Cause](err)
	return ok && obstacle.Reason == seedbed.ReasonInTransit
}
