package pool

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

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
	// nameSalt is this process's value for pool.ClaimRequest.NameSalt.
	nameSalt string
}

// scope holds the state of one reconcile of one claim.
type scope struct {
	claim *agents.SandboxClaim
	// storedStatus is the claim's status as it was read.
	storedStatus agents.SandboxClaimStatus
	request      *pool.ClaimRequest
	set          *agents.SandboxSet
	// template is nil if the SandboxSet cannot create Sandboxes, and templateError then says why. Both are unset for a claim
	// that can never be served.
	template      *pool.Template
	templateError conditions.Cause
	// completion says why the claim has finished. shortage says why no Sandbox could be obtained for the claim.
	completion, shortage conditions.Cause
	// poolAsked means that this reconcile looked for members. poolMissed means that the pool had too few.
	poolAsked, poolMissed bool
}

// Reconcile implements reconcile.Reconciler.
func (r *ClaimReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	claim := &agents.SandboxClaim{}
	if current, err := r.writes.Get(ctx, r.Store.Client, req.NamespacedName, claim); !current || claim.DeletionTimestamp != nil {
		if err == nil && (claim.UID == "" || claim.DeletionTimestamp != nil) {
			r.Store.UnassignAll(req.NamespacedName)
			r.Metrics.Forget(req.NamespacedName)
		}
		return reconciler.Result(0, err)
	}
	if claim.Status.Phase == agents.ClaimCompleted {
		return reconciler.Result(r.reconcileCompleted(ctx, claim))
	}
	s, err := r.newScope(ctx, claim)
	if err != nil {
		return reconciler.Result(0, err)
	}
	serveErr := r.serve(ctx, s)
	requeueAfter, statusErr := r.updateStatus(ctx, s)
	return reconciler.Result(requeueAfter, errors.Join(serveErr, statusErr))
}

// newScope reads the claim's SandboxSet and its template. It sets s.completion for a claim that can never be served.
func (r *ClaimReconciler) newScope(ctx context.Context, claim *agents.SandboxClaim) (s *scope, err error) {
	s = &scope{claim: claim, storedStatus: *claim.Status.DeepCopy(), set: &agents.SandboxSet{}}
	if claim.Status.ClaimStartTime == nil {
		claim.Status.ClaimStartTime = new(metav1.NewTime(r.Clock.Now()))
		r.Metrics.Started(client.ObjectKeyFromObject(claim))
	}
	if pool.Restored(claim) {
		s.completion = conditions.False(agents.ReasonRestored, "The claim was restored from a backup, and takes no more Sandboxes. The Sandboxes that it took have the label %s=%s", agents.ClaimNameLabel, claim.Name)
		return s, nil
	}
	if s.request, err = pool.ParseClaim(claim); err != nil {
		s.completion = conditions.False(seedbed.ReasonInvalidSpec, "%v", err)
		return s, nil
	}
	key := client.ObjectKey{Namespace: claim.Namespace, Name: claim.Spec.TemplateName}
	if err = r.Store.Client.Get(ctx, key, s.set, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		err = r.live.Get(ctx, key, s.set) // The SandboxSet may be too new for the cache.
	}
	if apierrors.IsNotFound(err) || s.set.DeletionTimestamp != nil {
		s.completion = conditions.False(agents.ReasonSandboxSetNotFound, "spec.templateName was not found: this namespace has no SandboxSet named %s", key.Name)
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	namespace := &corev1.Namespace{}
	if err := r.Store.Client.Get(ctx, client.ObjectKey{Name: claim.Namespace}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	policy, _ := deletion.LifetimePolicyOf(namespace) // Placement reports a malformed policy.
	s.request.Lifetime, s.request.NameSalt = policy.Default, r.nameSalt
	if s.request.SealedEnv, err = r.Store.SealEnv(ctx, claim); err != nil {
		return nil, err
	}
	// The template is read directly, because the SandboxSet's status may not yet reflect a change that was made before the claim.
	s.template, err = r.Store.LoadTemplate(ctx, s.set)
	s.templateError = conditions.FromError(err)
	if err != nil && s.templateError.Reason == "" {
		return nil, err
	}
	return s, nil
}

// progress returns the claim's current progress, and the members that are assigned to the claim.
func (r *ClaimReconciler) progress(claim *agents.SandboxClaim) (*pool.Progress, []*pool.Member) {
	owned, assigned := r.Store.SandboxesOf(claim)
	return pool.ProgressOf(claim, owned, r.Clock.Now()), assigned
}

// updateStatus writes the claim's status if it has changed, and records the claim's metrics.
func (r *ClaimReconciler) updateStatus(ctx context.Context, s *scope) (requeueAfter time.Duration, err error) {
	progress, _ := r.progress(s.claim)
	if s.template != nil || s.templateError.Reason != "" {
		progress.RecordOutdated(pool.RequirementsOf(s.set, s.template))
	}
	progress.RecordRefusedResize()
	if progress.Complete() && s.completion.Reason != agents.ReasonRestored {
		s.completion = progress.CompletionCause(conditions.Cause{})
	}
	key, completed := client.ObjectKeyFromObject(s.claim), s.completion.Reason != ""
	s.claim.Status = progress.Status(cmp.Or(s.completion, progress.WaitingCause(s.shortage)), completed, r.Store.EnvObstacle(ctx, s.claim, s.template))
	if !equality.Semantic.DeepEqual(s.claim.Status, s.storedStatus) {
		if err := r.writes.UpdateStatus(ctx, r.Store.Client, s.claim); err != nil {
			return 0, err
		}
	}
	if s.poolAsked && s.storedStatus.ClaimStartTime == nil {
		r.Metrics.CountArrival(client.ObjectKeyFromObject(s.set), !s.poolMissed)
	}
	if completed {
		r.Store.UnassignAll(key)
		r.Metrics.Completed(key, s.completion.Reason)
		return 0, nil
	}
	return reconciler.Soonest(max(progress.RequeueAfter, time.Millisecond), claimPollInterval), nil
}

// reconcileCompleted deletes a completed claim once its ttlAfterCompleted has passed. Until then, it deletes the Sandboxes that
// the claim still owns, and keeps status.sandboxes complete: a write from before a crash can land late, and give the claim a
// Sandbox that would otherwise be listed nowhere.
func (r *ClaimReconciler) reconcileCompleted(ctx context.Context, claim *agents.SandboxClaim) (requeueAfter time.Duration, err error) {
	progress, _ := r.progress(claim)
	if err := pool.ForEachParallel(ctx, progress.Leftovers(), r.Store.Delete); err != nil {
		return 0, err
	}
	if len(progress.Claimed) > len(claim.Status.Sandboxes) && !pool.Restored(claim) {
		claim.Status.Sandboxes, claim.Status.ClaimedReplicas = progress.Claimed, int32(len(progress.Claimed))
		return 0, r.writes.UpdateStatus(ctx, r.Store.Client, claim)
	}
	at, expires := pool.Expiry(claim)
	if wait := at.Sub(r.Clock.Now()); !expires || wait > 0 {
		return max(0, wait), nil
	}
	return 0, r.Store.Client.Delete(ctx, claim, client.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion})
}

const (
	claimWorkers = 32
	// claimPollInterval is how often a waiting claim rechecks its SandboxSet and the Seeds. A change of a Sandbox
	// enqueues the claim at once.
	claimPollInterval = time.Second
	// pendingClaimsIndex indexes the claims that have not completed by the name of their SandboxSet.
	pendingClaimsIndex = "waitingOn"
)

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that the pool cache is complete.
func (r *ClaimReconciler) SetupWithManager(ctx context.Context, mgr manager.Manager, synced source.Source) error {
	r.live, r.nameSalt = mgr.GetAPIReader(), rand.Text()
	err := mgr.GetFieldIndexer().IndexField(ctx, &agents.SandboxClaim{}, pendingClaimsIndex, func(obj client.Object) []string {
		if claim := obj.(*agents.SandboxClaim); claim.Status.Phase != agents.ClaimCompleted {
			return []string{claim.Spec.TemplateName}
		}
		return nil
	})
	return errors.Join(err, builder.ControllerManagedBy(mgr).
		Named("claim").
		For(&agents.SandboxClaim{}).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(synced).
		WithOptions(reconciler.Options(claimWorkers)).
		Complete(r))
}

func (r *ClaimReconciler) subscribe(ctx context.Context, queue reconciler.Queue) {
	r.Store.ClaimChanged.Subscribe(func(claim client.ObjectKey) { queue.Add(reconcile.Request{NamespacedName: claim}) })
	r.Store.MemberAvailable.Subscribe(func(set client.ObjectKey) {
		claims := &agents.SandboxClaimList{}
		if err := r.Store.Client.List(ctx, claims, client.InNamespace(set.Namespace), client.MatchingFields{pendingClaimsIndex: set.Name}, client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the SandboxClaims to enqueue")
		}
		slices.SortFunc(claims.Items, func(a, b agents.SandboxClaim) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		for i := range claims.Items {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&claims.Items[i])})
		}
	})
}
