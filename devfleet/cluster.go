package devfleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet/internal/controlplane"
	"github.com/seedbed-dev/seedbed/devfleet/internal/kind"
	"github.com/seedbed-dev/seedbed/devfleet/internal/simulator"
	"github.com/seedbed-dev/seedbed/internal/faultproxy"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

// These Pod annotations control the simulated kubelet of the [Local] backend.
const (
	// ExitCodeAnnotation makes a running Pod finish. Its value is the exit code, such as "3". The Pod of a Job finishes with
	// exit code 0 even without this annotation.
	ExitCodeAnnotation = simulator.ExitCodeAnnotation
	// WaitingAnnotation keeps a Pod from starting. Its value is the reason that the waiting containers report, such as
	// "ImagePullBackOff".
	WaitingAnnotation = simulator.WaitingAnnotation
	// PortsAnnotation lets a server of your own stand in for a container's. With the value "8080=45001", a connection to the Pod's
	// port 8080 reaches 127.0.0.1:45001. Separate several ports with commas.
	PortsAnnotation = simulator.PortsAnnotation
)

// Cluster is one Kubernetes cluster of a fleet: the hub or a spoke.
//
// Kubeconfig, Config and Client have an admin's permissions, and connect directly to the API server. They keep working during a
// [Cluster.Cut], [Cluster.Refuse] or [Cluster.Delay], which affect only the traffic between the hub and a spoke.
type Cluster struct {
	// Name is [HubName] for the hub. For a spoke, it is the name of the spoke's Seed.
	Name string
	// Kubeconfig is the path of a kubeconfig file for the cluster.
	Kubeconfig string
	// Config is the client configuration for the cluster.
	Config *rest.Config
	// Client reads from the API server, without a cache. Its scheme has the built-in Kubernetes kinds and Seedbed's kinds.
	Client client.WithWatch
	// InternalServer is the URL at which the fleet's other clusters reach this cluster's API server. A spoke's URL leads
	// through the proxy that injects faults. With the [Kind] backend, the URL may not be reachable from your machine.
	InternalServer string
	// HubProxy is the URL of the HTTP proxy through which a spoke's seedlet dials the hub. It injects the same faults.
	HubProxy string

	stateDir   string
	audit      auditLog
	metricsURL string
	// daemonFlags are the flags of a local hub or seedlet that differ between clusters.
	daemonFlags  []string
	isHub        bool
	controlPlane *controlplane.ControlPlane
	daemon       daemon
	proxy        interface{ Set(faultproxy.Fault) error }
	kindCluster  kind.Cluster
	nodeIP       string
	// linkPort is the port on which a local seedlet accepts links.
	linkPort uint16
	// relayAddress is where a local hub serves the edge. edge is nil unless this process runs one for the cluster.
	relayAddress string
	edge         daemon
}

// daemon controls one of Seedbed's processes in a cluster: the hub, the edge or the seedlet.
type daemon interface {
	start(ctx context.Context, extraFlags []string) error
	kill(ctx context.Context) error
}

func (f *Fleet) newCluster(name string) *Cluster {
	return &Cluster{
		Name:       name,
		isHub:      strings.HasPrefix(name, HubName),
		Kubeconfig: kubeconfigPath(f.options.Dir, name),
		stateDir:   filepath.Join(f.options.Dir, stateDir, name),
	}
}

func (c *Cluster) connect(admin *rest.Config) (err error) {
	c.Config = admin
	c.Client, err = client.NewWithWatch(admin, client.Options{Scheme: scheme.Scheme})
	return err
}

func (c *Cluster) connectByKubeconfig() error {
	admin, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return err
	}
	admin.QPS = -1
	return c.connect(admin)
}

// Cut blocks all traffic between the hub and the spoke, as a network partition would. Existing connections stay open and new
// connections are accepted, but no data gets through. Data that is sent in the meantime arrives after [Cluster.Heal].
//
// Cut, Refuse, Delay and Heal each replace the spoke's previous fault. They return an error if the cluster is the hub.
func (c *Cluster) Cut() error { return c.setFault(faultproxy.Fault{Hold: true}) }

// Refuse breaks the hub's existing connections to the spoke, and resets each new connection, until [Cluster.Heal] is called.
func (c *Cluster) Refuse() error { return c.setFault(faultproxy.Fault{Refuse: true}) }

// Delay adds the given latency to each round trip between the hub and the spoke, until [Cluster.Heal] is called.
func (c *Cluster) Delay(roundTrip time.Duration) error {
	return c.setFault(faultproxy.Fault{Delay: roundTrip / 2})
}

// Heal removes the fault that [Cluster.Cut], [Cluster.Refuse] or [Cluster.Delay] has injected.
func (c *Cluster) Heal() error { return c.setFault(faultproxy.Fault{}) }

func (c *Cluster) setFault(fault faultproxy.Fault) error {
	if c.proxy == nil {
		return errors.New("only a spoke can be cut off or healed, not the hub")
	}
	return c.proxy.Set(fault)
}

// Kill sends SIGKILL to every replica of the cluster's Seedbed controller, which is the hub or the seedlet. The controller
// stays down until [Cluster.Restart] is called. The cluster's API server keeps running.
func (c *Cluster) Kill(ctx context.Context) error { return c.daemon.kill(ctx) }

// Restart kills the cluster's hub or seedlet if it is running, starts it again, and waits until it is ready. The given
// command-line flags are added to the usual flags, and apply until the next Restart.
func (c *Cluster) Restart(ctx context.Context, flags ...string) error {
	return restart(ctx, c.daemon, flags)
}

func restart(ctx context.Context, d daemon, flags []string) error {
	if err := d.kill(ctx); err != nil {
		return err
	}
	return d.start(ctx, flags)
}

// RestartAPIServer kills the cluster's API server with SIGKILL, starts it again, and waits until it is ready. It requires the
// [Local] backend.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	if c.controlPlane == nil {
		return errors.New("only the process that started a local fleet can restart an API server")
	}
	return c.controlPlane.RestartAPIServer(ctx)
}

// Snapshot takes a snapshot of the cluster's data in etcd, and returns a function that rolls the cluster back to that snapshot.
// The function does what an admin would do: it stops the control plane and the cluster's hub or seedlet, restores the data, and
// starts them again.
//
// Snapshot requires the [Local] backend.
func (c *Cluster) Snapshot(ctx context.Context) (rollBack func(context.Context) error, err error) {
	if c.controlPlane == nil {
		return nil, errors.New("only the process that started a local fleet can take a snapshot of etcd")
	}
	snapshot, err := c.controlPlane.Snapshot(ctx)
	return func(ctx context.Context) error {
		if err := c.Kill(ctx); err != nil {
			return err
		}
		if err := c.controlPlane.RollBack(ctx, snapshot); err != nil {
			return err
		}
		if err := c.Restart(ctx); err != nil || c.edge == nil {
			return err
		}
		return restart(ctx, c.edge, nil)
	}, err
}

// Metrics returns the metrics of the cluster's hub or seedlet, in the Prometheus text format. If there are several replicas, it
// reads those of the leader.
func (c *Cluster) Metrics(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	config, address := &rest.Config{}, c.metricsURL
	if address == "" { // On kind, the leader's Pod is reached through the API server's proxy.
		lease := &coordinationv1.Lease{}
		if err := c.Client.Get(ctx, client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: c.chartName()}, lease); err != nil {
			return "", err
		}
		config = c.Config
		address = fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s:8080/proxy/metrics", config.Host, lease.Namespace, ptr.Deref(lease.Spec.HolderIdentity, ""))
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return "", err
	}
	target, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	body, err := rest.NewRequestWithClient(target, "", rest.ClientContentConfig{}, httpClient).Verb(http.MethodGet).DoRaw(ctx)
	return string(body), err
}
