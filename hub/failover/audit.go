// Package census compares the copies on a Seed with the hub's records.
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

// Auditor reads only caches.
type Auditor struct {
	Hub       client.Reader
	Transport transport.Transport
	Recovery  *recovery.Finder
	Outages   *OutageTracker
}

// each visits the copies that have no Tombstone, with the hub's workload of their name or else an empty one.
// It returns the ids of those that have. They are read last, as each is made before its binding goes.
func (c *Auditor) each(ctx context.Context, seed string, visit func(id string, held, original client.Object)) (buried sets.Set[string], err error) {
	err = recovery.EachCopy(ctx, c.Transport, c.Hub, seed, func(held, original workload.Workload) {
		visit(held.Object().GetLabels()[seedbed.BindingIDLabel], held.Object(), original.Object())
	})
	if err != nil {
		return nil, err
	}
	return On(ctx, c.Hub, seed)
}

// Orphans counts the copies that the hub has no record of.
func (c *Auditor) Orphans(ctx context.Context, seed string) (int64, error) {
	unknown := sets.New[string]()
	buried, err := c.each(ctx, seed, func(id string, held, original client.Object) {
		if b, _ := binding.Of(original); (b.ID != id || b.Seed != seed) && held.GetDeletionTimestamp() == nil {
			unknown.Insert(id)
		}
	})
	return int64(unknown.Difference(buried).Len()), err
}

// Vouch notes that a Seed's leases are about to be renewed, and returns the bindings whose own must not be:
// those that are superseded, and those that a restore may yet find to be.
func (c *Auditor) Vouch(ctx context.Context, seed string) ([]string, error) {
	denied := sets.New(c.Outages.Renew(seed)...)
	buried, err := c.each(ctx, seed, func(id string, held, original client.Object) {
		claimed, _ := binding.Of(held)
		if !claimed.Failover.Fenced() || original.GetUID() == "" {
			return
		}
		b, bound := binding.Of(original)
		succeeded := bound && b.ID != id && b.Origin == claimed.Origin // as when it was placed anew past a Seed that a restore could not list
		if succeeded || c.Recovery.Due(original) || (b.ID == id && b.Next != nil && b.Next.Abandon) {
			denied.Insert(id)
		}
	})
	return sets.List(denied.Union(buried)), err
}
