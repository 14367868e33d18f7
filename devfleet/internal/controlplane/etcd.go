package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
)

// Etcd is one etcd server in this process. A fleet's clusters share it, each under its own prefix.
type Etcd struct {
	// URL is that of a Unix socket, such as unix:///tmp/seedbed-etcd-1/client.
	URL string

	server    *embed.Etcd
	socketDir string
}

// StartEtcd starts etcd with no login, on Unix sockets in a folder that only this user can open.
func StartEtcd(ctx context.Context, dir, logPath string) (*Etcd, error) {
	// The sockets are not in dir, because the path of a socket may have only about 100 bytes.
	socketDir, err := os.MkdirTemp("", "seedbed-etcd-")
	if err != nil {
		return nil, fmt.Errorf("start etcd: %w", err)
	}
	client := []url.URL{{Scheme: "unix", Path: filepath.Join(socketDir, "client")}}
	peer := []url.URL{{Scheme: "unix", Path: filepath.Join(socketDir, "peer")}}
	config := embed.NewConfig()
	config.Dir = dir
	config.ListenClientUrls, config.AdvertiseClientUrls = client, client
	config.ListenPeerUrls, config.AdvertisePeerUrls = peer, peer
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.EnableGRPCGateway = false
	config.UnsafeNoFsync = true // the data is thrown away
	config.LogLevel, config.LogOutputs = "error", []string{logPath}

	server, err := embed.StartEtcd(config)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start etcd: %w", err), os.RemoveAll(socketDir))
	}
	etcd := &Etcd{URL: client[0].String(), server: server, socketDir: socketDir}
	select {
	case <-server.Server.ReadyNotify():
		return etcd, nil
	case <-ctx.Done():
		return nil, errors.Join(fmt.Errorf("start etcd: %w", ctx.Err()), etcd.Stop())
	}
}

// Stop ends the server, and removes its sockets.
func (e *Etcd) Stop() error {
	e.server.Close()
	return os.RemoveAll(e.socketDir)
}
