package hub

import (
	"context"
	"errors"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/seedbed-dev/seedbed/internal/ledger"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/tally"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// books feeds the ledger and the tally from the hub's cache. As a controller's
// source it gives no events, but holds the controller back until both are complete.
type books struct {
	ledger *ledger.Ledger
	tally  *tally.Tally
	synced []toolscache.InformerSynced
}

func openBooks(ctx context.Context, mgr manager.Manager, kinds []workload.Kind) (*books, error) {
	b := &books{ledger: ledger.New(), tally: tally.New()}
	for _, kind := range kinds {
		if err := workload.Index(ctx, mgr.GetFieldIndexer(), kind); err != nil {
			return nil, err
		}
		synced, err := workload.OnChange(ctx, mgr.GetCache(), kind, func(w workload.Workload, gone bool) {
			b.ledger.Observe(w, gone)
			b.tally.Observe(kind.Name(), w, gone)
		})
		if err != nil {
			return nil, err
		}
		b.synced = append(b.synced, synced)
	}
	return b, nil
}

// Start implements source.Source.
func (b *books) Start(context.Context, reconciling.Queue) error { return nil }

// WaitForSync implements source.SyncingSource.
func (b *books) WaitForSync(ctx context.Context) error {
	if toolscache.WaitForCacheSync(ctx.Done(), b.synced...) || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return errors.New("the hub's workloads could not be listed in time")
}

func (b *books) String() string { return "ledger and tally" }
