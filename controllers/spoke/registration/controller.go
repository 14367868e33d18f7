// Package registration registers the seedlet's own cluster with the hub by a join token, and reports the result in the
// Seedlet's condition Registered.
package registration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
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
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=seedlets/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,resourceNames=seedbed-hub-access,verbs=create,namespace=seedbed-system
// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=seedbed-hub-access,verbs=get,namespace=seedbed-system
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=cluster-info,verbs=get

// interval is how often the seedlet reads the token's file, and retries a failed handover.
const interval = 5 * time.Second

// Reconciler registers the cluster.
type Reconciler struct {
	// TokenFile is the path of the join token. The file need not exist.
	TokenFile string
	// Seed, if set, is the only Seed whose token is accepted.
	Seed       string
	Namespace  string
	Credential credential.Options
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
		WithOptions(reconciler.Options(1)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seedlet := &seedbed.Seedlet{}
	if err := r.Live.Get(ctx, req.NamespacedName, seedlet); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var encoded []byte
	var retry time.Duration
	if r.TokenFile != "" {
		var err error
		if encoded, err = os.ReadFile(r.TokenFile); err != nil && !errors.Is(err, os.ErrNotExist) {
			return reconcile.Result{}, err
		}
		retry = interval
	}

	cause := r.register(ctx, seedlet, string(encoded))
	// Only this controller writes conditions, so the patch needs no lock against heartbeats.
	before := client.MergeFrom(seedlet.DeepCopy())
	if !meta.SetStatusCondition(&seedlet.Status.Conditions, metav1.Condition{
		Type: seedbed.SeedletRegistered, Status: cause.Status, Reason: cause.Reason, Message: cause.Message,
	}) {
		return reconcile.Result{RequeueAfter: retry}, nil
	}
	log.FromContext(ctx).Info("The registration's status has changed", "status", cause.Status, "reason", cause.Reason, "message", cause.Message)
	return reconciler.Result(retry, r.Live.Status().Patch(ctx, seedlet, before))
}

// register uses a new token even if the cluster is already in a fleet, because that replaces an expired credential.
func (r *Reconciler) register(ctx context.Context, seedlet *seedbed.Seedlet, encoded string) conditions.Cause {
	joined := seedlet.Spec.FleetID != ""
	cause := conditions.False(seedbed.ReasonNoToken, `This cluster is in no fleet: run "seedbed join", or give the chart a token from "seedbed token create"`)
	if encoded != "" {
		token, err := credential.ParseJoinToken(encoded)
		if err != nil {
			return conditions.False(seedbed.ReasonTokenDamaged, "%v", err)
		}
		if err := credential.CheckFleet(seedlet, token.FleetID); err != nil {
			return conditions.False(seedbed.ReasonOtherFleet, "%v", err)
		}
		if wanted := cmp.Or(r.Seed, seedlet.Spec.Seed, token.Seed); wanted != token.Seed {
			return conditions.False(seedbed.ReasonOtherSeedsToken, "The token is for Seed %s, but this cluster is Seed %s", token.Seed, wanted)
		}
		if encoded != r.spent && (!joined || r.Clock.Now().Before(token.Expires.Time)) {
			var final bool
			if r.answer, final = r.handOver(ctx, token); final {
				r.spent = encoded
			}
		}
		cause = r.answer
	}
	if joined {
		r.answer = conditions.False(seedbed.ReasonTokenRejected, `This cluster has left its fleet, and its token has been used: to join again, get a new token`)
		return conditions.True(seedbed.ReasonJoined)
	}
	return cause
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
