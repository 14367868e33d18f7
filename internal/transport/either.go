package transport

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Either returns a Transport that sends each call through a if a is connected to the call's Seed, and otherwise through b.
func Either(a, b Transport) Transport { return either{a, b} }

type either struct{ a, b Transport }

func (e either) forSeed(ref Ref) Transport {
	if e.a.Connected(ref.Binding.Seed) {
		return e.a
	}
	return e.b
}

func (e either) Connected(seed string) bool { return e.a.Connected(seed) || e.b.Connected(seed) }

func (e either) Observe(ctx context.Context, ref Ref) (workload.Workload, error) {
	return e.forSeed(ref).Observe(ctx, ref)
}

func (e either) GetByName(ctx context.Context, ref Ref) (workload.Workload, error) {
	return e.forSeed(ref).GetByName(ctx, ref)
}

func (e either) CompleteStatus(ctx context.Context, ref Ref, observed workload.Workload) (time.Duration, error) {
	return e.forSeed(ref).CompleteStatus(ctx, ref, observed)
}

func (e either) Confirm(ctx context.Context, ref Ref) (Confirmation, error) {
	return e.forSeed(ref).Confirm(ctx, ref)
}

func (e either) Deliver(ctx context.Context, ref Ref, observed, wanted workload.Workload) error {
	return e.forSeed(ref).Deliver(ctx, ref, observed, wanted)
}

func (e either) SyncNamespace(ctx context.Context, ref Ref) error {
	return e.forSeed(ref).SyncNamespace(ctx, ref)
}

func (e either) Withdraw(ctx context.Context, ref Ref, observed workload.Workload) error {
	return e.forSeed(ref).Withdraw(ctx, ref, observed)
}

func (e either) DeletePVCs(ctx context.Context, ref Ref) (string, error) {
	return e.forSeed(ref).DeletePVCs(ctx, ref)
}

func (e either) List(ctx context.Context, ref Ref) ([]workload.Workload, error) {
	return e.forSeed(ref).List(ctx, ref)
}

func (e either) SyncReference(ctx context.Context, ref Ref, name seedbed.Reference, source func() (client.Object, error)) (ReferenceState, error) {
	return e.forSeed(ref).SyncReference(ctx, ref, name, source)
}

func (e either) DeleteReference(ctx context.Context, ref Ref, name seedbed.Reference) error {
	return e.forSeed(ref).DeleteReference(ctx, ref, name)
}

func (e either) Subscribe(subscriber func(Event)) {
	e.a.Subscribe(subscriber)
	e.b.Subscribe(subscriber)
}
