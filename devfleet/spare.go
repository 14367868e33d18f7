package devfleet

import (
	"context"
	"errors"
	"fmt"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// StartSpareHub starts another, empty hub of the same fleet id, to restore a backup to. It needs the Local backend.
// It runs until stop is called, or the fleet stops.
func (f *Fleet) StartSpareHub(ctx context.Context) (spare *Cluster, stop func() error, err error) {
	if f.etcdURL == "" {
		return nil, nil, errors.New("only the process that started a local fleet can start a spare hub")
	}
	fleet, own := &seedbed.Fleet{}, &Fleet{options: f.options, programs: f.programs, etcdURL: f.etcdURL}
	f.onStop(own.Stop)
	own.hub = own.newCluster(fmt.Sprintf("%s-%d", HubName, f.spares.Add(1)+1))
	for _, step := range []func() error{
		func() error { return f.hub.Client.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet) },
		func() error { return os.MkdirAll(own.hub.stateDir, 0o700) },
		func() error { return own.startLocalCluster(ctx, own.hub) },
		func() error {
			own.hub.flags = []string{"--fleet-id=" + fleet.Spec.ID}
			return own.installLocalHub(ctx, own.hub)
		},
	} {
		if err := step(); err != nil {
			return nil, nil, errors.Join(err, own.Stop())
		}
	}
	return own.hub, own.Stop, nil
}

// StartSpareSpoke starts a cluster with nodes and nothing of Seedbed's. Once something has installed the
// seedlet's chart there, Restart runs the seedlet. It needs the Local backend, and runs until the fleet stops.
func (f *Fleet) StartSpareSpoke(ctx context.Context, name string) (*Cluster, error) {
	if f.etcdURL == "" {
		return nil, errors.New("only the process that started a local fleet can start a spare spoke")
	}
	spare := f.newCluster(name)
	if err := os.Mkdir(spare.stateDir, 0o700); err != nil {
		return nil, err
	}
	if err := f.startLocalCluster(ctx, spare); err != nil {
		return nil, err
	}
	return spare, f.prepareProgram(ctx, spare)
}

// RestartAPIServer kills the cluster's API server with SIGKILL, and returns once a new one is ready. It needs the Local backend.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	if c.plane == nil {
		return errors.New("only the process that started a local fleet can restart an API server")
	}
	return c.plane.RestartAPIServer(ctx)
}
