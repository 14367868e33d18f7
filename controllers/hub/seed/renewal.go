package seed

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=update;delete,namespace=seedbed-system
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;delete,namespace=seedbed-system

const (
	renewalWorkers = 8
	// retryInterval is the time between attempts at a renewal that the spoke refuses.
	retryInterval = time.Minute
)

// RenewalReconciler manages the hub's credential for each Seed. It revokes the join token once the credential has worked, and
// renews the credential before it expires. It also does what a link adds to that (renewal_link.go).
type RenewalReconciler struct {
	// Namespace is the namespace that the hub runs in.
	Namespace string
	Relay     *relay.Relay
	Clock     clock.PassiveClock

	manager  mcmanager.Manager
	client   client.Client
	live     client.Reader
	recorder events.EventRecorder
	// asked and delivered remember, by the UID of a Seed, a recent request for a credential and the last delivery of a link credential.
	asked, delivered *utilcache.Expiring
}

// SetupWithManager adds the controller to the hub's manager.
func (r *RenewalReconciler) SetupWithManager(mgr mcmanager.Manager) error {
	local := mgr.GetLocalManager()
	r.manager, r.client, r.recorder = mgr, local.GetClient(), local.GetEventRecorder("seedbed.dev/renewal")
	r.live, r.asked, r.delivered = local.GetAPIReader(), utilcache.NewExpiring(), utilcache.NewExpiring()
	// Secrets need no watch here: once the connection has tried a changed Secret, the Seed's status changes.
	return builder.ControllerManagedBy(local).
		Named("renewal").
		For(&seedbed.Seed{}).
		Watches(&corev1.ServiceAccount{}, handler.EnqueueRequestsFromMapFunc(credential.SeedOfAccount)).
		WithOptions(reconciler.Options(renewalWorkers)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *RenewalReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seed := &seedbed.Seed{}
	if err := r.client.Get(ctx, req.NamespacedName, seed); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	ref := credential.SecretOf(seed)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: ref.Name}}
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if needsCredentialOverLink(seed, secret, ref.Key) {
		return r.askForCredential(ctx, seed, secret, ref.Key)
	}
	if !seedstatus.Connected(seed) || secret.UID == "" {
		return reconcile.Result{}, nil
	}
	spoke := r.spokeReachedBy(ctx, seed.Name, secret.Data[ref.Key])
	if spoke == nil {
		return reconcile.Result{RequeueAfter: 2 * time.Second}, nil
	}
	retry, err := r.replaceJoinToken(ctx, seed, spoke)
	if err != nil {
		return reconciler.Result(0, err)
	}
	result, err := r.renewIfDue(ctx, seed, spoke, secret, ref.Key)
	result.RequeueAfter = reconciler.Soonest(result.RequeueAfter, retry)
	return result, err
}

// replaceJoinToken delivers the link credential, and revokes the join token. It returns when to try again, or zero. A failed delivery is no
// error, because the hub's own credential must still be renewed.
func (r *RenewalReconciler) replaceJoinToken(ctx context.Context, seed *seedbed.Seed, spoke *connection.Spoke) (retry time.Duration, err error) {
	if seedstatus.Paused(seed) && seed.Spec.Connection.Tunnel {
		return 10 * linkPollInterval, nil // The hub may not write the link credential, so the seedlet still needs its join token.
	}
	if err := r.deliverLinkCredential(ctx, seed, spoke); err != nil {
		log.FromContext(ctx).V(1).Info("Cannot deliver the link credential", "error", err)
		if retry = 10 * linkPollInterval; seed.Spec.Connection.Tunnel {
			return retry, nil // The seedlet still needs its join token to dial.
		}
	}
	return reconciler.Soonest(retry, r.redeliveryInterval(seed)), credential.RevokeJoinToken(ctx, r.client, r.Namespace, seed.Name)
}

func (r *RenewalReconciler) renewIfDue(ctx context.Context, seed *seedbed.Seed, spoke *connection.Spoke, secret *corev1.Secret, key string) (reconcile.Result, error) {
	ttl, wait, renewable := renewalSchedule(secret.ObjectMeta, spoke.CredentialLifetime(), r.Clock.Now())
	if !renewable && metav1.HasAnnotation(secret.ObjectMeta, seedbed.RenewNowAnnotation) {
		return reconciler.Result(0, r.declineRenewal(ctx, seed, secret))
	}
	if !renewable || wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	if err := r.renew(ctx, spoke, secret, key, ttl); err != nil && !apierrors.IsConflict(err) {
		r.recorder.Eventf(seed, nil, corev1.EventTypeWarning, "RenewalFailed", "Renew", "%s", text.Message(err.Error()))
	}
	return reconcile.Result{RequeueAfter: retryInterval}, nil
}

// declineRenewal removes the request to renew a credential that the hub cannot renew, and explains why in an Event.
func (r *RenewalReconciler) declineRenewal(ctx context.Context, seed *seedbed.Seed, secret *corev1.Secret) error {
	delete(secret.Annotations, seedbed.RenewNowAnnotation)
	if err := r.client.Update(ctx, secret); err != nil {
		return err
	}
	r.recorder.Eventf(seed, nil, corev1.EventTypeWarning, "NotRenewable", "Renew",
		`The credential in Secret %s is permanent, or was written by hand, so the hub cannot renew it. To replace it, revoke it on the spoke and run "seedbed join" again`, secret.Name)
	return nil
}

// spokeReachedBy returns the Seed's spoke, or nil unless the current connection uses exactly this kubeconfig. Without that check,
// one cluster's token could be stored together with another cluster's address.
func (r *RenewalReconciler) spokeReachedBy(ctx context.Context, seed string, kubeconfig []byte) *connection.Spoke {
	engaged, _ := r.manager.GetCluster(ctx, multicluster.ClusterName(seed))
	if spoke, ok := engaged.(*connection.Spoke); ok && spoke.UsesKubeconfig(kubeconfig) {
		return spoke
	}
	return nil
}

// renewalSchedule returns the lifetime to request for the next token, and how long to wait before requesting it.
func renewalSchedule(secret metav1.ObjectMeta, lifetime credential.Lifetime, now time.Time) (ttl, wait time.Duration, renewable bool) {
	ttl, err := time.ParseDuration(secret.Annotations[seedbed.RenewForAnnotation])
	if err != nil || lifetime.Account.Name == "" {
		return 0, 0, false
	}
	if !metav1.HasAnnotation(secret, seedbed.RenewNowAnnotation) {
		wait = max(0, lifetime.RenewAt().Sub(now))
	}
	return max(ttl, credential.MinTTL), wait, true
}

func (r *RenewalReconciler) renew(ctx context.Context, spoke *connection.Spoke, secret *corev1.Secret, key string, ttl time.Duration) error {
	granted, err := credential.RequestToken(ctx, spoke.Live, spoke.CredentialLifetime().Account, ttl)
	if err != nil {
		return err
	}
	if next := credential.LifetimeOf(&rest.Config{BearerToken: granted.Token}); next.RenewAt().Before(r.Clock.Now().Add(retryInterval)) {
		return fmt.Errorf("the spoke's new token is already due for renewal: check both clusters' clocks")
	}
	if err := replaceToken(secret, key, granted.Token); err != nil {
		return err
	}
	delete(secret.Annotations, seedbed.RenewNowAnnotation)
	return r.client.Update(ctx, secret)
}

func replaceToken(secret *corev1.Secret, key, token string) error {
	current, err := kubeconfig.Decode(secret.Data[key])
	if err != nil {
		return err
	}
	current.User.Token = token
	secret.Data[key], err = current.Encode()
	return err
}
