package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
)

// Join adds a cluster to the fleet as a Seed in one step, using an admin's access to both clusters. The admin's credential for
// the spoke stays on this machine, and the hub gets a credential of its own.
type Join struct {
	Declaration
	Hub         client.Client
	HubConfig   *rest.Config
	Spoke       client.Client
	SpokeConfig *rest.Config
	// CredentialOptions configure the hub's credential for the spoke. An empty field is taken from the previous join, or else
	// from SpokeConfig.
	CredentialOptions credential.Options
	// NoProxy and NoTLSServerName mean that the admin has set that option to the empty string, so it is not taken from elsewhere.
	NoProxy, NoTLSServerName bool
	// HubServer is the URL at which a tunnelled spoke reaches the hub's API server. If it is empty, it is taken from the previous join, or
	// else from HubConfig.
	HubServer string
	// HubProxyURL names the proxy through which the seedlet dials the hub. If it is nil, that of the previous join stays.
	HubProxyURL *string
	// Values are the values for the seedlet's Helm chart.
	Values          install.Values
	AdoptNamespaces []string
	Printf          progress.Printf

	// Leaving is set by Run if the Seed is being deleted. Run then only gives the hub a credential, and the deletion continues.
	Leaving bool
}

// Run joins the cluster, and returns when the Seed is Healthy. It is safe to run again, which replaces an expired credential.
func (j *Join) Run(ctx context.Context) error {
	if err := j.CredentialOptions.Validate(); err != nil {
		return err
	}
	pending, err := prepareSeed(ctx, j.Hub, j.Declaration)
	if err != nil {
		return err
	}
	if err := j.checkSpoke(ctx, pending); err != nil {
		return err
	}
	hubAPIServer, err := j.checkTunnel(ctx, pending)
	if err != nil {
		return err
	}
	j.Leaving = pending.stored.DeletionTimestamp != nil
	options := j.credentialOptions(ctx, pending)
	// If the hub is using a permanent token, that token must stay valid until the new credential is known to work.
	wasPermanent := pending.secret.Annotations[seedbed.RenewForAnnotation] == credential.RenewNever
	namespace, err := j.installSeedlet(ctx, options.Permanent || wasPermanent)
	if err != nil {
		return err
	}
	if err := j.removeFromFormerHubs(ctx); err != nil && !crds.IsUnserved(err) {
		return err
	}
	if err := j.adoptNamespaces(ctx); err != nil {
		return err
	}
	if err := j.connectOneWay(ctx, pending, namespace, options, hubAPIServer); err != nil || options.Permanent || !wasPermanent {
		return err
	}
	j.Printf("Revoking the permanent token.")
	_, err = j.installSeedlet(ctx, false)
	return err
}

func (j *Join) adoptNamespaces(ctx context.Context) error {
	for _, name := range j.AdoptNamespaces {
		adopted := corev1apply.Namespace(name).WithLabels(map[string]string{seedbed.AdoptedLabel: "true"})
		if err := j.Spoke.Apply(ctx, adopted, client.FieldOwner("seedbed-adopt"), client.ForceOwnership); err != nil {
			return fmt.Errorf("adopt namespace %s: %w", name, err)
		}
	}
	return nil
}

// connectOneWay connects the Seed directly or through a tunnel. It gives up the other way only once the new one works.
func (j *Join) connectOneWay(ctx context.Context, pending *pendingSeed, namespace string, options credential.Options, hubAPIServer *link.Address) (err error) {
	if !pending.seed.Spec.Connection.Tunnel {
		if err := j.connectWithSomeCA(ctx, pending, namespace, options); err != nil {
			return err
		}
		if err := j.closeTunnel(ctx, pending, namespace); err != nil || j.HubProxyURL == nil {
			return err
		}
		// A direct Seed's seedlet needs the proxy for the link's own address.
		_, _, err := j.writeLinkSecret(ctx, namespace, j.storeProxy)
		return err
	}
	if options.Server, err = j.openTunnel(ctx, pending, namespace, hubAPIServer); err != nil {
		return err
	}
	return j.connectWithSomeCA(ctx, pending, namespace, options)
}

// installSeedlet installs or upgrades the seedlet, unless another tool manages it. It returns the seedlet's namespace.
func (j *Join) installSeedlet(ctx context.Context, permanentToken bool) (string, error) {
	values := install.Merge(j.Values, install.Values{"credential": install.Values{"permanent": permanentToken}})
	err := install.Seedlet.Install(ctx, j.Spoke, values, j.Printf)
	if !errors.Is(err, install.ErrManagedElsewhere) {
		return seedbed.SystemNamespace, err
	}
	if len(j.Values) > 0 {
		return "", err
	}
	j.Printf("The seedlet was installed by another tool, and is left as it is.")
	deployment, err := install.Seedlet.Deployment(ctx, j.Spoke)
	if deployment == nil {
		return "", cmp.Or(err, errors.New("the seedlet has just been removed: try again"))
	}
	// An admin revokes the hub's credential by deleting this ServiceAccount, so it may be missing. It is created again as the
	// other tool's chart would create it.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: deployment.Namespace, Name: credential.AccountName, Labels: deployment.Labels, Annotations: install.Ownership(deployment),
	}}
	return deployment.Namespace, client.IgnoreAlreadyExists(j.Spoke.Create(ctx, account))
}

// connect creates a credential on the spoke, stores it and the Seed on the hub, and waits until the hub has connected. If the hub
// cannot use the new credential, connect restores a previous credential that worked.
func (j *Join) connect(ctx context.Context, pending *pendingSeed, namespace string, options credential.Options) error {
	var minted credential.Credential
	err := progress.Await(ctx, j.Printf, func(ctx context.Context) (_ string, err error) {
		if minted, err = credential.Issue(ctx, j.Spoke, namespace, j.Name, options); errors.Is(err, credential.ErrTokenPending) {
			return "the spoke to issue a permanent token", nil
		}
		return "", err
	})
	if err != nil {
		return err
	}

	where := "at " + options.Server
	if pending.seed.Spec.Connection.Tunnel {
		where = "through the tunnel"
	}
	j.Printf("Giving the hub a credential for ServiceAccount %s/%s %s.", namespace, credential.AccountName, where)
	secret := pending.secret.DeepCopy()
	minted.StoreIn(secret, pending.key)
	if err := pending.writeSecret(ctx, secret); err != nil {
		return err
	}
	if err := pending.writeSeed(ctx, j.Hub); err != nil {
		return err
	}
	// Another attempt, with another certificate authority, must not create the two objects again.
	pending.secret.UID, pending.written = secret.UID, true
	// A Seed that was connected gets no grace period, so that its previous credential is back before any workload fails over.
	wasConnected, began := seedstatus.Connected(pending.stored), time.Now()
	err = progress.Await(ctx, j.Printf, func(ctx context.Context) (string, error) {
		return j.checkConnection(ctx, secret, options.Server, !wasConnected && time.Since(began) < probeGracePeriod)
	})
	if errors.Is(err, errSpokeUnusable) && wasConnected {
		j.Printf("Restoring the previous credential, which worked.")
		return errors.Join(err, pending.writeSecret(ctx, pending.secret), pending.restoreConnection(ctx))
	}
	return err
}

// probeGracePeriod is how long a join waits despite failed probes. A new cluster's DNS, load balancer or firewall rule may not be
// ready yet.
const probeGracePeriod = time.Minute

var (
	errSpokeUnusable = errors.New("the hub cannot use the spoke")
	errUntrusted     = errors.New("the certificate there is not trusted")
)

// checkConnection returns what the join is still waiting for, or an empty string when the Seed is Healthy. It ignores a status
// that the hub wrote for an earlier credential.
func (j *Join) checkConnection(ctx context.Context, secret *corev1.Secret, server string, inGracePeriod bool) (awaited string, err error) {
	seed := &seedbed.Seed{}
	if err := j.Hub.Get(ctx, client.ObjectKey{Name: j.Name}, seed); j.Leaving && apierrors.IsNotFound(err) {
		return "", nil // The hub has used the credential to complete the deletion.
	} else if err != nil {
		return "", err
	}
	order, compareErr := resourceversion.CompareResourceVersion(seed.Status.Credential.SecretVersion, secret.ResourceVersion)
	if compareErr != nil || order < 0 || seed.Status.ObservedGeneration != seed.Generation {
		return "the hub to contact the spoke", nil //nolint:nilerr // A missing version means that the hub has not tried the credential yet.
	}
	return checkSeedConditions(seed, server, inGracePeriod)
}

// checkSeedConditions looks at the Seed's first False condition. It returns an error if waiting cannot help, and otherwise what
// to wait for.
func checkSeedConditions(seed *seedbed.Seed, server string, inGracePeriod bool) (awaited string, err error) {
	for _, conditionType := range seedstatus.ConditionTypes {
		switch condition := seed.Status.Conditions[conditionType]; {
		case condition.Status != metav1.ConditionFalse:
		case condition.Reason == seedbed.ReasonCertificateUntrusted:
			return "", fmt.Errorf("%w at %s, because %w. It must be signed by the cluster's own authority or by that of your kubeconfig, and "+
				"--tls-server-name gives the name in it: %s", errSpokeUnusable, server, errUntrusted, condition.Message)
		case condition.Reason == seedbed.ReasonCredentialRejected:
			return "", fmt.Errorf("%w at %s, which rejects a token that the cluster has just issued. If that address is a proxy with its own "+
				"authentication, as Rancher's is, give the address of the cluster's API server with --spoke-server", errSpokeUnusable, server)
		case conditionType == seedbed.SeedReachable && seed.Spec.Connection.Tunnel && inGracePeriod:
			return "the hub to use the tunnel", nil
		case conditionType == seedbed.SeedReachable && seed.Spec.Connection.Tunnel:
			return "", fmt.Errorf("%w through the tunnel: %s", errSpokeUnusable, condition.Message)
		case condition.Reason == seedbed.ReasonProbeFailed && inGracePeriod:
			return fmt.Sprintf("the spoke to answer the hub at %s: %s", server, condition.Message), nil
		case condition.Reason == seedbed.ReasonProbeFailed:
			return "", fmt.Errorf("%w at %s; use --spoke-server, --tls-server-name or --proxy-url to tell the hub how to reach it: %s", errSpokeUnusable, server, condition.Message)
		case !seedstatus.Connected(seed), condition.Reason == seedbed.ReasonSeedletIncompatible:
			return "", fmt.Errorf("%w: %s", errSpokeUnusable, condition.Message)
		case seed.Status.Conditions[seedbed.SeedResourcesReconciled].Reason == seedbed.ReasonSeedletMissing:
			return "the hub to find the seedlet", nil // The condition's own message would advise running "seedbed join".
		default:
			return "the seedlet: " + condition.Message, nil
		}
	}
	return "", nil
}

// checkSpoke rejects a spoke that the hub would reject later. It runs before anything is changed.
func (j *Join) checkSpoke(ctx context.Context, pending *pendingSeed) error {
	id, err := clusterID(ctx, j.Spoke)
	if err != nil {
		return err
	}
	if knownID := seedstatus.ClusterID(pending.stored); knownID != "" && knownID != id {
		return fmt.Errorf(`the Seed %s is already connected to another cluster: choose another name, or run "seedbed leave %[1]s" first`, j.Name)
	}
	if err := j.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, &seedbed.Fleet{}); err == nil {
		return errors.New("the spoke's kubeconfig points to a hub's own cluster, which cannot be a Seed")
	} else if !crds.IsUnserved(err) {
		return err
	}

	seeds := &seedbed.SeedList{}
	if err := j.Hub.List(ctx, seeds); err != nil {
		return err
	}
	for _, other := range seeds.Items {
		if other.Name != j.Name && other.Status.ClusterID == id {
			return fmt.Errorf("this cluster is already Seed %s", other.Name)
		}
	}

	seedlet := &seedbed.Seedlet{}
	if err := j.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); err != nil && !crds.IsUnserved(err) {
		return err
	}
	return credential.CheckFleet(seedlet, pending.fleet.Spec.ID)
}

// clusterID reads a spoke's id.
func clusterID(ctx context.Context, cluster client.Reader) (string, error) {
	id, err := handshake.ReadClusterID(ctx, cluster)
	if err != nil {
		return "", fmt.Errorf("reach the spoke: %w", err)
	}
	return id, nil
}

// removeFromFormerHubs removes this hub from the Seedlet's list of former hubs. That lets this hub take the spoke back from
// another hub that has taken it over.
func (j *Join) removeFromFormerHubs(ctx context.Context) error {
	seedlet := &seedbed.Seedlet{}
	if err := j.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); err != nil || len(seedlet.Spec.FormerHubs) == 0 {
		return client.IgnoreNotFound(err)
	}
	hubID, err := clusterID(ctx, j.Hub)
	if err != nil {
		return err
	}
	before := client.MergeFrom(seedlet.DeepCopy())
	seedlet.Spec.FormerHubs = slices.DeleteFunc(seedlet.Spec.FormerHubs, func(former string) bool { return former == hubID })
	return j.Spoke.Patch(ctx, seedlet, before)
}
