package devfleet

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/devfleet/internal/controlplane"
	"github.com/seedbed-dev/seedbed/devfleet/internal/kind"
	"github.com/seedbed-dev/seedbed/devfleet/internal/simulator"
	"github.com/seedbed-dev/seedbed/internal/faultproxy"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

// Pod annotations that steer the Local backend's simulated kubelet.
const (
	// ExitCodeAnnotation makes the Pod end, with that exit code. A Job's ends with 0 by default.
	ExitCodeAnnotation = simulator.ExitCodeAnnotation
	// WaitingAnnotation keeps the Pod from starting, for that reason, such as ImagePullBackOff.
	WaitingAnnotation = simulator.WaitingAnnotation
)

// Cluster is the hub or one spoke. Its Kubeconfig, Config and Client are an admin's,
// and go straight to the API server: faults lie only between the hub and a spoke.
type Cluster struct {
	// Name is "hub", or the name of the spoke's Seed.
	Name string
	// Kubeconfig is the path of a kubeconfig file.
	Kubeconfig string
	Config     *rest.Config
	// Client is uncached, and knows Kubernetes' kinds and Seedbed's.
	Client client.WithWatch
	// InternalServer is the URL by which the fleet's other clusters reach this one. A
	// spoke's leads through its faults. On kind, this machine may have no route to it.
	InternalServer string

	stateDir   string
	audit      auditLog
	metricsURL string
	flags      []string
	isHub      bool
	plane      *controlplane.ControlPlane
	seedbed    program
	proxy      interface{ Set(faultproxy.Fault) error }
	node       kind.Cluster
}

// program is a cluster's Seedbed process: the hub or the seedlet.
type program interface {
	start(ctx context.Context, args []string) error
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

// Cut makes the spoke a black hole to the hub: connections stay open and new ones
// are accepted, but nothing gets through. What was sent arrives after Heal.
func (c *Cluster) Cut() error { return c.setFault(faultproxy.Fault{Hold: true}) }

// Refuse breaks the hub's connections to the spoke, and resets each new one.
func (c *Cluster) Refuse() error { return c.setFault(faultproxy.Fault{Refuse: true}) }

// Delay adds that much to each round trip between the hub and the spoke.
func (c *Cluster) Delay(roundTrip time.Duration) error {
	return c.setFault(faultproxy.Fault{Delay: roundTrip / 2})
}

// Heal ends a Cut, Refuse or Delay.
func (c *Cluster) Heal() error { return c.setFault(faultproxy.Fault{}) }

func (c *Cluster) setFault(fault faultproxy.Fault) error {
	if c.proxy == nil {
		return errors.New("only a spoke can be cut off or healed, not the hub")
	}
	return c.proxy.Set(fault)
}

// Kill ends the cluster's hub or seedlet, every replica, with SIGKILL, and keeps it down until Restart.
func (c *Cluster) Kill(ctx context.Context) error { return c.seedbed.kill(ctx) }

// Restart kills that process, if it runs, and starts a new one with these flags
// added to its usual ones. It returns once the process is ready.
func (c *Cluster) Restart(ctx context.Context, flags ...string) error {
	if err := c.seedbed.kill(ctx); err != nil {
		return err
	}
	return c.seedbed.start(ctx, flags)
}
