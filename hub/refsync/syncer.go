// Package refsync copies the references of workloads (ConfigMaps, Secrets and ServiceAccounts) to their spokes, keeps them in
// sync, and deletes them when their last user is gone. Only the bindings on the hub decide what is sent, so a spoke cannot ask
// for a Secret. controllers/hub/dispatch calls it for each workload.
package refsync

import (
	"cmp"
	"context"
	"sync"
	"time"

	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// The hub needs these permissions in each namespace that it uses on a spoke. The seedlet needs them there for applications.
// +kubebuilder:rbac:groups="",resources=configmaps;secrets;serviceaccounts,verbs=get;create;update;patch;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=patch

const (
	// RecheckInterval is how long a synced reference is assumed to be intact on the spoke, where the hub cannot watch it.
	RecheckInterval = 5 * time.Minute
	// retryInterval is how long the workloads that wait for the same reference share the result of one check.
	retryInterval = 2 * time.Second
)

// Syncer syncs references from the hub to spokes. It is safe for concurrent use.
type Syncer struct {
	transport transport.Transport
	clock     clock.PassiveClock
	// namespace is the namespace that the hub runs in.
	namespace string
	// versions reads from the metadata cache, which has no object's data. See newMetadataCache.
	versions  client.Reader
	informers cache.Cache
	live      client.Reader
	workloads client.Reader

	// results maps a key to its last syncResult.
	results sync.Map
	// locks maps a seedNamespace to a *sync.RWMutex. Release locks it exclusively, so that it cannot delete an object that a new
	// user has just found on the spoke.
	locks sync.Map
	usage usage
	// probes maps a key to a probeResult. fingerprints maps an object's version to its Fingerprint.
	probes, fingerprints *utilcache.LRUExpireCache
}

// seedNamespace is one namespace on one Seed.
type seedNamespace struct {
	seed, namespace string
}

func seedNamespaceOf(ref transport.Ref) seedNamespace {
	return seedNamespace{seed: ref.Binding.Seed, namespace: ref.Key.Namespace}
}

// key identifies one reference in one namespace on one Seed.
type key struct {
	seedNamespace
	kind, name string
}

func keyOf(ref transport.Ref, name seedbed.Reference) key {
	return key{seedNamespace: seedNamespaceOf(ref), kind: name.Kind, name: name.Name}
}

// syncResult is the result of the last sync of one reference to one Seed.
type syncResult struct {
	holding transport.ReferenceState
	// version is the version of the hub's object, or "" if the hub has no such object.
	version string
	// withheld, if set, says why the hub's object must not be sent.
	withheld   string
	validUntil time.Time
}

// New returns a Syncer, and adds its cache to the hub's manager.
func New(mgr manager.Manager, spokes transport.Transport, namespace string, clk clock.PassiveClock) (*Syncer, error) {
	versions, err := newMetadataCache(mgr)
	if err != nil {
		return nil, err
	}
	s := newSyncer(spokes, namespace, clk)
	s.informers, s.versions, s.live, s.workloads = versions, versions, mgr.GetAPIReader(), mgr.GetClient()
	return s, mgr.Add(versions)
}

func newSyncer(spokes transport.Transport, namespace string, clk clock.PassiveClock) *Syncer {
	return &Syncer{
		transport: spokes, clock: clk, namespace: namespace, usage: newUsage(clk),
		probes: utilcache.NewLRUExpireCacheWithClock(cacheSize, clk), fingerprints: utilcache.NewLRUExpireCacheWithClock(cacheSize, clk),
	}
}

// Prepare syncs a workload's references before its copy is written, without relying on earlier successes. It does not wait for
// the references in existing, which the copy already uses, so that a deleted Secret cannot block a pause.
func (s *Syncer) Prepare(ctx context.Context, ref transport.Ref, existing []seedbed.Reference) error {
	s.usage.expectCopy(ref)
	for _, name := range ref.Binding.NeededReferences() {
		result, err := s.syncOne(ctx, ref, name, true)
		if err != nil {
			return err
		}
		if result.holding == transport.ReferenceForbidden || !reference.Contains(existing, name) {
			if err := result.check(ref, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Sync sends the references that have changed on the hub, and returns the first error. If none has changed, it makes no API calls
// until RecheckInterval has passed.
func (s *Syncer) Sync(ctx context.Context, ref transport.Ref) (firstErr error) {
	for _, name := range ref.Binding.NeededReferences() {
		result, err := s.syncOne(ctx, ref, name, false)
		if err == nil {
			err = result.check(ref, name)
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// Versions returns a digest of the versions of the workload's references as last synced, or "" if none was synced.
func (s *Syncer) Versions(ref transport.Ref) string {
	var versions []string
	for _, name := range ref.Binding.References {
		if value, ok := s.results.Load(keyOf(ref, name)); ok {
			versions = append(versions, value.(syncResult).version)
		}
	}
	if len(versions) == 0 {
		return ""
	}
	return digest.Of(versions)
}

// Invalidate expires the cached results for a Seed, so that each reference there is checked again.
func (s *Syncer) Invalidate(seed string) {
	s.results.Range(func(k, value any) bool {
		if k.(key).seed == seed {
			result := value.(syncResult)
			result.validUntil = time.Time{}
			s.results.CompareAndSwap(k, value, result)
		}
		return true
	})
}

// Forget drops the cached results for a workload whose copy the hub no longer manages.
func (s *Syncer) Forget(ref transport.Ref) {
	for _, name := range ref.Binding.AllReferences() {
		s.results.Delete(keyOf(ref, name))
	}
}

func (s *Syncer) lock(ref transport.Ref) *sync.RWMutex {
	lock, _ := s.locks.LoadOrStore(seedNamespaceOf(ref), &sync.RWMutex{})
	return lock.(*sync.RWMutex)
}

// syncOne syncs one reference, unless the cached result is still valid. If fresh is true, only a cached failure is reused.
func (s *Syncer) syncOne(ctx context.Context, ref transport.Ref, name seedbed.Reference, fresh bool) (syncResult, error) {
	version, err := s.cachedVersion(ctx, ref.Key.Namespace, name)
	if err != nil {
		return syncResult{}, err
	}
	value, _ := s.results.Load(keyOf(ref, name))
	last, _ := value.(syncResult)
	if last.version == version && s.clock.Now().Before(last.validUntil) && (!fresh || last.check(ref, name) != nil) {
		return last, nil
	}

	lock := s.lock(ref)
	lock.RLock()
	defer lock.RUnlock()
	s.usage.deleted.Remove(keyOf(ref, name))
	result, err := s.send(ctx, ref, name, version, last)
	if err != nil {
		return syncResult{}, err
	}
	result.validUntil = s.clock.Now().Add(RecheckInterval)
	if result.holding != transport.ReferenceSynced && result.holding != transport.ReferenceAdopted {
		result.validUntil = s.clock.Now().Add(retryInterval)
	}
	s.results.Store(keyOf(ref, name), result)
	return result, nil
}

// send writes the hub's object to the spoke. If the hub no longer has an object to send, send deletes the spoke's object.
func (s *Syncer) send(ctx context.Context, ref transport.Ref, name seedbed.Reference, version string, last syncResult) (result syncResult, err error) {
	result.version = version
	result.holding, err = s.transport.SyncReference(ctx, ref, name, func() (client.Object, error) {
		original, err := s.read(ctx, ref.Key.Namespace, name)
		if original == nil {
			result.version = ""
			return nil, err
		}
		result.version, result.withheld = reference.Version(original), s.withholdReason(original)
		if result.withheld != "" {
			return nil, nil
		}
		return exportOf(original), nil
	})
	if err != nil || result.holding != transport.ReferenceSynced || (result.version != "" && result.withheld == "") {
		return result, err
	}
	// The spoke has an object from the hub that the hub no longer has, or must no longer send.
	result.holding = transport.ReferenceAbsent
	deleted := last.version != "" || result.withheld != "" // A last version means that this process saw the deletion.
	if !deleted {
		var awaited bool
		awaited, err = s.awaitsRestore(ctx, ref, name)
		deleted = err == nil && !awaited
	}
	if deleted {
		err = s.transport.DeleteReference(ctx, ref, name)
	}
	return result, err
}

// check returns a *conditions.Cause if the result means that the workload cannot use the reference.
func (r syncResult) check(ref transport.Ref, name seedbed.Reference) error {
	what, seed := reference.String(name), ref.Binding.Seed
	switch {
	case r.holding == transport.ReferenceForbidden:
		return conditions.Errorf(seedbed.ReasonReferenceRefused,
			"Seed %s has its own %s in this namespace: use another name, or ask the spoke's admin to allow its use with the label %s=true", seed, what, seedbed.AdoptedLabel)
	case r.holding == transport.ReferenceNewer:
		return conditions.Errorf(seedbed.ReasonChangedSinceBackup,
			"%s was changed after the backup, and Seed %s keeps that newer content: apply the content that you want or, to use the restored content, add the annotation %s", what, seed, seedbed.OverwriteCopyAnnotation)
	case r.holding != transport.ReferenceAbsent, name.Optional:
		return nil
	case reference.NeverSent(name):
		return conditions.Errorf(seedbed.ReasonReferenceMissing,
			"Waiting for Seed %s to have %s in this namespace, because the hub does not send it: the spoke's admin can create it, with the label %s=true", seed, what, seedbed.AdoptedLabel)
	case r.withheld != "":
		return conditions.Errorf(seedbed.ReasonReferenceRefused, "%s never leaves the hub, because %s: use a different Secret", what, r.withheld)
	}
	return conditions.Errorf(seedbed.ReasonReferenceMissing, "Waiting for %s to be created in this namespace on the hub", what)
}
