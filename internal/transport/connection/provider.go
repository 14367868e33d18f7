// Package connection maintains the hub's connections to the API servers of spokes, and is the multicluster-runtime provider for
// them. Each Seed has its own goroutine (monitor.go), which connects, probes and fills a cache, all with deadlines, so no spoke can
// delay another. controllers/hub/seed asks for the connections and stores their reports, and internal/transport/direct uses them.
package connection

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// The hub's permissions on a spoke. internal/transport/direct declares the others.
// +kubebuilder:rbac:groups=seedbed.dev,resources=seedlets,resourceNames=default,verbs=get;update
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,resourceNames=seedbed-hub-access,verbs=create,namespace=seedbed-system
// Besides, a relay opens a direct Seed's link as a port-forward to the seedlet's Pod, and the hub gives the seedlet its link credential.
// +kubebuilder:rbac:groups="",resources=pods/portforward,verbs=create,namespace=seedbed-system
// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=seedbed-link,verbs=get;update,namespace=seedbed-system

// Target is the desired state of one connection.
type Target struct {
	// Seed must not be modified after the Target is passed to Ensure.
	Seed       *seedbed.Seed
	Kubeconfig []byte
	// SecretVersion is the resourceVersion of the kubeconfig's Secret.
	SecretVersion string
	// Blocked says why the hub must not or cannot connect, as when there is no kubeconfig. It is the zero value if it may.
	Blocked Blocked
	// NoLinkCause is reported if a tunnelled Seed has no link.
	NoLinkCause conditions.Cause
}

// Blocked is a False condition of a Seed, with its cause.
type Blocked struct {
	Condition seedbed.SeedConditionType
	Cause     conditions.Cause
}

// Links gives access to the links of all Seeds. hub/relay implements it.
type Links interface {
	// DialAPIServer connects to a tunnelled Seed's API server. Its error wraps link.ErrNoLink if the Seed has no link.
	DialAPIServer(ctx context.Context, seed *seedbed.Seed, kind link.Kind) (net.Conn, error)
	// Check tries a Seed's data link, and returns the cause of the condition Linked.
	Check(ctx context.Context, seed *seedbed.Seed) conditions.Cause
}

// Options configures a Provider.
type Options struct {
	FleetID string
	// HubID is the UID of the hub's kube-system namespace.
	HubID string
	Kinds []workload.Kind
	Clock clock.Clock
}

// Provider engages a spoke once the spoke's cache has synced, and disengages the spoke when the connection is lost.
type Provider struct {
	// Changed publishes the name of each Seed whose report changes.
	Changed notify.Topic[string]
	// DeniedBindings is called before each renewal of a Seed's fencing leases. It returns the ids of the bindings whose leases must not be
	// renewed.
	DeniedBindings func(ctx context.Context, seed string) ([]string, error)
	// Registry records which Seed is connected to which cluster.
	Registry *Registry
	Links    Links

	options Options
	started chan struct{}
	running sync.WaitGroup

	mu sync.Mutex
	// ctx is the context of Start. Monitors use it because they outlive the reconciles that ask for them.
	ctx      context.Context
	aware    multicluster.Aware
	monitors map[string]*monitor
}

var (
	_ multicluster.Provider         = &Provider{}
	_ multicluster.ProviderRunnable = &Provider{}
)

// NewProvider returns a Provider with no connections. seeds must read from the hub's cache.
func NewProvider(seeds client.Reader, links Links, options Options) *Provider {
	return &Provider{
		options:  options,
		Links:    links,
		Registry: &Registry{hubID: options.HubID, seeds: seeds, clusters: map[string]string{}},
		started:  make(chan struct{}),
		monitors: map[string]*monitor{},
	}
}

// Start is called by the manager when this process becomes the leader. It returns once ctx has ended and all connections are
// closed.
func (p *Provider) Start(ctx context.Context, aware multicluster.Aware) error {
	p.mu.Lock()
	p.ctx, p.aware = ctx, aware
	p.mu.Unlock()
	close(p.started)

	<-ctx.Done()
	// Clearing ctx keeps Ensure from starting more monitors.
	p.mu.Lock()
	p.ctx = nil
	p.mu.Unlock()
	p.running.Wait()
	return nil
}

// Ensure starts or updates a Seed's connection, and returns the connection's latest report, or nil if there is no report yet. It
// does not wait for the spoke.
func (p *Provider) Ensure(ctx context.Context, target Target) (*seedstatus.Report, error) {
	select {
	case <-p.started:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	name := target.Seed.Name
	if m := p.monitor(name); m != nil && m.uid != target.Seed.UID {
		// The Seed was deleted, and another was created with the same name.
		p.Remove(name)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if m := p.monitors[name]; m != nil {
		return m.setTarget(target), nil
	}
	if p.ctx == nil {
		return nil, context.Canceled
	}
	monitorCtx, stop := context.WithCancel(log.IntoContext(p.ctx, log.Log.WithName("connection").WithValues("seed", name)))
	m := newMonitor(p, target, stop)
	p.monitors[name] = m
	p.running.Go(func() { m.run(monitorCtx) })
	return nil, nil
}

// Remove closes a Seed's connection, if it has one.
func (p *Provider) Remove(name string) {
	p.mu.Lock()
	m := p.monitors[name]
	delete(p.monitors, name)
	p.mu.Unlock()
	if m != nil {
		m.stop()
		<-m.done
		p.Registry.Release(name)
	}
}

// Leave closes a Seed's connection. If the spoke is connected and the Seed is not paused, Leave also releases the spoke's
// Seedlet, so that the spoke can join another fleet.
func (p *Provider) Leave(ctx context.Context, name string) error {
	m := p.monitor(name)
	if m == nil {
		return nil
	}
	spoke := m.engaged()
	// The monitor must stop first, or it would write this fleet's spec to the Seedlet again.
	p.Remove(name)
	if spoke == nil || seedstatus.Paused(m.currentTarget().Seed) {
		return nil
	}
	e, err := newEndpoint(spoke.endpoint.kubeconfig, p.tunnelTo(m.currentTarget().Seed), &m.failedCalls)
	if err != nil {
		return err
	}
	defer e.close()
	return releaseSeedlet(ctx, e, p.options)
}

// Get implements multicluster.Provider. The cluster is a *Spoke.
func (p *Provider) Get(_ context.Context, name multicluster.ClusterName) (cluster.Cluster, error) {
	if m := p.monitor(name.String()); m != nil {
		if spoke := m.engaged(); spoke != nil {
			return spoke, nil
		}
	}
	return nil, fmt.Errorf("seed %s: %w", name, multicluster.ErrClusterNotFound)
}

// IndexField implements multicluster.Provider. It always fails, because copies are only read by name.
func (p *Provider) IndexField(context.Context, client.Object, string, client.IndexerFunc) error {
	return errors.New("the caches of spokes do not support indexes")
}

// tunnelTo returns the Tunnel for the controllers' calls to a Seed, or nil if the Seed is direct.
func (p *Provider) tunnelTo(seed *seedbed.Seed) Tunnel {
	if !seed.Spec.Connection.Tunnelled() {
		return nil
	}
	return func(ctx context.Context) (net.Conn, error) { return p.Links.DialAPIServer(ctx, seed, link.Control) }
}

func (p *Provider) monitor(name string) *monitor {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.monitors[name]
}
