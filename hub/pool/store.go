package pool

import (
	"context"
	"encoding/json"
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

// Store reads and writes the hub's objects for the SandboxSet and SandboxClaim reconcilers. Each patch or deletion is conditional
// on the version of the Sandbox that was read, and each write shows in the Cache at once.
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

// LoadTemplate loads a SandboxSet's template. An error that the SandboxSet's owner can fix is a *conditions.Cause.
func (s *Store) LoadTemplate(ctx context.Context, set *agents.SandboxSet) (*Template, error) {
	resolved, err := s.Resolve(ctx, BaseSandbox(set), "")
	if err != nil {
		return nil, err
	}
	template, err := NewTemplate(set, resolved)
	if err != nil {
		return nil, conditions.Errorf(seedbed.ReasonInvalidSpec, "%v", err)
	}
	fingerprints := map[string]string{}
	for _, name := range template.StartupReferences {
		if fingerprints[reference.String(name)], err = s.References.Fingerprint(ctx, set.Namespace, name); err != nil {
			return nil, err
		}
	}
	if len(fingerprints) > 0 {
		encoded, _ := json.Marshal(fingerprints) // Encoding strings cannot fail.
		template.Environment, template.prototype.Annotations[seedbed.EnvironmentAnnotation] = string(encoded), string(encoded)
	}
	return template, nil
}

// AsOnSpoke returns a member with the status of its copy, read from the hub's cache of the spoke. It returns
// transport.ErrNotConnected if that cache is not available yet, or if the hub's object may be stale because of an etcd rollback.
func (s *Store) AsOnSpoke(ctx context.Context, m *Member) (*Member, error) {
	// The order matters: the inspection that ends the wait for a quorum may also be the one that proves the rollback.
	if s.Recovery.AwaitsQuorum(m) || s.Recovery.MayBeRolledBack(m, m.Binding.Seed) {
		return nil, transport.ErrNotConnected
	}
	spokeCopy, err := s.Transport.Observe(ctx, transport.Ref{Kind: workload.Sandboxes, Key: client.ObjectKeyFromObject(m), Binding: m.Binding})
	switch {
	case err != nil:
		return nil, err
	case spokeCopy == nil:
		return m.AsOnSpoke(nil), nil
	}
	return m.AsOnSpoke(spokeCopy.Object().(*agents.Sandbox)), nil
}

// RecordStartFailure records that a member did not become ready on its Seed, so that the next Sandbox with the same images prefers other
// Seeds.
func (s *Store) RecordStartFailure(ctx context.Context, m *Member) {
	if status := workload.Sandboxes.Wrap(m.Sandbox).Status(); !status.Delivered() {
		return // The copy never reached the spoke, so the Seed is not at fault.
	}
	resolved, err := s.Resolve(ctx, m.Sandbox, m.Binding.Template)
	if err != nil {
		return // An unrecorded failure only leads to a worse choice of Seed.
	}
	if needs, err := workload.Sandboxes.Wrap(resolved).Requirements(); err == nil {
		s.Failures.Record(m.UID, state.StartFailure{
			StartFailureKey: state.StartFailureKey{Namespace: m.Namespace, Images: needs.Demand.Images}, Seed: m.Binding.Seed, Reason: seedbed.ReasonNotReady, Time: s.clock.Now(),
		})
	}
}

// Resolve returns a deep copy of the Sandbox with its template inlined. revision names a template revision, and may be empty.
func (s *Store) Resolve(ctx context.Context, sandbox *agents.Sandbox, revision string) (*agents.Sandbox, error) {
	resolved, _, err := s.Templates.Resolve(ctx, workload.Sandboxes, workload.Sandboxes.Wrap(sandbox), revision)
	if err != nil {
		return nil, err
	}
	return resolved.Object().(*agents.Sandbox), nil
}

// AvailabilityOn returns the availability of the named Seed, and the Seed itself, or nil if it does not exist.
func (s *Store) AvailabilityOn(ctx context.Context, name string) (SeedAvailability, *seedbed.Seed) {
	seed := &seedbed.Seed{}
	// A synced cache can only fail with NotFound.
	if s.Client.Get(ctx, client.ObjectKey{Name: name}, seed, client.UnsafeDisableDeepCopy) != nil {
		seed = nil
	}
	return AvailabilityOf(name, seed, s.Outages.Status(name)), seed
}

// Create creates a Sandbox.
func (s *Store) Create(ctx context.Context, sandbox *agents.Sandbox) error {
	return s.record(sandbox, s.Client.Create(ctx, sandbox))
}

// Patch updates a member's Sandbox to match changed.
func (s *Store) Patch(ctx context.Context, m *Member, changed *agents.Sandbox) error {
	return s.record(changed, s.Client.Patch(ctx, changed, client.MergeFromWithOptions(m.Sandbox, client.MergeFromWithOptimisticLock{})))
}

// Delete deletes a member.
func (s *Store) Delete(ctx context.Context, m *Member) error {
	err := client.IgnoreNotFound(s.Client.Delete(ctx, m.DeepCopy(), client.Preconditions{UID: &m.UID, ResourceVersion: &m.ResourceVersion}))
	if err == nil {
		s.observeDeletion(m)
	}
	return explainRefusal(err)
}

func (s *Store) record(sandbox *agents.Sandbox, err error) error {
	if err == nil {
		sandbox.ManagedFields = nil
		s.ObserveWrite(sandbox)
	}
	return explainRefusal(err)
}

// explainRefusal turns an API server's refusal into a *conditions.Cause, so that it shows in the status.
func explainRefusal(err error) error {
	if reconciler.Refused(err) {
		return conditions.Errorf(agents.ReasonWriteRefused, "The hub's API server refused a write to a Sandbox, which will be retried: %s", reconciler.StableMessage(err))
	}
	return err
}

// maxConcurrentWrites is how many writes one SandboxSet or claim may have in flight.
const maxConcurrentWrites = 8

// ForEachParallel calls write for every item, several at a time, and joins the errors.
func ForEachParallel[T any](ctx context.Context, items []T, write func(context.Context, T) error) error {
	errs := make([]error, len(items))
	workqueue.ParallelizeUntil(ctx, maxConcurrentWrites, len(items), func(i int) { errs[i] = write(ctx, items[i]) })
	return errors.Join(append(errs, ctx.Err())...)
}
