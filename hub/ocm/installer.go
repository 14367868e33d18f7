package ocm

import (
	"cmp"
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
)

// The hub needs these permissions only when OCM is enabled.
// +kubebuilder:rbac:groups=work.open-cluster-management.io,resources=manifestworks,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=cluster.open-cluster-management.io,resources=managedclusters;placements;placementdecisions,verbs=get;list;watch
// +kubebuilder:rbac:groups=seedbed.dev,resources=seeds,verbs=create

// Options configures an Installer.
type Options struct {
	FleetID string
	// Namespace is the namespace that the hub runs in.
	Namespace string
	// Values are the values for the seedlet's chart.
	Values install.Values
	// APIServer is the address at which seedlets reach the hub's API server. It is nil if that is unknown, or if the gateway is off.
	APIServer *link.Address
	// OwnAddress returns the link's own address, and whether that is known yet.
	OwnAddress func() (*seedbed.LinkAddress, bool)
	// Registry makes sure that one cluster is not registered as two Seeds.
	Registry *connection.Registry
}

// Installer installs seedlets on ManagedClusters. It calls only the hub's own API server.
type Installer struct {
	// Changed publishes the name of each Seed whose Status has changed.
	Changed notify.Topic[string]

	options Options
	// client reads from the hub's cache, which holds only this fleet's works.
	client client.Client
	live   client.Reader
	chart  renderedChart
	// statuses maps a Seed's name to its seedStatus.
	statuses sync.Map
}

// Status is what OCM shows about a Seed.
type Status struct {
	// Blocked says why the hub must not use the Seed, even if it has a link.
	Blocked connection.Blocked
	// NoLinkCause is the most likely cause if the Seed has no link.
	NoLinkCause conditions.Cause
}

type seedStatus struct {
	Status
	uid types.UID
}

// NewInstaller renders the seedlet's chart, and fails if the values are invalid.
func NewInstaller(ctx context.Context, hub client.Client, live client.Reader, options Options) (*Installer, error) {
	chart, err := renderChart(ctx, options.Values, options.FleetID)
	return &Installer{options: options, client: hub, live: live, chart: chart}, err
}

// Status returns the result of the last Ensure for a Seed.
func (i *Installer) Status(seed *seedbed.Seed) Status {
	if value, found := i.statuses.Load(seed.Name); found && value.(seedStatus).uid == seed.UID {
		return value.(seedStatus).Status
	}
	return Status{NoLinkCause: awaitingSeedlet(seed.Spec.Connection.ManagedCluster.Name)}
}

// Forget drops the Status of a Seed that is gone.
func (i *Installer) Forget(seed string) { i.statuses.Delete(seed) }

func awaitingSeedlet(cluster string) conditions.Cause {
	return conditions.False(seedbed.ReasonLinkDown,
		`The seedlet on ManagedCluster %s has no link to the hub: if this lasts, check its Pod, and run "seedbed doctor" on the spoke`, cluster)
}

// pass holds the state of one call to Ensure.
type pass struct {
	seed    *seedbed.Seed
	cluster string
	status  Status
	// hasSeedlet means that the spoke has a seedlet, and foreign that this fleet did not install it.
	hasSeedlet, foreign bool
	seedletNamespace    string
}

// errStop ends a pass whose status says why.
var errStop = errors.New("the Seed's status says what the installation waits for")

func (p *pass) block(condition seedbed.SeedConditionType, cause conditions.Cause) error {
	p.status.Blocked = connection.Blocked{Condition: condition, Cause: cause}
	return errStop
}

// explain records why the Seed may have no link. The first cause stays, because the later ones may follow from it.
func (p *pass) explain(reason, format string, args ...any) {
	if p.status.NoLinkCause.Reason == "" {
		p.status.NoLinkCause = conditions.False(reason, format, args...)
	}
}

// Ensure creates or updates the works for a Seed, and updates the Seed's Status. It returns credential.ErrTokenPending if it must be called
// again shortly. It must not be called concurrently for one Seed.
func (i *Installer) Ensure(ctx context.Context, seed *seedbed.Seed) (err error) {
	p := &pass{seed: seed, cluster: seed.Spec.Connection.ManagedCluster.Name}
	for _, step := range []func(context.Context, *pass) error{i.findCluster, i.identify, i.install, i.sendLinkCredential} {
		if err = step(ctx, p); err != nil {
			break
		}
	}
	if refused, ok := errors.AsType[*conditions.Cause](err); ok {
		p.explain(refused.Reason, "%s", refused.Message)
	} else if err != nil && !errors.Is(err, errStop) {
		return err
	} else {
		err = nil
	}
	p.status.NoLinkCause = cmp.Or(p.status.NoLinkCause, awaitingSeedlet(p.cluster))
	if before, _ := i.statuses.Swap(seed.Name, seedStatus{p.status, seed.UID}); before != (seedStatus{p.status, seed.UID}) {
		i.Changed.Publish(seed.Name)
	}
	return err
}

func (i *Installer) findCluster(ctx context.Context, p *pass) error {
	cluster := &clusterv1.ManagedCluster{}
	switch err := i.client.Get(ctx, client.ObjectKey{Name: p.cluster}, cluster); {
	case apierrors.IsNotFound(err), err == nil && !Accepted(cluster):
		return p.block(seedbed.SeedReachable, conditions.False(seedbed.ReasonManagedClusterMissing,
			`ManagedCluster %s does not exist, or is not accepted. Its workloads are left running: register the cluster again, or run "seedbed leave %s"`, p.cluster, p.seed.Name))
	case err != nil:
		return err
	case !meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable):
		p.explain(seedbed.ReasonManagedClusterUnavailable, "The seedlet has no link, and ManagedCluster %s is not available: check the cluster and its route to the hub", p.cluster)
	}
	return nil
}

// identify reads the cluster's id, and makes sure that the cluster belongs to no other Seed before anything is installed on it.
func (i *Installer) identify(ctx context.Context, p *pass) error {
	work, err := i.ensureWork(ctx, p, identifyWork, identifySpec())
	if err != nil {
		return err
	}
	id, _ := feedback(work, clusterOrdinal)
	installer, exists := feedback(work, seedletOrdinal)
	namespace, bound := feedback(work, namespaceOrdinal)
	p.hasSeedlet = exists == metav1.ConditionTrue
	p.foreign = p.hasSeedlet && installer != i.options.FleetID
	if id == "" || exists == metav1.ConditionUnknown || (p.foreign && bound == metav1.ConditionUnknown) {
		p.explain(seedbed.ReasonAwaitingWorkAgent, "%s", text.Join("Waiting for the work agent to answer ManifestWork "+p.cluster+"/"+identifyWork, applyFailure(work)))
		return errStop
	}
	if p.seedletNamespace = seedbed.SystemNamespace; p.foreign && len(validation.IsDNS1123Label(namespace)) == 0 {
		p.seedletNamespace = namespace
	}
	conflict, err := i.options.Registry.Acquire(ctx, p.seed, text.Clip(id, handshake.MaxValueLength), seedstatus.ClusterID(p.seed), "ManagedCluster")
	if conflict.Reason != "" {
		return p.block(seedbed.SeedKubeconfigValid, conflict)
	}
	return err
}

// sendLinkCredential issues the Seed's link credential if it has none, as after a revocation or a restore, and sends it to the spoke.
func (i *Installer) sendLinkCredential(ctx context.Context, p *pass) error {
	own, known := i.options.OwnAddress()
	switch {
	case !known:
		return credential.ErrTokenPending
	case own == nil && i.options.APIServer == nil:
		p.explain(seedbed.ReasonLinkDown, "The hub knows no address that the seedlet could dial: enable the gateway and set the Helm value ocm.hubServer, or set link.address")
		return nil
	case seedstatus.Paused(p.seed):
		return nil
	}
	// The hub revokes the credential of a Seed just before that Seed is gone, and must not issue another one meanwhile.
	if sent, err := readWork(ctx, i.client, p.cluster, linkWork); err != nil || (sent.UID != "" && p.seed.DeletionTimestamp != nil) {
		return err
	}
	issued, err := credential.IssueTunnel(ctx, i.client, i.options.Namespace, p.seed.Name, i.options.APIServer)
	if err != nil {
		return err
	}
	issued.OwnAddress = credential.OwnAddress(own)
	return i.apply(ctx, p, linkWork, linkSpec(p.seedletNamespace, issued))
}
