package membership

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// HubAddress returns the URL and the certificate authority with which a seedlet reaches the hub's API server. server is the value of
// --hub-server, and may be empty.
func HubAddress(ctx context.Context, hub client.Reader, config *rest.Config, server string) (address link.Address, err error) {
	if err := link.CheckServer(server); server != "" && err != nil {
		return address, fmt.Errorf("--hub-server %w", err)
	}
	if address.Server = server; server == "" {
		address.Server, address.ServerName = credential.ExternalServer(ctx, hub, config.Host), config.ServerName
	}
	address.CA, err = TrustedCA(ctx, hub, config)
	return address, err
}

// tunnelAddress completes the address of the hub's API server for a tunnel. The admin's kubeconfig may be for a proxy, while the address
// leads past it, so the cluster's own authority is trusted too. It returns nil if seedlets can dial only the link's own address.
func tunnelAddress(ctx context.Context, pending *pendingSeed, address link.Address) (*link.Address, error) {
	err := pending.hub.Get(ctx, client.ObjectKey{Name: seedbed.GatewayAPIService}, &apiregistrationv1.APIService{})
	switch {
	case apierrors.IsNotFound(err) && pending.fleet.Status.LinkAddress == nil:
		return nil, errors.New(`a tunnel needs the hub's gateway, which is off: run "seedbed install --set gateway.enabled=true", or give the link an address of its own with the value link.address`)
	case apierrors.IsNotFound(err):
		return nil, nil
	}
	address.AlsoPublic = len(address.CA) == 0
	// An admin who may not read the cluster's authority gets only that of their kubeconfig.
	if own, err := rootCA(ctx, pending.hub); err == nil && !bytes.Contains(address.CA, own) {
		address.CA = slices.Concat(address.CA, []byte("\n"), own)
	}
	return &address, nil
}

// issueTunnel returns the Seed's link credential, and creates it if necessary.
func (p *pendingSeed) issueTunnel(ctx context.Context, apiServer *link.Address, say progress.Printf) (issued credential.Link, err error) {
	err = progress.Await(ctx, say, func(ctx context.Context) (_ string, err error) {
		if issued, err = credential.IssueTunnel(ctx, p.hub, p.secret.Namespace, p.seed.Name, apiServer); errors.Is(err, credential.ErrTokenPending) {
			return "the hub's controller manager to issue a token", nil
		}
		return "", err
	})
	if err == nil { // The hub may have published its own address since the command started.
		err = p.hub.Get(ctx, client.ObjectKeyFromObject(p.fleet), p.fleet)
	}
	issued.OwnAddress = credential.OwnAddress(p.fleet.Status.LinkAddress)
	return issued, err
}

// checkTunnel runs before anything is changed. It returns the address of the hub's API server that the seedlet will dial.
func (j *Join) checkTunnel(ctx context.Context, pending *pendingSeed) (*link.Address, error) {
	options := j.CredentialOptions
	switch {
	case !pending.seed.Spec.Connection.Tunnel && j.HubServer != "":
		return nil, errors.New("--hub-server applies only with --tunnel")
	case !pending.seed.Spec.Connection.Tunnel:
		return nil, nil
	case options.Server != "" || options.TLSServerName != "" || options.ProxyURL != "":
		return nil, errors.New("the hub does not dial a tunnelled Seed, so --spoke-server, --tls-server-name and --proxy-url do not apply: " +
			"--hub-server and --hub-proxy-url say how the seedlet reaches the hub, and --tunnel=false makes the Seed direct")
	}
	if earlier, err := credential.IssuedTunnel(ctx, j.Hub, pending.secret.Namespace, j.Name); err == nil && earlier.APIServer != nil && j.HubServer == "" {
		return earlier.APIServer, nil
	}
	address, err := HubAddress(ctx, j.Hub, j.HubConfig, j.HubServer)
	if err != nil {
		return nil, err
	}
	fresh, err := tunnelAddress(ctx, pending, address)
	if fresh == nil || j.HubServer != "" {
		return fresh, err
	}
	// A revocation has removed the hub's record of the address. The authority shows that the spoke's record is for this very hub.
	if stored := j.storedHubAddress(ctx); stored != nil && bytes.Equal(stored.CA, fresh.CA) {
		return stored, nil
	}
	return fresh, nil
}

// storedHubAddress returns the address of the hub's API server in the spoke's link credential. It returns nil if that cannot be read, as
// on a new spoke.
func (j *Join) storedHubAddress(ctx context.Context) *link.Address {
	seedlet, secret := &seedbed.Seedlet{}, &corev1.Secret{}
	if j.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet) != nil || seedlet.Status.Link == nil ||
		j.Spoke.Get(ctx, client.ObjectKey{Namespace: seedlet.Status.Link.Namespace, Name: seedbed.LinkName}, secret) != nil {
		return nil
	}
	stored, _ := credential.LinkIn(secret) // A damaged credential has no address.
	return stored.APIServer
}

// openTunnel gives the seedlet a link credential, and waits until it has dialled the hub. It returns the URL at which the tunnel ends. An
// existing Seed keeps its present connection until then.
func (j *Join) openTunnel(ctx context.Context, pending *pendingSeed, namespace string, apiServer *link.Address) (server string, err error) {
	existed := pending.stored.UID != ""
	if !existed { // A relay admits only the seedlet of an existing Seed.
		if err := pending.writeSeed(ctx, j.Hub); err != nil {
			return "", err
		}
		pending.written = true
	}
	issued, err := pending.issueTunnel(ctx, apiServer, j.Printf)
	if err != nil {
		return "", err
	}
	j.Printf("Giving the seedlet a credential that opens only this Seed's link, at %s.", cmp.Or(issued.OwnAddress, issued.APIServer, &link.Address{}).Server)
	before, after, err := j.writeLinkSecret(ctx, namespace, issued.StoreIn, j.storeProxy)
	if err != nil {
		return "", err
	}
	earlier, _ := credential.LinkIn(before) // A damaged credential is not worth restoring.
	earlierProxy, wasTunnelled := before.Data[credential.LinkProxyKey], pending.stored.Spec.Connection.Tunnel
	// With another token, the earlier address may be that of the hub which this one was restored from.
	newAddress := wasTunnelled && earlier.Token == issued.Token && !equality.Semantic.DeepEqual(earlier.APIServer, apiServer)
	newProxy := existed && !bytes.Equal(earlierProxy, after.Data[credential.LinkProxyKey])
	gracePeriod := probeGracePeriod
	if wasTunnelled && seedstatus.Connected(pending.stored) && (newAddress || newProxy) {
		gracePeriod = changeGracePeriod
	}
	if server, err = j.awaitLink(ctx, after.ResourceVersion, gracePeriod); err == nil {
		return server, nil
	}
	err = fmt.Errorf("the seedlet has no link; use --hub-server or --hub-proxy-url to tell it how to reach the hub: %w", err)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), link.DialTimeout)
	defer cancel()
	if existed && !wasTunnelled {
		err = errors.Join(err, j.closeTunnel(ctx, pending, namespace))
	}
	if newAddress {
		err = errors.Join(err, j.restoreHubAddress(ctx, pending, namespace, earlier.APIServer))
	}
	if newProxy {
		err = errors.Join(err, j.restoreProxy(ctx, namespace, string(earlierProxy)))
	}
	return "", err
}

// changeGracePeriod is how long a join tries a new address or proxy for a tunnel that works. It is short, because the seedlet could not
// replace its link if that broke meanwhile.
const changeGracePeriod = 3 * time.Second

func (j *Join) storeProxy(secret *corev1.Secret) {
	if j.HubProxyURL != nil {
		credential.StoreLinkProxy(secret, *j.HubProxyURL)
	}
}

func (j *Join) restoreHubAddress(ctx context.Context, pending *pendingSeed, namespace string, earlier *link.Address) error {
	j.Printf("Restoring the previous address of the hub.")
	issued, err := pending.issueTunnel(ctx, earlier, j.Printf)
	if err == nil {
		_, _, err = j.writeLinkSecret(ctx, namespace, issued.StoreIn)
	}
	return err
}

func (j *Join) restoreProxy(ctx context.Context, namespace, earlier string) error {
	j.Printf("Restoring the previous setting of the proxy.")
	_, _, err := j.writeLinkSecret(ctx, namespace, func(secret *corev1.Secret) { credential.StoreLinkProxy(secret, earlier) })
	return err
}

// awaitLink waits until the seedlet has a link with that version of its Secret or a later one, and returns the URL at which the tunnel ends.
func (j *Join) awaitLink(ctx context.Context, secretVersion string, gracePeriod time.Duration) (server string, err error) {
	began := time.Now()
	err = progress.Await(ctx, j.Printf, func(ctx context.Context) (string, error) {
		seedlet := &seedbed.Seedlet{}
		if err := j.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); err != nil && !crds.IsUnserved(err) {
			return "", err
		}
		linked := meta.FindStatusCondition(seedlet.Status.Conditions, seedbed.SeedletLinked)
		order, compareErr := resourceversion.CompareResourceVersion(seedlet.Status.LinkSecretVersion, secretVersion)
		switch {
		case linked == nil, seedlet.Status.Link == nil, compareErr != nil, order < 0:
			return "the seedlet to dial the hub", nil //nolint:nilerr // A missing version means that the seedlet has not tried the Secret yet.
		case linked.Status == metav1.ConditionTrue:
			server = seedlet.Status.Link.APIServer
			return "", nil
		case time.Since(began) < gracePeriod:
			return "the seedlet to dial the hub: " + linked.Message, nil
		}
		return "", errors.New(linked.Message)
	})
	return server, err
}

// writeLinkSecret changes the seedlet's Secret, and returns it as it was and as it is.
func (j *Join) writeLinkSecret(ctx context.Context, namespace string, changes ...func(*corev1.Secret)) (before, after *corev1.Secret, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		before = &corev1.Secret{}
		if err := j.Spoke.Get(ctx, client.ObjectKey{Namespace: namespace, Name: seedbed.LinkName}, before); apierrors.IsNotFound(err) {
			return fmt.Errorf("the seedlet's chart has created no Secret %s/%s for the link credential: upgrade the chart, and do not set its value ocm", namespace, seedbed.LinkName)
		} else if err != nil {
			return err
		}
		after = before.DeepCopy()
		for _, change := range changes {
			change(after)
		}
		return j.Spoke.Update(ctx, after)
	})
	return before, after, err
}

// closeTunnel revokes the link credential of a Seed that is direct, and stops its seedlet from dialling.
func (j *Join) closeTunnel(ctx context.Context, pending *pendingSeed, namespace string) error {
	if _, err := credential.IssuedTunnel(ctx, j.Hub, pending.secret.Namespace, j.Name); errors.Is(err, credential.ErrNotIssued) && !pending.stored.Spec.Connection.Tunnel {
		return nil
	}
	j.Printf("Revoking the link credential.")
	if _, _, err := j.writeLinkSecret(ctx, namespace, func(secret *corev1.Secret) { delete(secret.Data, credential.LinkKey) }); err != nil {
		return err
	}
	return credential.RevokeLink(ctx, j.Hub, pending.secret.Namespace, j.Name)
}
