package demo

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/server/v3/embed"
)

// newEtcd returns the hidden command that devfleet runs as a fleet's etcd. etcd is part of this program so that users need not
// install it, and so that programs which import devfleet do not link it.
func newEtcd() *cobra.Command {
	return &cobra.Command{
		Use:    "etcd DATA_DIR CLIENT_SOCKET PEER_SOCKET",
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, peer := []url.URL{{Scheme: "unix", Path: args[1]}}, []url.URL{{Scheme: "unix", Path: args[2]}}
			config := embed.NewConfig()
			config.Dir = args[0]
			config.ListenClientUrls, config.AdvertiseClientUrls = client, client
			// etcd's peer listener reads only the host of a URL. With an empty host it would bind an abstract socket, which every
			// user of the machine can reach.
			config.ListenPeerUrls, config.AdvertisePeerUrls = []url.URL{{Scheme: "unix", Host: args[2]}}, peer
			config.InitialCluster = config.InitialClusterFromName(config.Name)
			config.EnableGRPCGateway = false
			config.UnsafeNoFsync = true // The data is deleted when the fleet stops.
			config.LogLevel = "error"

			server, err := embed.StartEtcd(config)
			if err != nil {
				return fmt.Errorf("start etcd: %w", err)
			}
			defer server.Close()
			select {
			case err = <-server.Err():
			case <-cmd.Context().Done():
			}
			return err
		},
	}
}
