package controlplane

import (
	"context"
	"fmt"
	"net/url"

	"go.etcd.io/etcd/server/v3/embed"
)

// Etcd is one etcd server in this process. A fleet's clusters share it, each under its own prefix.
type Etcd struct {
	URL    string
	server *embed.Etcd
}

// StartEtcd starts etcd on loopback.
func StartEtcd(ctx context.Context, dir, logPath string) (*Etcd, error) {
	loopback := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config := embed.NewConfig()
	config.Dir = dir
	config.ListenClientUrls, config.AdvertiseClientUrls = loopback, loopback
	config.ListenPeerUrls, config.AdvertisePeerUrls = loopback, loopback
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.EnableGRPCGateway = false
	config.UnsafeNoFsync = true // the data is thrown away
	config.LogLevel, config.LogOutputs = "error", []string{logPath}

	server, err := embed.StartEtcd(config)
	if err != nil {
		return nil, fmt.Errorf("start etcd: %w", err)
	}
	select {
	case <-server.Server.ReadyNotify():
		return &Etcd{URL: "http://" + server.Clients[0].Addr().String(), server: server}, nil
	case <-ctx.Done():
		server.Close()
		return nil, fmt.Errorf("start etcd: %w", ctx.Err())
	}
}

// Stop ends the server. It never fails.
func (e *Etcd) Stop() error {
	e.server.Close()
	return nil
}
