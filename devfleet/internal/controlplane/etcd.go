package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
)

// Etcd is one etcd server. The clusters of a fleet share it, each under its own key prefix.
type Etcd struct {
	// URL is the address of a Unix socket, such as unix:///tmp/seedbed-etcd-1/client.
	URL string

	process   *process.Process
	socketDir string
}

// StartEtcd runs the etcd that is built into the seedbed program. It requires no authentication,
// so it listens only on Unix sockets, in a directory that only this user can open.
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
