package refsync

import (
	"context"
	"errors"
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
	// memory is how long the last user of an object, or its retraction, is remembered. Forgetting either only costs a search.
	memory = time.Minute
	// remembered bounds the entries of each of the Supplier's caches.
	remembered = 1 << 14
	// listingLife is how long one listing of a namespace's copies on a Seed serves.
	listingLife = 5 * time.Second
)

// user names a workload, or its copy, that refers to an object.
type user struct {
	kind workload.Kind
	key  client.ObjectKey
}

// usage remembers who uses what on the Seeds, so that the cost of a deletion does not grow with the number of workloads.
type usage struct {
	// lastUser maps a key to the user that was last found for it.
	lastUser *utilcache.LRUExpireCache
	// retracted holds the keys that were retracted, and have not been supplied since.
	retracted *utilcache.LRUExpireCache
	// listings maps a site to its *listing.
	listings *utilcache.LRUExpireCache
}

// listing names the copies at one site that may refer to each object. Whoever reads it checks that they still do.
type listing struct {
	mu     sync.Mutex
	copies map[key][]user
}

func newUsage(clk clock.PassiveClock) usage {
	return usage{
		lastUser:  utilcache.NewLRUExpireCacheWithClock(remembered, clk),
		retracted: utilcache.NewLRUExpireCacheWithClock(remembered, clk),
		listings:  utilcache.NewLRUExpireCacheWithClock(remembered, clk),
	}
}

func (l *listing) add(ref transport.Ref, u user, names []seedbed.Reference) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range names {
		l.copies[keyOf(ref, name)] = append(l.copies[keyOf(ref, name)], u)
	}
}

// expectCopy adds a copy that is about to be written to the listing of its site, if there is one.
func (u usage) expectCopy(ref transport.Ref) {
	if known, ok := u.listings.Get(siteOf(ref)); ok {
		known.(*listing).add(ref, user{kind: ref.Kind, key: ref.Key}, ref.Binding.Needed())
	}
}

// copiesUsing names the copies, of all kinds, at the ref's site that may refer to the object.
func (u usage) copiesUsing(ctx context.Context, spokes transport.Transport, ref transport.Ref, name seedbed.Reference) ([]user, error) {
	known, _ := u.listings.Get(siteOf(ref))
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
				held, _ := binding.Of(c.Object())
				listed.add(ref, user{kind: kind, key: client.ObjectKeyFromObject(c.Object())}, held.Needed())
			}
		}
		u.listings.Add(siteOf(ref), listed, listingLife)
	}
	listed.mu.Lock()
	defer listed.mu.Unlock()
	return slices.Clone(listed.copies[keyOf(ref, name)]), nil
}

// ignoreUnserved drops the obstacle that a read of a transport's cache returns for a kind that the spoke does not serve.
func ignoreUnserved(err error) error {
	if obstacle, ok := errors.AsType[*conditions.Cause](err); ok && obstacle.Reason == seedbed.ReasonSpokeRefused {
		return nil
	}
	return err
}
