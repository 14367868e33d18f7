package pool

import (
	"context"
	"errors"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// Store reads and writes the hub for pools and claims. Each write is on the condition
// that the Sandbox is as it was seen, and shows in the Stock at once.
type Store struct {
	*Cache
	Client     client.Client
	Templates  *templates.Store
	Outages    *failover.OutageTracker
	Transport  transport.Transport
	Recovery   *recovery.Finder
	References *refsync.Syncer
	Failures   *state.StartFailures
}

// Recipe reads a set's template. An error that the set's owner can mend is a *conditions.Cause.
func (k *Store) Recipe(ctx context.Context, set *agents.SandboxSet) (*Template, error) {
	resolved, err := k.Resolve(ctx, Draft(set), "")
	if err != nil {
		return nil, err
	}
	recipe, err := NewTemplate(set, resolved)
	if err != nil {
		return nil, conditions.Errorf(seedbed.ReasonInvalidSpec, "%v", err)
	}
	fingerprints := map[string]string{}
	for _, name := range recipe.Reads {
		if fingerprints[reference.String(name)], err = k.References.Fingerprint(ctx, set.Namespace, name); err != nil {
			return nil, err
		}
	}
	recipe.SetEnvironment(fingerprints)
	return recipe, nil
}

// AsOnSpoke returns a member as its spoke now shows it, without calling the spoke. It returns
// transport.ErrNotConnected if this process cannot see that yet, or if the hub's object may be from a snapshot of its etcd.
func (k *Store) AsOnSpoke(ctx context.Context, m *Member) (*Member, error) {
	if k.Recovery.Doubts(m, m.Binding.Seed) {
		return nil, transport.ErrNotConnected
	}
	held, err := k.Transport.Observe(ctx, transport.Ref{Kind: workload.Sandboxes, Key: client.ObjectKeyFromObject(m), Binding: m.Binding})
	switch {
	case err != nil:
		return nil, err
	case held == nil:
		return m.AsOnSpoke(nil), nil
	}
	return m.AsOnSpoke(held.Object().(*agents.Sandbox)), nil
}

// NoteFailure has the next Sandbox with a member's images go elsewhere first, since this one did not become ready on its Seed.
func (k *Store) NoteFailure(ctx context.Context, m *Member) {
	if status := workload.Sandboxes.Wrap(m.Sandbox).Status(); !status.Delivered() {
		return // what it waited for was not the Seed's to give
	}
	resolved, err := k.Resolve(ctx, m.Sandbox, m.Binding.Template)
	if err != nil {
		return // it only costs a worse choice of Seed
	}
	if needs, err := workload.Sandboxes.Wrap(resolved).Requirements(); err == nil {
		k.Failures.Record(m.UID, state.StartFailure{
			StartSubject: state.StartSubject{Namespace: m.Namespace, Images: needs.Demand.Images}, Seed: m.Binding.Seed, Reason: seedbed.ReasonNotReady, Time: k.clock.Now(),
		})
	}
}

// Resolve returns a copy of the Sandbox with its template inline.
func (k *Store) Resolve(ctx context.Context, sandbox *agents.Sandbox, snapshot string) (*agents.Sandbox, error) {
	resolved, _, err := k.Templates.Resolve(ctx, workload.Sandboxes, workload.Sandboxes.Wrap(sandbox), snapshot)
	if err != nil {
		return nil, err
	}
	return resolved.Object().(*agents.Sandbox), nil
}

// Footing returns that on a Seed, and the Seed itself unless it does not exist.
func (k *Store) Footing(ctx context.Context, name string) (SeedAvailability, *seedbed.Seed) {
	seed := &seedbed.Seed{}
	if k.Client.Get(ctx, client.ObjectKey{Name: name}, seed, client.UnsafeDisableDeepCopy) != nil { // a full cache has no other error
		seed = nil
	}
	return AvailabilityOf(name, seed, k.Outages.Status(name)), seed
}

// Create makes a Sandbox.
func (k *Store) Create(ctx context.Context, sandbox *agents.Sandbox) error {
	return k.record(sandbox, k.Client.Create(ctx, sandbox))
}

// Patch turns a member into the changed copy of it.
func (k *Store) Patch(ctx context.Context, m *Member, changed *agents.Sandbox) error {
	return k.record(changed, k.Client.Patch(ctx, changed, client.MergeFromWithOptions(m.Sandbox, client.MergeFromWithOptimisticLock{})))
}

// Delete deletes a member.
func (k *Store) Delete(ctx context.Context, m *Member) error {
	err := client.IgnoreNotFound(k.Client.Delete(ctx, m.DeepCopy(), client.Preconditions{UID: &m.UID, ResourceVersion: &m.ResourceVersion}))
	if err == nil {
		k.Deleted(m)
	}
	return refusal(err)
}

func (k *Store) record(sandbox *agents.Sandbox, err error) error {
	if err == nil {
		sandbox.ManagedFields = nil
		k.Wrote(sandbox)
	}
	return refusal(err)
}

func refusal(err error) error {
	if reconciler.Refused(err) {
		return conditions.Errorf(agents.ReasonWriteRefused, "The hub's own API server refuses a write to a Sandbox, which will be retried: %s", reconciler.StableMessage(err))
	}
	return err
}

// atOnce is how many writes one set or claim has in flight.
const atOnce = 8

// Each calls write for all the items, several at a time.
func Each[T any](ctx context.Context, items []T, write func(context.Context, T) error) error {
	errs := make([]error, len(items))
	workqueue.ParallelizeUntil(ctx, atOnce, len(items), func(i int) { errs[i] = write(ctx, items[i]) })
	return errors.Join(append(errs, ctx.Err())...)
}
