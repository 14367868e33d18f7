package failover

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Auditor compares the copies on a Seed with the hub's workloads and Tombstones. It reads only caches.
type Auditor struct {
	Hub       client.Reader
	Transport transport.Transport
	Recovery  *recovery.Finder
	Outages   *OutageTracker
}

// eachCopy calls visit for each copy on the Seed, with the hub's workload of the same name, or an empty object if there is none.
// It returns the ids of the Seed's bindings that have a Tombstone. Tombstones are read last, because each is created before its
// binding is replaced: a copy is then always found in one of the two records.
func (a *Auditor) eachCopy(ctx context.Context, seed string, visit func(id string, held, original client.Object)) (tombstoned sets.Set[string], err error) {
	err = recovery.EachCopy(ctx, a.Transport, a.Hub, seed, func(held, original workload.Workload) {
		visit(held.Object().GetLabels()[seedbed.BindingIDLabel], held.Object(), original.Object())
	})
	if err != nil {
		return nil, err
	}
	return TombstonedBindings(ctx, a.Hub, seed)
}

// CountOrphans counts the copies on a Seed that have neither a binding nor a Tombstone on the hub.
func (a *Auditor) CountOrphans(ctx context.Context, seed string) (int64, error) {
	unknown := sets.New[string]()
	tombstoned, err := a.eachCopy(ctx, seed, func(id string, held, original client.Object) {
		if b, _ := binding.Of(original); (b.ID != id || b.Seed != seed) && held.GetDeletionTimestamp() == nil {
			unknown.Insert(id)
		}
	})
	return int64(unknown.Difference(tombstoned).Len()), err
}

// RenewLeases records that a Seed's fencing leases are about to be renewed, and returns the ids of the bindings to leave out.
// Those are the bindings that have been replaced, and the bindings that recovery may still find to have been replaced.
func (a *Auditor) RenewLeases(ctx context.Context, seed string) ([]string, error) {
	denied := sets.New(a.Outages.Renew(seed)...)
	tombstoned, err := a.eachCopy(ctx, seed, func(id string, held, original client.Object) {
		copyBinding, _ := binding.Of(held)
		if !copyBinding.Failover.Fenced() || original.GetUID() == "" {
			return
		}
		b, bound := binding.Of(original)
		// A binding is replaced without a Tombstone if, for example, a restored hub could not list the Seed and
		// placed the workload again.
		replaced := bound && b.ID != id && b.Origin == copyBinding.Origin
		if replaced || a.Recovery.NeedsRecovery(original) || (b.ID == id && b.Next != nil && b.Next.Abandon) {
			denied.Insert(id)
		}
	})
	return sets.List(denied.Union(tombstoned)), err
}
