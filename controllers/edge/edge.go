// Package edge declares the edge's flags, and sets up its process. The edge itself is in hub/edge.
package edge

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge"
	"github.com/seedbed-dev/seedbed/hub/metrics"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// Options holds the edge's flags.
type Options struct {
	daemon.Options
	Edge                    edge.Options
	Address                 string
	TLSAddress              string
	TLSCertFile, TLSKeyFile string
}

// AddFlags declares the edge's flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.AddProcessFlags(flags)
	flags.StringVar(&o.Address, "bind-address", ":8000", "address on which to serve plain HTTP")
	flags.StringVar(&o.TLSAddress, "tls-bind-address", ":8443", "address on which to serve HTTPS, if --tls-cert-file is set")
	flags.StringVar(&o.TLSCertFile, "tls-cert-file", "", "file with a certificate for the names below --domain. It is read again when it changes")
	flags.StringVar(&o.TLSKeyFile, "tls-key-file", "", "file with the private key for --tls-cert-file")
	flags.StringVar(&o.Edge.Domain, "domain", "", "name below which each port of each sandbox has a host name, with an optional port (default: derived from the host that a caller uses)")
	flags.IntVar(&o.Edge.KeyRate, "key-rate", 100, "number of calls to the control API that one API key may make in a second, at this replica")
	flags.StringVar(&o.Edge.Relays.Port, "relay-port", "8443", "port on which the hub's Pods are relays")
	flags.StringSliceVar(&o.Edge.Relays.Addresses, "relays", nil, "host and port of each hub's --relay-bind-address, if the hub runs outside the cluster (default: the hub's Pods)")
}

// Run runs the edge against the hub's cluster until ctx is cancelled.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if options.Edge.KeyRate < 1 {
		return errors.New("--key-rate must be at least 1")
	}
	if (options.TLSCertFile == "") != (options.TLSKeyFile == "") {
		return errors.New("--tls-cert-file and --tls-key-file need each other")
	}
	cacheConfig, err := cacheOptions(options.Namespace)
	if err != nil {
		return err
	}
	options.StopTimeout = edge.StopTimeout
	mgr, err := options.NewManager(config, seedbed.EdgeName, cacheConfig)
	if err != nil {
		return err
	}
	collector := metrics.NewEdge()
	options.Edge.Relays.Pods, options.Edge.ObserveCall = mgr.GetCache(), collector.ObserveCall
	server, err := edge.New(ctx, mgr, options.Edge, clock.RealClock{})
	if err != nil {
		return err
	}
	collector.OpenRequests = server.OpenRequests
	if err := errors.Join(
		ctrlmetrics.Registry.Register(collector), mgr.AddReadyzCheck("edge", func(*http.Request) error { return server.Ready() }),
		mgr.Add(&edge.Listener{Edge: server, Address: options.Address}), addTLS(mgr, server, options),
	); err != nil {
		return err
	}
	log.Log.Info("Starting the edge", "version", version.Current, "domain", options.Edge.Domain)
	return mgr.Start(ctx)
}

// cacheOptions limits the cache to the Sandboxes that the edge serves, so that the rest of the fleet's activity costs it nothing.
func cacheOptions(namespace string) (cache.Options, error) {
	served, err := labels.Parse(seedbed.IDPrefixLabel)
	ownNamespace := map[string]cache.Config{namespace: {}}
	return cache.Options{ByObject: map[client.Object]cache.ByObject{
		&agents.Sandbox{}: {Label: served},
		&corev1.Secret{}:  {Namespaces: ownNamespace, Field: fields.OneTermEqualSelector("metadata.name", seedbed.EdgeName)},
		&corev1.Pod{}:     {Namespaces: ownNamespace, Label: labels.SelectorFromSet(labels.Set(install.Hub.Labels()))},
	}}, err
}

func addTLS(mgr manager.Manager, server *edge.Edge, options Options) error {
	if options.TLSCertFile == "" {
		return nil
	}
	certificate, err := certwatcher.New(options.TLSCertFile, options.TLSKeyFile)
	if err != nil {
		return fmt.Errorf("read the certificate: %w", err)
	}
	return errors.Join(mgr.Add(certificate), mgr.Add(&edge.Listener{Edge: server, Address: options.TLSAddress, GetCertificate: certificate.GetCertificate}))
}
