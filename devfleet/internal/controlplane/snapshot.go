package controlplane

import (
	"context"
	"errors"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// Snapshot is what one cluster had in etcd at one moment, by key.
type Snapshot map[string]string

// Snapshot reads all the cluster's objects, but for those that expire by themselves, such as Events.
func (p *ControlPlane) Snapshot(ctx context.Context) (Snapshot, error) {
	etcd, err := p.dialEtcd()
	if err != nil {
		return nil, err
	}
	snapshot, err := p.read(ctx, etcd)
	return snapshot, errors.Join(err, etcd.Close())
}

// RollBack stops the API server, puts the snapshot's objects back at new revisions as "etcdutl
// snapshot restore --bump-revision" would, and restarts the API server and the controller manager.
func (p *ControlPlane) RollBack(ctx context.Context, snapshot Snapshot) error {
	etcd, err := p.dialEtcd()
	if err != nil {
		return err
	}
	if err := errors.Join(p.Stop(), p.write(ctx, etcd, snapshot), etcd.Close()); err != nil {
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

func (p *ControlPlane) read(ctx context.Context, etcd *clientv3.Client) (Snapshot, error) {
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

func (p *ControlPlane) write(ctx context.Context, etcd *clientv3.Client, snapshot Snapshot) error {
	present, err := p.read(ctx, etcd)
	for key := range present {
		if _, kept := snapshot[key]; !kept && err == nil {
			_, err = etcd.Delete(ctx, key)
		}
	}
	for key, value := range snapshot {
		if present[key] != value && err == nil {
			_, err = etcd.Put(ctx, key, value)
		}
	}
	return err
}
