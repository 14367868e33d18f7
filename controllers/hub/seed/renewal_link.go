package seed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=create;patch,namespace=seedbed-system

const (
	// linkPollInterval is how often the hub looks for the link of a Seed for which it needs a credential.
	linkPollInterval = 500 * time.Millisecond
	// deliveryTTL is how long a link credential is assumed to be intact on the spoke, where the hub does not watch it.
	deliveryTTL = 10 * time.Minute
	// maxCredentialBytes is far above the size of a kubeconfig with a bundle of certificate authorities.
	maxCredentialBytes = 256 << 10
)

// needsCredentialOverLink reports whether the hub should ask a tunnelled Seed's seedlet for a credential: because it has none, or because
// the spoke no longer accepts the one that Seedbed stored. A Secret that was written by hand is never replaced.
func needsCredentialOverLink(seed *seedbed.Seed, secret *corev1.Secret, key string) bool {
	reason := seed.Status.Conditions[seedbed.SeedKubeconfigValid].Reason
	rejected := seed.Status.Credential.SecretVersion == secret.ResourceVersion && (reason == seedbed.ReasonCredentialExpired || reason == seedbed.ReasonCredentialRejected)
	ours := len(secret.Data) == 0 || metav1.HasAnnotation(secret.ObjectMeta, seedbed.RenewForAnnotation)
	return seed.Spec.Connection.Tunnelled() && ours && (len(secret.Data[key]) == 0 || rejected)
}

// askForCredential gets a credential from the seedlet, and stores it.
func (r *RenewalReconciler) askForCredential(ctx context.Context, seed *seedbed.Seed, secret *corev1.Secret, key string) (reconcile.Result, error) {
	if _, recently := r.asked.Get(seed.UID); recently && len(secret.Data[key]) > 0 {
		return reconcile.Result{RequeueAfter: retryInterval}, nil // The spoke rejects a credential that it has just issued.
	}
	answer, err := r.Relay.Ask(ctx, seed, link.Control, link.HubCredential)
	if errors.Is(err, link.ErrNoLink) {
		return reconcile.Result{RequeueAfter: linkPollInterval}, nil
	}
	if err == nil {
		err = storeAnswer(answer, secret, key)
	}
	if err != nil {
		r.recorder.Eventf(seed, nil, corev1.EventTypeWarning, "RenewalFailed", "Renew", "%s", text.Message("The seedlet has a link, but gives the hub no credential: "+err.Error()))
		return reconcile.Result{RequeueAfter: 10 * linkPollInterval}, nil //nolint:nilerr // The Event reports the error.
	}
	if secret.UID == "" {
		err = client.IgnoreAlreadyExists(r.client.Create(ctx, secret))
	} else if err = r.client.Update(ctx, secret); err == nil {
		r.asked.Set(seed.UID, true, retryInterval)
	}
	return reconciler.Result(0, err)
}

// storeAnswer puts the seedlet's credential into the Secret. If the Secret has a kubeconfig, only its token changes. So someone who has
// stolen the link credential cannot make the hub trust another API server.
func storeAnswer(answer []byte, secret *corev1.Secret, key string) error {
	var issued credential.Credential
	if len(answer) > maxCredentialBytes || json.Unmarshal(answer, &issued) != nil {
		return errors.New("its answer is too long, or is not JSON")
	}
	fresh, err := kubeconfig.Decode(issued.Kubeconfig)
	if err != nil {
		return err
	}
	if len(secret.Data[key]) == 0 {
		issued.RenewFor = text.Clip(issued.RenewFor, 32)
		issued.StoreIn(secret, key)
		return nil
	}
	if secret.Annotations[seedbed.RenewForAnnotation] == credential.RenewNever {
		secret.Annotations[seedbed.RenewForAnnotation] = text.Clip(issued.RenewFor, 32)
	}
	return replaceToken(secret, key, fresh.User.Token)
}

// deliverLinkCredential keeps the link credential on the spoke current. That replaces a tunnel's join token, and tells every seedlet the
// link's own address. The Seed of a ManagedCluster gets its credential in a ManifestWork instead.
func (r *RenewalReconciler) deliverLinkCredential(ctx context.Context, seed *seedbed.Seed, spoke *connection.Spoke) error {
	published, known := r.Relay.OwnAddress()
	account := credential.LinkAccount(r.Namespace, seed.Name)
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(account), account); client.IgnoreNotFound(err) != nil {
		return err
	}
	inputs := digest.Of([]string{account.ResourceVersion, digest.Of(published), fmt.Sprint(seed.Generation), seed.Status.Conditions[seedbed.SeedLinked].Reason})
	switch last, _ := r.delivered.Get(seed.UID); {
	case seed.Spec.Connection.ManagedCluster != nil, seedstatus.Paused(seed), account.UID == "" && published == nil && known, last == inputs:
		return nil
	case !known:
		return credential.ErrTokenPending
	}
	secret, err := spoke.LinkSecret(ctx)
	if err != nil {
		return err
	}
	stored, _ := credential.LinkIn(secret) // A damaged credential is replaced like a missing one.
	wanted, err := r.linkCredential(ctx, seed, stored, published != nil)
	if err != nil {
		return err
	}
	if wanted.OwnAddress = credential.OwnAddress(published); wanted.Token != "" && !equality.Semantic.DeepEqual(wanted, stored) {
		wanted.StoreIn(secret)
		if err := spoke.Live.Update(ctx, secret); err != nil {
			return err
		}
	}
	r.delivered.Set(seed.UID, inputs, cmp.Or(r.redeliveryInterval(seed), deliveryTTL))
	return nil
}

// redeliveryInterval is not zero while a seedlet does not use the link's own address. "seedbed join" may have written a credential without
// that address, if it ran just as the address was published.
func (r *RenewalReconciler) redeliveryInterval(seed *seedbed.Seed) time.Duration {
	if published, _ := r.Relay.OwnAddress(); published != nil && seed.Status.Conditions[seedbed.SeedLinked].Reason != seedbed.ReasonThroughOwnAddress {
		return 20 * time.Second
	}
	return 0
}

// linkCredential returns the credential that the spoke should have. The hub never issues one for a tunnel, because that would undo a
// revocation.
func (r *RenewalReconciler) linkCredential(ctx context.Context, seed *seedbed.Seed, stored credential.Link, hasOwnAddress bool) (credential.Link, error) {
	if issued, err := credential.IssuedTunnel(ctx, r.client, r.Namespace, seed.Name); !errors.Is(err, credential.ErrNotIssued) {
		return issued, err
	}
	if seed.Spec.Connection.Tunnel || !hasOwnAddress {
		return stored, nil
	}
	valid, err := credential.OpensLink(ctx, r.live, r.Namespace, seed.Name, credential.Digest(stored.Token), r.Clock.Now())
	if valid || err != nil {
		return stored, err
	}
	return credential.IssueForOwnAddress(ctx, r.client, r.Namespace, seed.Name)
}
