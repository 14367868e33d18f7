// Package registration registers the seedlet's own cluster with the hub by a join token, and reports the result in the
// Seedlet's condition Registered. It also reports the condition Linked.
package registration

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/spoke/linkserver"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=seedlets/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,resourceNames=seedbed-hub-access,verbs=create,namespace=seedbed-system
// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=seedbed-hub-access,verbs=get,namespace=seedbed-system
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=cluster-info,verbs=get

// interval is how often the seedlet reads the token's file, and retries a failed handover.
const interval = 5 * time.Second

// Reconciler registers the cluster.
type Reconciler struct {
	Token      TokenFile
	Namespace  string
	Credential credential.Options
	Dialer     *linkserver.Dialer
	// Live is an uncached client of this cluster.
	Live  client.Client
	Clock clock.PassiveClock

	// spent is the last token for which the hub gave a final answer, and answer is that answer. A spent token is not sent again.
	spent  string
	answer conditions.Cause
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("register").
		For(&seedbed.Seedlet{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(reconciler.Source(func(_ context.Context, queue reconciler.Queue) {
			r.Dialer.Changed.Subscribe(func(struct{}) {
				queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: seedbed.SeedletName}})
			})
		})).
		WithOptions(reconciler.Options(1)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seedlet := &seedbed.Seedlet{}
	if err := r.Live.Get(ctx, req.NamespacedName, seedlet); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var retry time.Duration
	if r.Token.Path != "" {
		retry = interval
	}
	link := r.Dialer.State()
	registered, err := r.register(ctx, seedlet, link.Linked)
	if err != nil {
		return reconcile.Result{}, err
	}

	// Only this controller writes these fields, so the patch needs no lock against heartbeats.
	before := client.MergeFrom(seedlet.DeepCopy())
	changed := setCondition(seedlet, seedbed.SeedletRegistered, registered)
	if changed {
		log.FromContext(ctx).Info("The registration's status has changed", "status", registered.Status, "reason", registered.Reason, "message", registered.Message)
	}
	if !setCondition(seedlet, seedbed.SeedletLinked, link.Linked) && !changed && seedlet.Status.LinkSecretVersion == link.SecretVersion {
		return reconcile.Result{RequeueAfter: retry}, nil
	}
	seedlet.Status.LinkSecretVersion = link.SecretVersion
	return reconciler.Result(retry, r.Live.Status().Patch(ctx, seedlet, before))
}

// setCondition removes the condition if the cause is the zero value. It reports whether it has changed anything.
func setCondition(seedlet *seedbed.Seedlet, conditionType string, cause conditions.Cause) bool {
	if cause.Reason == "" {
		return meta.RemoveStatusCondition(&seedlet.Status.Conditions, conditionType)
	}
	return meta.SetStatusCondition(&seedlet.Status.Conditions, metav1.Condition{Type: conditionType, Status: cause.Status, Reason: cause.Reason, Message: cause.Message})
}

// register uses a new token even if the cluster is already in a fleet, because that replaces an expired credential.
func (r *Reconciler) register(ctx context.Context, seedlet *seedbed.Seedlet, linked conditions.Cause) (conditions.Cause, error) {
	token, err := r.Token.read(seedlet)
	if unusable := conditions.FromError(err); unusable.Reason != "" {
		return unusable, nil
	} else if err != nil {
		return conditions.Cause{}, err
	}
	cause := conditions.False(seedbed.ReasonNoToken, `This cluster is in no fleet: run "seedbed join", or give the chart a token from "seedbed token create"`)
	switch {
	case token == nil && linked.Reason == "":
	case token == nil, token.Tunnel:
		cause = explainTunnel(token, linked, r.Clock.Now())
	default:
		if token.Bearer != r.spent && r.Token.worthTrying(token, seedlet) {
			var final bool
			if r.answer, final = r.handOver(ctx, token); final {
				r.spent = token.Bearer
			}
		}
		cause = r.answer
	}
	if seedlet.Spec.FleetID != "" {
		r.answer = conditions.False(seedbed.ReasonTokenRejected, `This cluster has left its fleet, and its token has been used: to join again, get a new token`)
		return conditions.True(seedbed.ReasonJoined), nil
	}
	return cause, nil
}

// explainTunnel says why a spoke that dials the hub is not in a fleet yet. token is nil if the spoke dials with a link credential.
func explainTunnel(token *credential.JoinToken, linked conditions.Cause, now time.Time) conditions.Cause {
	switch {
	case linked.Status != metav1.ConditionFalse:
		return conditions.False(seedbed.ReasonAwaitingHub, "The seedlet dials the hub, which has not used the link yet. If this lasts, see the status of the Seed")
	case linked.Reason != seedbed.ReasonLinkCredentialRejected:
		return conditions.False(seedbed.ReasonHandoverFailed, "%s", linked.Message)
	case token != nil && now.After(token.Expires.Time):
		return conditions.False(seedbed.ReasonTokenExpired, `The token expired at %s: get a new one with "seedbed token create %s --tunnel"`, token.Expires.UTC().Format(time.RFC3339), token.Seed)
	}
	return conditions.False(seedbed.ReasonTokenRejected, "%s", linked.Message)
}

// handOver creates a credential for the hub and sends it. It returns the result, and whether a retry could not change that
// result.
func (r *Reconciler) handOver(ctx context.Context, token *credential.JoinToken) (_ conditions.Cause, final bool) {
	options := r.Credential
	if options.Server == "" {
		if options.Server = credential.PublishedServer(ctx, r.Live); options.Server == "" {
			return conditions.False(seedbed.ReasonHandoverFailed, "This cluster does not publish its address: set the chart's value join.server"), false
		}
	}
	minted, err := credential.Issue(ctx, r.Live, r.Namespace, token.Seed, options)
	if err != nil {
		return conditions.False(seedbed.ReasonHandoverFailed, "The hub's credential cannot be created: %v", err), false
	}
	return explainHandover(token, options.Server, token.SendCredential(ctx, minted), r.Clock.Now())
}

func explainHandover(token *credential.JoinToken, server string, err error, now time.Time) (_ conditions.Cause, final bool) {
	again := fmt.Sprintf(`get a new one with "seedbed token create %s"`, token.Seed)
	switch {
	case err == nil:
		return conditions.False(seedbed.ReasonAwaitingHub,
			"The hub has the credential, but has not used it yet. If this lasts, the hub cannot reach %s: see the status of Seed %s", server, token.Seed), true
	case apierrors.IsUnauthorized(err) && now.After(token.Expires.Time):
		return conditions.False(seedbed.ReasonTokenExpired, "The token expired at %s: %s", token.Expires.UTC().Format(time.RFC3339), again), true
	case apierrors.IsUnauthorized(err):
		return conditions.False(seedbed.ReasonTokenRejected, "The token has been used or replaced: %s", again), true
	// A revoked token is forbidden for some seconds, but so is a new token for an instant. So this answer is not final.
	case apierrors.IsForbidden(err):
		return conditions.False(seedbed.ReasonTokenRejected, "The token has been used or replaced: %s", again), false
	}
	return conditions.False(seedbed.ReasonHandoverFailed, "The hub at %s did not accept the credential, which will be sent again: %v", token.Hub.Server, err), false
}
