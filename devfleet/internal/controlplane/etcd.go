package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
)

// Etcd is one etcd server. The clusters of a fleet share it, each under its own key prefix.
type Etcd struct {
	// URL is the address of a Unix socket, such as unix:///tmp/seedbed-etcd-1/client.
	URL string

	process   *process.Process
	socketDir string
}

// StartEtcd runs the etcd server that is built into the seedbed program. The server does not authenticate clients, so it
// listens only on Unix sockets, in a directory that only the current user can open.
func StartEtcd(ctx context.Context, seedbed, dataDir, logPath string, env []string) (*Etcd, error) {
	// The sockets are not in dataDir, because the path of a socket is limited to about 100 bytes.
	socketDir, err := os.MkdirTemp("", "seedbed-etcd-")
	if err != nil {
		return nil, fmt.Errorf("start etcd: %w", err)
	}
	client := filepath.Join(socketDir, "client")
	etcd := &Etcd{URL: "unix://" + client, process: process.New(seedbed, logPath, env...), socketDir: socketDir}
	listening := func(ctx context.Context) bool {
		connection, err := new(net.Dialer).DialContext(ctx, "unix", client)
		return err == nil && connection.Close() == nil
	}
	if err := etcd.process.Start(ctx, []string{"demo", "etcd", dataDir, client, filepath.Join(socketDir, "peer")}, listening); err != nil {
		return nil, errors.Join(fmt.Errorf("start etcd, which needs a seedbed program of the same version as devfleet: %w", err), etcd.Stop())
	}
	return etcd, nil
}

// Stop kills the server and removes its sockets.
func (e *Etcd) Stop() error {
	return errors.Join(e.process.Kill(), os.RemoveAll(e.socketDir))
}

// Snapshot holds one cluster's etcd keys and their values at one moment.
type Snapshot map[string]string

// Snapshot reads all of the cluster's objects, except those that expire by themselves, such as Events.
func (p *ControlPlane) Snapshot(ctx context.Context) (Snapshot, error) {
	etcd, err := p.dialEtcd()
	if err != nil {
		return nil, err
	}
	snapshot, err := p.readKeys(ctx, etcd)
	return snapshot, errors.Join(err, etcd.Close())
}

// RollBack stops the control plane, restores the snapshot, and starts the control plane again. The restored objects get new
// revisions, as they would with "etcdutl snapshot restore --bump-revision".
func (p *ControlPlane) RollBack(ctx context.Context, snapshot Snapshot) error {
	etcd, err := p.dialEtcd()
	if err != nil {
		return err
	}
	if err := errors.Join(p.Stop(), p.restoreKeys(ctx, etcd, snapshot), etcd.Close()); err != nil {
		return fmt.Errorf("roll etcd back: %w", err)
	}
	for _, start := range p.starts {
		if err := start(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *ControlPlane) dialEtcd() (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: []string{p.options.EtcdURL}, Logger: zap.NewNop()})
}

func (p *ControlPlane) readKeys(ctx context.Context, etcd *clientv3.Client) (Snapshot, error) {
	response, err := etcd.Get(ctx, "/"+p.options.Name+"/", clientv3.WithPrefix())
	if err != nil {
		return nil, err
	}
	snapshot := Snapshot{}
	for _, pair := range response.Kvs {
		if pair.Lease == 0 {
			snapshot[string(pair.Key)] = string(pair.Value)
		}
	}
	return snapshot, nil
}

// restoreKeys makes the cluster's keys equal to the snapshot. It stops at the first error.
func (p *ControlPlane) restoreKeys(ctx context.Context, etcd *clientv3.Client, snapshot Snapshot) error {
	current, err := p.readKeys(ctx, etcd)
	for key := range current {
		if _, kept := snapshot[key]; !kept && err == nil {
			_, err = etcd.Delete(ctx, key)
		}
	}
	for key, value := range snapshot {
		if current[key] != value && err == nil {
			_, err = etcd.Put(ctx, key, value)
		}
	}
	return err
}
