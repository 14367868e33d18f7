package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/controllers/hub/edgesecret"
	"github.com/seedbed-dev/seedbed/controllers/hub/gatewaycert"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/gateway"
	"github.com/seedbed-dev/seedbed/hub/metrics"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/hub/wake"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// disabled is the value of a flag for a bind address that turns its server off.
const disabled = "0"

// RelayOptions holds the flags for the relay.
type RelayOptions struct {
	BindAddress, OwnAddress string
	Peers                   []string
}

func (o *RelayOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.BindAddress, "relay-bind-address", disabled, `address on which to serve the hub's other replicas and --link-address, or "0" to disable it`)
	flags.StringVar(&o.OwnAddress, "link-address", "", "URL that leads to --relay-bind-address, at which seedlets and port-forwards reach the hub without passing an API server")
	flags.StringSliceVar(&o.Peers, "relay-peers", nil, "host and port of the other replicas' --relay-bind-address, if the hub runs outside the cluster (default: the hub's Pods)")
}

func (o *RelayOptions) validate() error {
	if o.BindAddress == disabled && (o.OwnAddress != "" || len(o.Peers) > 0) {
		return errors.New("--link-address and --relay-peers need --relay-bind-address")
	}
	if err := link.CheckServer(o.OwnAddress); o.OwnAddress != "" && err != nil {
		return fmt.Errorf("--link-address %w", err)
	}
	return nil
}

// addDataPath adds what carries users' bytes, and so runs in every replica: the relay and the gateway.
func addDataPath(mgr manager.Manager, options Options, identity connection.Options) (*relay.Relay, *gateway.Gateway, error) {
	relayOptions := relay.Options{Namespace: options.Namespace, PodName: options.LeaderID, OwnAddress: options.Relay.OwnAddress, Peers: options.Relay.Peers}
	if options.Relay.BindAddress != disabled {
		relayOptions.BindAddress = options.Relay.BindAddress
	}
	links := relay.New(relayOptions, mgr.GetClient(), mgr.GetEventRecorder("seedbed.dev/relay"), identity.Clock)
	wakes := metrics.NewWakeTimer()
	server := &gateway.Gateway{
		Address: options.GatewayAddress, Namespace: options.Namespace, FleetID: identity.FleetID, Config: mgr.GetConfig(),
		Hub: mgr.GetClient(), Live: mgr.GetAPIReader(), Relay: links, Clock: identity.Clock,
		Waker: &wake.Waker{
			Hub: mgr.GetClient(), Observe: wakes.ObserveWake, Clock: identity.Clock,
			Open: func(ctx context.Context, seed *seedbed.Seed, target link.Target) (*link.Stream, error) {
				return links.Open(ctx, seed, link.Data, target)
			},
		},
	}
	errs := []error{mgr.Add(links), ctrlmetrics.Registry.Register(wakes), ctrlmetrics.Registry.Register(metrics.Relay(links.Stats)), (&edgesecret.Reconciler{Namespace: options.Namespace, Relay: links}).SetupWithManager(mgr)}
	if options.Relay.BindAddress != disabled {
		errs = append(errs, mgr.Add(&relay.Server{Relay: links, Others: server.OwnAddressHandler(), Edge: server.EdgeHandler()}))
	}
	if options.GatewayAddress != disabled {
		errs = append(errs, mgr.Add(server), (&gatewaycert.Reconciler{Namespace: options.Namespace, Clock: identity.Clock}).SetupWithManager(mgr))
	}
	return links, server, errors.Join(errs...)
}

// selfCheckInterval is how often the leader of a fleet with tunnelled Seeds checks that seedlets could dial the relays.
const selfCheckInterval = 2 * time.Second

// relayCheckRunnable returns a runnable that holds failover from tunnelled Seeds while the relays do not work.
func relayCheckRunnable(links *relay.Relay, outages *failover.OutageTracker, config *rest.Config, options Options) manager.RunnableFunc {
	if options.GatewayAddress == disabled {
		config = nil
	}
	return func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if outages.SeedCounts().Tunnelled > 0 {
				outages.ObserveRelays(links.SelfCheck(ctx, config))
			}
		}, selfCheckInterval)
		return nil
	}
}
