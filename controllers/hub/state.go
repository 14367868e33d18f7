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

// books feeds the ledger, the tally and the pools' stock from the hub's cache. As a controller's
// source it gives no events, but holds the controller back until all are complete.
type books struct {
	ledger *state.Allocator
	tally  *state.Totals
	stock  *pool.Cache
	search *recovery.Finder
	synced []toolscache.InformerSynced
}

func openBooks(ctx context.Context, mgr manager.Manager, kinds []workload.Kind, spokes transport.Transport, clk clock.PassiveClock) (*books, error) {
	b := &books{ledger: state.NewAllocator(spokes.Connected), tally: state.NewTotals(), stock: pool.NewCache(clk), search: &recovery.Finder{Hub: mgr.GetClient(), Transport: spokes, Clock: clk}}
	spokes.Subscribe(func(e transport.Event) {
		if e.Kind == "" {
			b.ledger.Reconnected(e.Seed)
			b.search.Changed.Publish(struct{}{})
			go b.inspect(ctx, e.Seed)
		}
	})
	errs := []error{mgr.Add(b.search)}
	await := func(synced toolscache.InformerSynced, err error) {
		b.synced, errs = append(b.synced, synced), append(errs, err)
	}
	await(notify.OnChange(ctx, mgr.GetCache(), &seedbed.Seed{}, func(seed *seedbed.Seed, gone bool) {
		b.search.ObserveSeed(seed, gone) // first, so that nothing restored is placed on a Seed that has just shown the restore
		b.ledger.ObserveSeed(seed, gone)
	}))
	await(notify.OnChange(ctx, mgr.GetCache(), &seedbed.Tombstone{}, func(stone *seedbed.Tombstone, _ bool) {
		b.search.ForgetOrphan(failover.TombstoneRef(stone).Key, stone.Name)
	}))
	errs = append(errs, failover.IndexTombstones(ctx, mgr.GetFieldIndexer()))
	await(notify.OnChange(ctx, mgr.GetCache(), &seedbed.FleetQuota{}, b.ledger.ObserveQuota))
	await(notify.OnChange(ctx, mgr.GetCache(), &agents.Sandbox{}, b.stock.Observe))
	for _, kind := range kinds {
		errs = append(errs, workload.Index(ctx, mgr.GetFieldIndexer(), kind))
		await(workload.OnChange(ctx, mgr.GetCache(), kind, func(w workload.Workload, gone bool) {
			b.ledger.Observe(kind.Name(), w, gone)
			b.tally.Observe(kind.Name(), w, gone)
		}))
	}
	return b, errors.Join(errs...)
}

// inspect looks for signs of a rollback on a Seed that has just connected. After a failure, dispatch tries again.
func (b *books) inspect(ctx context.Context, seed string) {
	ctx, cancel := context.WithTimeout(ctx, reconciler.Timeout)
	defer cancel()
	if err := b.search.Inspect(ctx, seed); err != nil && !errors.Is(err, transport.ErrNotConnected) {
		log.FromContext(ctx).Error(err, "Cannot compare a Seed's copies with their workloads", "seed", seed)
	}
}

// Start implements source.Source.
func (b *books) Start(context.Context, reconciler.Queue) error { return nil }

// WaitForSync implements source.SyncingSource.
func (b *books) WaitForSync(ctx context.Context) error {
	if toolscache.WaitForCacheSync(ctx.Done(), b.synced...) || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return errors.New("the hub's workloads could not be listed in time")
}

func (b *books) String() string { return "ledger, tally and stock" }
