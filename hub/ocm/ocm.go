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

// The hub needs these permissions only when OCM is enabled.
// +kubebuilder:rbac:groups=work.open-cluster-management.io,resources=manifestworks,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=cluster.open-cluster-management.io,resources=managedclusters;placements;placementdecisions,verbs=get;list;watch
// +kubebuilder:rbac:groups=seedbed.dev,resources=seeds,verbs=create

// Options configures a Transport.
type Options struct {
	connection.Options
	// Values are the values for the seedlet's chart.
	Values install.Values
	// HeartbeatTimeout is how long a seedlet's heartbeat may stay unchanged before the seedlet counts as silent.
	HeartbeatTimeout time.Duration
	// Registry is shared with the direct transport, so that one cluster cannot be registered as two Seeds.
	Registry *connection.Registry
}

// Transport implements transport.Transport. It calls only the hub's own API server.
type Transport struct {
	// Changed publishes each Seed for which Ensure may now return a different report.
	Changed notify.Topic[string]

	options Options
	// client reads from the hub's cache, in which Parcels have no content: see CacheOptions.
	client      client.Client
	live        client.Reader
	installSpec workv1.ManifestWorkSpec
	events      notify.Topic[transport.Event]

	mu    sync.Mutex
	seeds map[string]*seedState
	// waiters holds, for the work of each reference, the workloads that wait for its receipt.
	waiters map[client.ObjectKey]sets.Set[transport.Event]
}

var _ transport.Transport = &Transport{}

// New returns a Transport with no Seeds.
func New(ctx context.Context, mgr manager.Manager, options Options) (*Transport, error) {
	t := &Transport{
		options: options, client: mgr.GetClient(), live: mgr.GetAPIReader(),
		seeds: map[string]*seedState{}, waiters: map[client.ObjectKey]sets.Set[transport.Event]{},
	}
	var err error
	if t.installSpec, err = installSpec(ctx, options.Values, options.FleetID); err != nil {
		return nil, err
	}
	_, worksErr := notify.OnChange(ctx, mgr.GetCache(), &workv1.ManifestWork{}, t.workChanged)
	_, clustersErr := notify.OnChange(ctx, mgr.GetCache(), &clusterv1.ManagedCluster{}, func(cluster *clusterv1.ManagedCluster, _ bool) {
		for seed := range t.seedsOf(cluster.Name) {
			t.Changed.Publish(seed)
		}
	})
	return t, errors.Join(worksErr, clustersErr, mgr.GetFieldIndexer().IndexField(ctx, &workv1.ManifestWork{}, subjectIndex, subjectKeys))
}

func (t *Transport) workChanged(work *workv1.ManifestWork, _ bool) {
	subject := DeliveryOf(work).ParcelSubject
	for seed, connected := range t.seedsOf(work.Namespace) {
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

// requeueOnChange enqueues the workload at the next change of the delivery's work. If the work changed just before this call, the
// workload's own retries make up for the missed event.
func (t *Transport) requeueOnChange(d *Delivery, ref transport.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := client.ObjectKeyFromObject(d.work)
	t.waiters[key] = t.waiters[key].Union(sets.New(transport.Event{Seed: ref.Binding.Seed, Kind: ref.Kind.Name(), Key: ref.Key}))
}

// Subscribe implements transport.Transport.
func (t *Transport) Subscribe(subscriber func(transport.Event)) { t.events.Subscribe(subscriber) }

// Connected implements transport.Transport.
func (t *Transport) Connected(seed string) bool {
	_, err := t.clusterOf(seed)
	return err == nil
}

// clusterOf returns the name of a connected Seed's ManagedCluster, which is also the namespace of its works.
func (t *Transport) clusterOf(seed string) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.seeds[seed]; state != nil && state.connected {
		return state.cluster, nil
	}
	return "", transport.ErrNotConnected
}

// seedsOf returns the Seeds that refer to a ManagedCluster, and whether each is connected.
func (t *Transport) seedsOf(cluster string) map[string]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	seeds := map[string]bool{}
	for seed, state := range t.seeds {
		if state.cluster == cluster {
			seeds[seed] = state.connected
		}
	}
	return seeds
}
