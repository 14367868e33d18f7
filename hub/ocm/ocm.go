// Package ocm is the transport that goes through Open Cluster Management's ManifestWorks.
//
// A work agent adopts what it finds, makes again what the spoke has deleted, and deletes what a
// lost work held. So no work holds a copy itself. Each holds a Parcel, which the seedlet carries
// out by the rules of the direct transport.
package ocm

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// The hub's rights with OCM switched on.
// +kubebuilder:rbac:groups=work.open-cluster-management.io,resources=manifestworks,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=cluster.open-cluster-management.io,resources=managedclusters;placements;placementdecisions,verbs=get;list;watch
// +kubebuilder:rbac:groups=seedbed.dev,resources=seeds,verbs=create

// Options configures a Transport.
type Options struct {
	connection.Options
	// Values are those of the seedlet's chart.
	Values install.Values
	// Patience is how long a seedlet's heartbeat may stand still.
	Patience time.Duration
	// Registry is shared with the direct transport, so that no cluster is two Seeds.
	Registry *connection.Registry
}

// Transport implements transport.Transport. It calls only the hub's own API server.
type Transport struct {
	// Changed tells of each Seed whose report may have changed.
	Changed notify.Topic[string]

	options Options
	// client reads the cache, whose works have no content: see CacheOptions.
	client  client.Client
	live    client.Reader
	seedlet workv1.ManifestWorkSpec
	events  notify.Topic[transport.Event]

	mu    sync.Mutex
	links map[string]*link
	// waiters holds, by work, the workloads that wait for the answer about something that they refer to.
	waiters map[client.ObjectKey]sets.Set[transport.Event]
}

var _ transport.Transport = &Transport{}

// New returns a Transport with no Seeds.
func New(ctx context.Context, mgr manager.Manager, options Options) (*Transport, error) {
	t := &Transport{
		options: options, client: mgr.GetClient(), live: mgr.GetAPIReader(),
		links: map[string]*link{}, waiters: map[client.ObjectKey]sets.Set[transport.Event]{},
	}
	var err error
	if t.seedlet, err = installation(ctx, options.Values, options.FleetID); err != nil {
		return nil, err
	}
	_, worksErr := notify.OnChange(ctx, mgr.GetCache(), &workv1.ManifestWork{}, t.workChanged)
	_, clustersErr := notify.OnChange(ctx, mgr.GetCache(), &clusterv1.ManagedCluster{}, func(cluster *clusterv1.ManagedCluster, _ bool) {
		for seed := range t.linksTo(cluster.Name) {
			t.Changed.Publish(seed)
		}
	})
	return t, errors.Join(worksErr, clustersErr, index(ctx, mgr.GetFieldIndexer()))
}

func (t *Transport) workChanged(work *workv1.ManifestWork, _ bool) {
	subject := Open(work).ParcelSubject
	for seed, connected := range t.linksTo(work.Namespace) {
		if subject.BindingID != "" && connected {
			t.events.Publish(transport.Event{Seed: seed, Kind: subject.Kind, Key: client.ObjectKey{Namespace: subject.Namespace, Name: subject.Name}})
		}
		if subject.Namespace == "" || !connected {
			t.Changed.Publish(seed)
		}
	}

	t.mu.Lock()
	waiters := t.waiters[client.ObjectKeyFromObject(work)]
	delete(t.waiters, client.ObjectKeyFromObject(work))
	t.mu.Unlock()
	for event := range waiters {
		t.events.Publish(event)
	}
}

// await has the workload woken by the next change of the work. Its own retries cover one that came too soon.
func (t *Transport) await(s *Delivery, ref transport.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := client.ObjectKeyFromObject(s.work)
	t.waiters[key] = t.waiters[key].Union(sets.New(transport.Event{Seed: ref.Binding.Seed, Kind: ref.Kind.Name(), Key: ref.Key}))
}

// Subscribe implements transport.Transport.
func (t *Transport) Subscribe(subscriber func(transport.Event)) { t.events.Subscribe(subscriber) }

// Connected implements transport.Transport.
func (t *Transport) Connected(seed string) bool {
	_, err := t.clusterOf(seed)
	return err == nil
}

// clusterOf returns the ManagedCluster's name, which is also the namespace of its works.
func (t *Transport) clusterOf(seed string) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := t.links[seed]; l != nil && l.connected {
		return l.cluster, nil
	}
	return "", transport.ErrNotConnected
}

// linksTo returns the Seeds that name a cluster, and whether each is connected.
func (t *Transport) linksTo(cluster string) map[string]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	seeds := map[string]bool{}
	for seed, l := range t.links {
		if l.cluster == cluster {
			seeds[seed] = l.connected
		}
	}
	return seeds
}
