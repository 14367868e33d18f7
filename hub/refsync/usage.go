package refsync

import (
	"context"
	"slices"
	"sync"
	"time"

	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const (
	// usageTTL is how long the last user of an object, or its deletion, is remembered. Forgetting either only costs a search.
	usageTTL = time.Minute
	// cacheSize is the maximum number of entries in each of the Syncer's LRU caches.
	cacheSize = 1 << 14
	// listingTTL is how long a listing of the copies in one namespace on a Seed is reused.
	listingTTL = 5 * time.Second
)

// user names a workload, or its copy, that refers to an object.
type user struct {
	kind workload.Kind
	key  client.ObjectKey
}

// usage remembers which workloads use which references, so that the cost of a deletion does not grow with the number of workloads.
type usage struct {
	// lastUser maps a key to the user that was last found for it.
	lastUser *utilcache.LRUExpireCache
	// deleted holds the keys of the objects that were deleted on a spoke, and have not been sent again since.
	deleted *utilcache.LRUExpireCache
	// listings maps a seedNamespace to its *listing.
	listings *utilcache.LRUExpireCache
}

// listing names, for each object in one seedNamespace, the copies that may refer to it. A reader must check that they still do.
type listing struct {
	mu     sync.Mutex
	copies map[key][]user
}

func newUsage(clk clock.PassiveClock) usage {
	return usage{
		lastUser: utilcache.NewLRUExpireCacheWithClock(cacheSize, clk),
		deleted:  utilcache.NewLRUExpireCacheWithClock(cacheSize, clk),
		listings: utilcache.NewLRUExpireCacheWithClock(cacheSize, clk),
	}
}

func (l *listing) add(ref transport.Ref, u user, names []seedbed.Reference) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range names {
		l.copies[keyOf(ref, name)] = append(l.copies[keyOf(ref, name)], u)
	}
}

// expectCopy adds a copy that is about to be written to the listing of its seedNamespace, if that listing is cached.
func (u usage) expectCopy(ref transport.Ref) {
	if known, ok := u.listings.Get(seedNamespaceOf(ref)); ok {
		known.(*listing).add(ref, user{kind: ref.Kind, key: ref.Key}, ref.Binding.NeededReferences())
	}
}

// copiesUsing returns the copies of all kinds, in ref's namespace on ref's Seed, that may refer to the object.
func (u usage) copiesUsing(ctx context.Context, spokes transport.Transport, ref transport.Ref, name seedbed.Reference) ([]user, error) {
	known, _ := u.listings.Get(seedNamespaceOf(ref))
	listed, ok := known.(*listing)
	if !ok {
		listed = &listing{copies: map[key][]user{}}
		for _, kind := range workload.Kinds() {
			ref.Kind = kind
			copies, err := spokes.List(ctx, ref)
			if ignoreUnserved(err) != nil {
				return nil, err
			}
			for _, c := range copies {
				copyBinding, _ := binding.Of(c.Object())
				listed.add(ref, user{kind: kind, key: client.ObjectKeyFromObject(c.Object())}, copyBinding.NeededReferences())
			}
		}
		u.listings.Add(seedNamespaceOf(ref), listed, listingTTL)
	}
	listed.mu.Lock()
	defer listed.mu.Unlock()
	return slices.Clone(listed.copies[keyOf(ref, name)]), nil
}

// ignoreUnserved drops the error that a transport returns for a read of a kind that the spoke does not serve.
func ignoreUnserved(err error) error {
	if conditions.FromError(err).Reason == seedbed.ReasonSpokeRefused {
		return nil
	}
	return err
}
