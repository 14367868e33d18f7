// Package connection maintains the hub's connections to the API servers of spokes, and is the multicluster-runtime provider for
// them. Each Seed has its own goroutine (link.go), which connects, probes and fills a cache, all with deadlines, so no spoke can
// delay another. controllers/hub/seed asks for the connections and stores their reports, and internal/transport/direct uses them.
package connection

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// The hub's permissions on a spoke. internal/transport/direct declares the others.
// +kubebuilder:rbac:groups=seedbed.dev,resources=seedlets,resourceNames=default,verbs=get;update
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,resourceNames=seedbed-hub-access,verbs=create,namespace=seedbed-system

// Target is the desired state of one connection.
type Target struct {
	// Seed must not be modified after the Target is passed to Ensure.
	Seed       *seedbed.Seed
	Kubeconfig []byte
	// SecretVersion is the resourceVersion of the kubeconfig's Secret.
	SecretVersion string
	// UnusableCause says why there is no kubeconfig. It is the zero value if there is a kubeconfig.
	UnusableCause conditions.Cause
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

	options Options
	started chan struct{}
	running sync.WaitGroup

	mu sync.Mutex
	// ctx is the context of Start. Links use it because they outlive the reconciles that ask for them.
	ctx   context.Context
	aware multicluster.Aware
	links map[string]*link
}

var (
	_ multicluster.Provider         = &Provider{}
	_ multicluster.ProviderRunnable = &Provider{}
)

// NewProvider returns a Provider with no connections. seeds must read from the hub's cache.
func NewProvider(seeds client.Reader, options Options) *Provider {
	return &Provider{
		options:  options,
		Registry: &Registry{hubID: options.HubID, seeds: seeds, clusters: map[string]string{}},
		started:  make(chan struct{}),
		links:    map[string]*link{},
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
	// Clearing ctx keeps Ensure from starting more links.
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
	if l := p.link(name); l != nil && l.uid != target.Seed.UID {
		// The Seed was deleted, and another was created with the same name.
		p.Remove(name)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[name]; l != nil {
		return l.setTarget(target), nil
	}
	if p.ctx == nil {
		return nil, context.Canceled
	}
	linkCtx, stop := context.WithCancel(log.IntoContext(p.ctx, log.Log.WithName("connection").WithValues("seed", name)))
	l := newLink(p, target, stop)
	p.links[name] = l
	p.running.Go(func() { l.run(linkCtx) })
	return nil, nil
}

// Remove closes a Seed's connection, if it has one.
func (p *Provider) Remove(name string) {
	p.mu.Lock()
	l := p.links[name]
	delete(p.links, name)
	p.mu.Unlock()
	if l != nil {
		l.stop()
		<-l.done
		p.Registry.Release(name)
	}
}

// Leave closes a Seed's connection. If the spoke is connected and the Seed is not paused, Leave also releases the spoke's
// Seedlet, so that the spoke can join another fleet.
func (p *Provider) Leave(ctx context.Context, name string) error {
	l := p.link(name)
	if l == nil {
		return nil
	}
	spoke := l.engaged()
	// The link must stop first, or it would write this fleet's spec to the Seedlet again.
	p.Remove(name)
	if spoke == nil || seedstatus.Paused(l.currentTarget().Seed) {
		return nil
	}
	e, err := newEndpoint(spoke.endpoint.kubeconfig, &l.failedCalls)
	if err != nil {
		return err
	}
	defer e.close()
	return releaseSeedlet(ctx, e, p.options)
}

// Get implements multicluster.Provider. The cluster is a *Spoke.
func (p *Provider) Get(_ context.Context, name multicluster.ClusterName) (cluster.Cluster, error) {
	if l := p.link(name.String()); l != nil {
		if spoke := l.engaged(); spoke != nil {
			return spoke, nil
		}
	}
	return nil, fmt.Errorf("seed %s: %w", name, multicluster.ErrClusterNotFound)
}

// IndexField implements multicluster.Provider. It always fails, because copies are only read by name.
func (p *Provider) IndexField(context.Context, client.Object, string, client.IndexerFunc) error {
	return errors.New("the caches of spokes do not support indexes")
}

func (p *Provider) link(name string) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.links[name]
}
