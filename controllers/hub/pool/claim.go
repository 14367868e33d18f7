// Package claim hands a pool's members to SandboxClaims. It calls no spoke.
package pool

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/deletion"
	"github.com/seedbed-dev/seedbed/hub/metrics"
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxclaims,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxclaims/status,verbs=update

// ClaimReconciler serves SandboxClaims.
type ClaimReconciler struct {
	Store   *pool.Store
	Metrics *metrics.Claims
	Clock   clock.PassiveClock

	live   client.Reader
	writes reconciler.WriteTracker
	// nameSalt is this process's warm.Order.NameSalt.
	nameSalt string
}

// scope is one reconcile of one claim.
type scope struct {
	claim *agents.SandboxClaim
	// stored is its status as read.
	stored agents.SandboxClaimStatus
	order  *pool.ClaimRequest
	set    *agents.SandboxSet
	// recipe is nil if the set cannot make a Sandbox, and flaw then says why. Both are unset for a claim that can never be served.
	recipe *pool.Template
	flaw   conditions.Cause
	// end is why the claim is over, and shortage why no Sandbox could be had for it.
	end, shortage conditions.Cause
	// served means that the pool was asked, and missed that it had too few.
	served, missed bool
}

// Reconcile implements reconcile.Reconciler.
func (r *ClaimReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	claim := &agents.SandboxClaim{}
	if current, err := r.writes.Get(ctx, r.Store.Client, req.NamespacedName, claim); !current || claim.DeletionTimestamp != nil {
		if err == nil && (claim.UID == "" || claim.DeletionTimestamp != nil) {
			r.Store.Release(req.NamespacedName)
			r.Metrics.Forget(req.NamespacedName)
		}
		return reconciler.Result(0, err)
	}
	if claim.Status.Phase == agents.ClaimCompleted {
		return reconciler.Result(r.retire(ctx, claim))
	}
	p, err := r.begin(ctx, claim)
	if err != nil {
		return reconciler.Result(0, err)
	}
	err = cmp.Or(r.handOver(ctx, p), r.giveUpFailed(ctx, p))
	if err == nil && p.end.Reason == "" {
		err = r.fill(ctx, p)
	}
	if p.shortage = conditions.FromError(err); p.shortage.Reason != "" {
		r.Store.Release(req.NamespacedName) // a refused write has not landed
		err = nil
	}
	wake, unreported := r.report(ctx, p)
	return reconciler.Result(wake, errors.Join(err, unreported))
}

// begin reads what the claim names, and ends one that can never be served.
func (r *ClaimReconciler) begin(ctx context.Context, claim *agents.SandboxClaim) (p *scope, err error) {
	p = &scope{claim: claim, stored: *claim.Status.DeepCopy(), set: &agents.SandboxSet{}}
	if claim.Status.ClaimStartTime == nil {
		claim.Status.ClaimStartTime = new(metav1.NewTime(r.Clock.Now()))
		r.Metrics.Began(client.ObjectKeyFromObject(claim))
	}
	if pool.Restored(claim) {
		p.end = conditions.False(agents.ReasonRestored, "This came from a backup, and does not act again. What it took has the label %s=%s", agents.ClaimNameLabel, claim.Name)
		return p, nil
	}
	if p.order, err = pool.ParseClaim(claim); err != nil {
		p.end = conditions.False(seedbed.ReasonInvalidSpec, "%v", err)
		return p, nil
	}
	key := client.ObjectKey{Namespace: claim.Namespace, Name: claim.Spec.TemplateName}
	if err = r.Store.Client.Get(ctx, key, p.set, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		err = r.live.Get(ctx, key, p.set) // it may be moments old
	}
	if apierrors.IsNotFound(err) || p.set.DeletionTimestamp != nil {
		p.end = conditions.False(agents.ReasonSandboxSetNotFound, "spec.templateName: this namespace has no SandboxSet named %s", key.Name)
		return p, nil
	}
	namespace := &corev1.Namespace{}
	if err := cmp.Or(err, r.Store.Client.Get(ctx, client.ObjectKey{Name: claim.Namespace}, namespace, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	policy, _ := deletion.LifetimePolicyOf(namespace) // placement reports a malformed one
	p.order.Lifetime, p.order.NameSalt = policy.Default, r.nameSalt
	// The set's status may not show a change that was made before the claim, so its template is read here.
	p.recipe, err = r.Store.Recipe(ctx, p.set)
	if p.flaw = conditions.FromError(err); err != nil && p.flaw.Reason == "" {
		return nil, err
	}
	return p, nil
}

// progress is as of now, with the members that the claim has been promised.
func (r *ClaimReconciler) progress(claim *agents.SandboxClaim) (*pool.Progress, []*pool.Member) {
	owned, promised := r.Store.Holdings(claim)
	return pool.ProgressOf(claim, owned, r.Clock.Now()), promised
}

func (r *ClaimReconciler) report(ctx context.Context, p *scope) (wake time.Duration, err error) {
	progress, _ := r.progress(p.claim)
	if p.recipe != nil || p.flaw.Reason != "" {
		progress.NoteOutdated(pool.RequirementsOf(p.set, p.recipe))
	}
	if progress.Complete() && p.end.Reason != agents.ReasonRestored {
		p.end = progress.End(conditions.Cause{})
	}
	key, ended := client.ObjectKeyFromObject(p.claim), p.end.Reason != ""
	if p.claim.Status = progress.Status(cmp.Or(p.end, progress.Waiting(p.shortage)), ended); !equality.Semantic.DeepEqual(p.claim.Status, p.stored) {
		if err := r.writes.UpdateStatus(ctx, r.Store.Client, p.claim); err != nil {
			return 0, err
		}
	}
	if p.served && p.stored.ClaimStartTime == nil {
		r.Metrics.Arrived(client.ObjectKeyFromObject(p.set), !p.missed)
	}
	if ended {
		r.Store.Release(key)
		r.Metrics.Ended(key, p.end.Reason)
		return 0, nil
	}
	return reconciler.Soonest(max(progress.Wake, time.Millisecond), recheck), nil
}

// retire deletes a completed claim when its time is up. Until then it names any Sandbox
// that a write from before a crash has given it late, so that none is claimed unknown.
func (r *ClaimReconciler) retire(ctx context.Context, claim *agents.SandboxClaim) (wake time.Duration, err error) {
	progress, _ := r.progress(claim)
	if err := pool.Each(ctx, progress.Leftovers(), r.Store.Delete); err != nil {
		return 0, err
	}
	if len(progress.Got) > len(claim.Status.Sandboxes) && !pool.Restored(claim) {
		claim.Status.Sandboxes, claim.Status.ClaimedReplicas = progress.Got, int32(len(progress.Got))
		return 0, r.writes.UpdateStatus(ctx, r.Store.Client, claim)
	}
	at, expires := pool.Expiry(claim)
	if wait := at.Sub(r.Clock.Now()); !expires || wait > 0 {
		return max(0, wait), nil
	}
	return 0, r.Store.Client.Delete(ctx, claim, client.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion})
}
