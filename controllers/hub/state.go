package hub

import (
	"context"
	"errors"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// sharedState is the in-memory state that the hub's controllers share. Event handlers on the hub's cache keep it current.
//
// It is also a source.SyncingSource that produces no events. A controller that watches it does not start until the handlers have
// processed the cache's initial lists.
type sharedState struct {
	allocator *state.Allocator
	totals    *state.Totals
	poolCache *pool.Cache
	finder    *recovery.Finder
	synced    []toolscache.InformerSynced
}

func newSharedState(ctx context.Context, mgr manager.Manager, kinds []workload.Kind, spokes transport.Transport, clk clock.PassiveClock) (*sharedState, error) {
	s := &sharedState{
		allocator: state.NewAllocator(spokes.Connected),
		totals:    state.NewTotals(),
		poolCache: pool.NewCache(clk),
		finder:    &recovery.Finder{Hub: mgr.GetClient(), Transport: spokes, Clock: clk},
	}
	spokes.Subscribe(func(e transport.Event) {
		if e.Kind == "" { // The Seed has connected.
			s.allocator.Reconnected(e.Seed)
			s.finder.Changed.Publish(struct{}{})
			go s.inspect(ctx, e.Seed)
		}
	})
	errs := []error{mgr.Add(s.finder)}
	track := func(synced toolscache.InformerSynced, err error) {
		s.synced, errs = append(s.synced, synced), append(errs, err)
	}
	track(notify.OnChange(ctx, mgr.GetCache(), &seedbed.Seed{}, func(seed *seedbed.Seed, gone bool) {
		// The finder goes first. If this Seed reveals a restore, the finder must know before the allocator offers the Seed's
		// capacity to a restored workload.
		s.finder.ObserveSeed(seed, gone)
		s.allocator.ObserveSeed(seed, gone)
	}))
	track(notify.OnChange(ctx, mgr.GetCache(), &seedbed.Tombstone{}, func(tombstone *seedbed.Tombstone, _ bool) {
		s.finder.ForgetOrphan(failover.TombstoneRef(tombstone).Key, tombstone.Name)
	}))
	errs = append(errs, failover.IndexTombstones(ctx, mgr.GetFieldIndexer()))
	track(notify.OnChange(ctx, mgr.GetCache(), &seedbed.FleetQuota{}, s.allocator.ObserveQuota))
	track(notify.OnChange(ctx, mgr.GetCache(), &agents.Sandbox{}, s.poolCache.Observe))
	for _, kind := range kinds {
		errs = append(errs, workload.AddIndex(ctx, mgr.GetFieldIndexer(), kind))
		track(workload.OnChange(ctx, mgr.GetCache(), kind, func(w workload.Workload, gone bool) {
			s.allocator.Observe(kind.Name(), w, gone)
			s.totals.Observe(kind.Name(), w, gone)
		}))
	}
	return s, errors.Join(errs...)
}

// inspect looks for signs of a rollback on a Seed that has just connected. If the inspection fails, dispatch retries it.
func (s *sharedState) inspect(ctx context.Context, seed string) {
	ctx, cancel := context.WithTimeout(ctx, reconciler.Timeout)
	defer cancel()
	if err := s.finder.Inspect(ctx, seed); err != nil && !errors.Is(err, transport.ErrNotConnected) {
		log.FromContext(ctx).Error(err, "Cannot compare the copies on a Seed with the workloads on the hub", "seed", seed)
	}
}

// Start implements source.Source.
func (s *sharedState) Start(context.Context, reconciler.Queue) error { return nil }

// WaitForSync implements source.SyncingSource.
func (s *sharedState) WaitForSync(ctx context.Context) error {
	if toolscache.WaitForCacheSync(ctx.Done(), s.synced...) || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return errors.New("timed out waiting for the hub's workloads to be listed")
}

func (s *sharedState) String() string { return "allocator, totals and pool cache" }
