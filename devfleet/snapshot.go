package devfleet

import (
	"context"
	"errors"
)

// Snapshot takes a snapshot of the cluster's etcd. The function that it returns restores that, as an admin
// would: it stops the control plane and the cluster's hub or seedlet, and starts them again. It needs the Local backend.
func (c *Cluster) Snapshot(ctx context.Context) (rollBack func(context.Context) error, err error) {
	if c.plane == nil {
		return nil, errors.New("only the process that started a local fleet can take a snapshot of etcd")
	}
	snapshot, err := c.plane.Snapshot(ctx)
	return func(ctx context.Context) error {
		if err := c.Kill(ctx); err != nil {
			return err
		}
		if err := c.plane.RollBack(ctx, snapshot); err != nil {
			return err
		}
		return c.Restart(ctx)
	}, err
}
