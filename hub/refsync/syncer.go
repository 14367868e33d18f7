// Package supply keeps on each spoke the ConfigMaps, Secrets and ServiceAccounts that
// its workloads refer to. It goes by their bindings, and never by a spoke's word.
package refsync

import (
	"context"
	"fmt"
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

// The rights of the hub, and of the seedlet for applications, in each namespace of a spoke that the hub uses.
// +kubebuilder:rbac:groups="",resources=configmaps;secrets;serviceaccounts,verbs=get;create;update;patch;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=patch

const (
	// Recheck is how long what a spoke was found to hold is believed. The hub cannot watch it.
	Recheck = 5 * time.Minute
	// retryWait is how long workloads that wait for the same object share one look at it.
	retryWait = 2 * time.Second
)

// Syncer is safe for concurrent use.
type Syncer struct {
	transport transport.Transport
	clock     clock.PassiveClock
	// namespace is the hub's own.
	namespace string
	// versions holds no object's data: see hubCache.
	versions  client.Reader
	informers cache.Cache
	live      client.Reader
	workloads client.Reader

	findings sync.Map // key to finding
	// site to *sync.RWMutex. Release holds it alone, so that it cannot delete what a new user has just found in place.
	locks sync.Map
	usage usage
	// probes maps a key to what was probed, and fingerprints an object's version to its Fingerprint.
	probes, fingerprints *utilcache.LRUExpireCache
}

// site is one namespace on one Seed.
type site struct {
	seed, namespace string
}

func siteOf(ref transport.Ref) site {
	return site{seed: ref.Binding.Seed, namespace: ref.Key.Namespace}
}

// key names one object there.
type key struct {
	site
	kind, name string
}

func keyOf(ref transport.Ref, name seedbed.Reference) key {
	return key{site: siteOf(ref), kind: name.Kind, name: name.Name}
}

// finding is the outcome of the last look at one name on one Seed.
type finding struct {
	holding transport.Holding
	// version is that of the hub's object, and empty if it has none.
	version string
	// withheld says why the hub's object may not leave.
	withheld string
	until    time.Time
}

// New returns a Supplier, and adds its cache to the hub's manager.
func New(mgr manager.Manager, spokes transport.Transport, namespace string, clk clock.PassiveClock) (*Syncer, error) {
	versions, err := hubCache(mgr)
	if err != nil {
		return nil, err
	}
	s := newSupplier(spokes, namespace, clk)
	s.informers, s.versions, s.live, s.workloads = versions, versions, mgr.GetAPIReader(), mgr.GetClient()
	return s, mgr.Add(versions)
}

func newSupplier(spokes transport.Transport, namespace string, clk clock.PassiveClock) *Syncer {
	return &Syncer{
		transport: spokes, clock: clk, namespace: namespace, usage: newUsage(clk),
		probes: utilcache.NewLRUExpireCacheWithClock(remembered, clk), fingerprints: utilcache.NewLRUExpireCacheWithClock(remembered, clk),
	}
}

// Prepare runs before a copy is written, and takes nothing on trust. It does not wait for
// what the copy refers to already, so that a deleted Secret cannot hold up a pause.
func (s *Syncer) Prepare(ctx context.Context, ref transport.Ref, already []seedbed.Reference) (waiting error) {
	s.usage.expectCopy(ref)
	for _, name := range ref.Binding.Needed() {
		found, err := s.look(ctx, ref, name, true)
		if transport.InTransit(err) { // the rest can travel meanwhile
			waiting = err
			continue
		} else if err != nil {
			return err
		}
		if found.holding == transport.Foreign || !reference.Contains(already, name) {
			if err := found.obstacle(ref, name); err != nil {
				return err
			}
		}
	}
	return waiting
}

// Follow passes on what has changed on the hub. At rest it calls nobody.
func (s *Syncer) Follow(ctx context.Context, ref transport.Ref) (first error) {
	for _, name := range ref.Binding.Needed() {
		found, err := s.look(ctx, ref, name, false)
		if err == nil {
			err = found.obstacle(ref, name)
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// Versions is a digest of what the workload was last supplied with, or empty if that is nothing.
func (s *Syncer) Versions(ref transport.Ref) string {
	var versions []string
	for _, name := range ref.Binding.References {
		if value, ok := s.findings.Load(keyOf(ref, name)); ok {
			versions = append(versions, value.(finding).version)
		}
	}
	if len(versions) == 0 {
		return ""
	}
	return digest.Of(versions)
}

// Doubt has everything on a Seed looked at again.
func (s *Syncer) Doubt(seed string) {
	s.findings.Range(func(k, value any) bool {
		if doubted := value.(finding); k.(key).seed == seed {
			doubted.until = time.Time{}
			s.findings.CompareAndSwap(k, value, doubted)
		}
		return true
	})
}

// Forget drops what is known for a workload that the hub lets go of.
func (s *Syncer) Forget(ref transport.Ref) {
	for _, name := range ref.Binding.Held() {
		s.findings.Delete(keyOf(ref, name))
	}
}

func (s *Syncer) lock(ref transport.Ref) *sync.RWMutex {
	lock, _ := s.locks.LoadOrStore(siteOf(ref), &sync.RWMutex{})
	return lock.(*sync.RWMutex)
}

func (s *Syncer) look(ctx context.Context, ref transport.Ref, name seedbed.Reference, fresh bool) (finding, error) {
	version, err := s.cachedVersion(ctx, ref.Key.Namespace, name)
	if err != nil {
		return finding{}, err
	}
	value, _ := s.findings.Load(keyOf(ref, name))
	last, _ := value.(finding)
	if last.version == version && s.clock.Now().Before(last.until) && (!fresh || last.obstacle(ref, name) != nil) {
		return last, nil
	}

	lock := s.lock(ref)
	lock.RLock()
	defer lock.RUnlock()
	s.usage.retracted.Remove(keyOf(ref, name))
	found, err := s.supply(ctx, ref, name, version, last)
	if err != nil {
		return finding{}, err
	}
	found.until = s.clock.Now().Add(Recheck)
	if found.holding != transport.Supplied && found.holding != transport.Lent {
		found.until = s.clock.Now().Add(retryWait)
	}
	s.findings.Store(keyOf(ref, name), found)
	return found, nil
}

func (s *Syncer) supply(ctx context.Context, ref transport.Ref, name seedbed.Reference, version string, last finding) (found finding, err error) {
	found.version = version
	found.holding, err = s.transport.Supply(ctx, ref, name, func() (client.Object, error) {
		original, err := s.read(ctx, ref.Key.Namespace, name)
		if found.version = ""; original == nil {
			return nil, err
		}
		if found.version, found.withheld = reference.Version(original), s.withhold(original); found.withheld != "" {
			return nil, nil
		}
		return exportOf(original), nil
	})
	if err != nil || found.holding != transport.Supplied || (found.version != "" && found.withheld == "") {
		return found, err
	}
	// The spoke has what the hub has not.
	found.holding = transport.Nothing
	deleted := last.version != "" || found.withheld != "" // this process saw it go, or it may no longer leave the hub
	if !deleted {
		var awaited bool
		awaited, err = s.awaitsRestore(ctx, ref, name)
		deleted = err == nil && !awaited
	}
	if deleted {
		err = s.transport.Retract(ctx, ref, name)
	}
	return found, err
}

func (f finding) obstacle(ref transport.Ref, name seedbed.Reference) error {
	what, seed := reference.String(name), ref.Binding.Seed
	switch {
	case f.holding == transport.Foreign:
		return &conditions.Cause{Reason: seedbed.ReasonReferenceRefused, Message: fmt.Sprintf(
			"Seed %s has its own %s in this namespace: use another name, or ask its admin to allow its use with the label %s=true", seed, what, seedbed.AdoptedLabel)}
	case f.holding == transport.Later:
		return &conditions.Cause{Reason: seedbed.ReasonChangedSinceBackup, Message: fmt.Sprintf(
			"%s was changed after the backup, and Seed %s keeps that: apply the content that you want or, for the backup's, give it the annotation %s", what, seed, seedbed.OverwriteCopyAnnotation)}
	case f.holding != transport.Nothing, name.Optional:
		return nil
	case reference.OnlyLent(name):
		return &conditions.Cause{Reason: seedbed.ReasonReferenceMissing, Message: fmt.Sprintf(
			"Waiting for Seed %s to have %s in this namespace, which the hub does not send: its admin can make it, with the label %s=true", seed, what, seedbed.AdoptedLabel)}
	case f.withheld != "":
		return &conditions.Cause{Reason: seedbed.ReasonReferenceRefused, Message: fmt.Sprintf("%s never leaves the hub, since %s: use another", what, f.withheld)}
	}
	return &conditions.Cause{Reason: seedbed.ReasonReferenceMissing, Message: fmt.Sprintf("Waiting for %s to be created in this namespace on the hub", what)}
}
