// Package connection keeps the hub's connections to spokes, and is the
// multicluster-runtime provider of them. Each Seed has a goroutine of its own that
// dials, probes and syncs under deadlines, so no spoke can delay another.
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

// The hub's rights on a spoke, beside those of the transport.
// +kubebuilder:rbac:groups=seedbed.dev,resources=seedlets,resourceNames=default,verbs=get;update
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,resourceNames=seedbed-hub-access,verbs=create,namespace=seedbed-system

// Target is what the hub wants of one connection.
type Target struct {
	// Seed must not be modified once it is here.
	Seed       *seedbed.Seed
	Kubeconfig []byte
	// SecretVersion is the resourceVersion of the kubeconfig's Secret.
	SecretVersion string
	// Unusable, if set, says why there is no kubeconfig.
	Unusable conditions.Cause
}

// Options configures a Provider.
type Options struct {
	FleetID string
	// HubID is the UID of the hub's kube-system namespace.
	HubID string
	Kinds []workload.Kind
	Clock clock.Clock
}

// Provider engages a spoke once its caches are full, and disengages it when it is lost.
type Provider struct {
	// Changed tells of each Seed whose report changes.
	Changed notify.Topic[string]
	// Vouch is called before each renewal of a Seed's leases, and returns the bindings to leave out.
	Vouch func(ctx context.Context, seed string) ([]string, error)
	// Registry knows which Seed holds which cluster.
	Registry *Registry

	options Options
	started chan struct{}
	running sync.WaitGroup

	mu    sync.Mutex
	ctx   context.Context // of Start: links outlive the reconciles that ask for them
	aware multicluster.Aware
	links map[string]*link
}

var (
	_ multicluster.Provider         = &Provider{}
	_ multicluster.ProviderRunnable = &Provider{}
)

// NewProvider returns a Provider with no connections. seeds is the hub's cache.
func NewProvider(seeds client.Reader, options Options) *Provider {
	return &Provider{
		options:  options,
		Registry: &Registry{hubID: options.HubID, seeds: seeds, held: map[string]string{}},
		started:  make(chan struct{}),
		links:    map[string]*link{},
	}
}

// Start is called by the manager, on the leader. It returns once all connections are closed.
func (p *Provider) Start(ctx context.Context, aware multicluster.Aware) error {
	p.mu.Lock()
	p.ctx, p.aware = ctx, aware
	p.mu.Unlock()
	close(p.started)

	<-ctx.Done()
	p.mu.Lock() // no link starts after this
	p.ctx = nil
	p.mu.Unlock()
	p.running.Wait()
	return nil
}

// Ensure starts or updates a Seed's connection, and returns its latest report, or
// nil if it has none yet. It does not wait for the spoke.
func (p *Provider) Ensure(ctx context.Context, target Target) (*seedstatus.Report, error) {
	select {
	case <-p.started:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	name := target.Seed.Name
	if l := p.link(name); l != nil && l.uid != target.Seed.UID {
		p.Remove(name) // a new Seed under an old name
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[name]; l != nil {
		return l.retarget(target), nil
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

// Leave closes a Seed's connection and tells the spoke, if it can be written to, that
// it is free to join another fleet.
func (p *Provider) Leave(ctx context.Context, name string) error {
	l := p.link(name)
	if l == nil {
		return nil
	}
	spoke := l.engaged()
	p.Remove(name) // first, or the link would claim the spoke again
	if spoke == nil || seedstatus.Paused(l.currentTarget().Seed) {
		return nil
	}
	e, err := dial(spoke.endpoint.kubeconfig, &l.failed)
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

// IndexField implements multicluster.Provider. It refuses: copies are only read by name.
func (p *Provider) IndexField(context.Context, client.Object, string, client.IndexerFunc) error {
	return errors.New("spoke caches take no indexes")
}

func (p *Provider) link(name string) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.links[name]
}
