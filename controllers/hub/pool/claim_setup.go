package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

const (
	claimWorkers = 32
	// recheck is how often a claim that waits looks at its set and the Seeds. News of a Sandbox wakes it at once.
	recheck = time.Second
	// waitingOn indexes the claims that have not ended by the name of their set.
	waitingOn = "waitingOn"
)

// SetupWithManager adds the controller to the hub's manager. It starts once counted has, which is when the stock is complete.
func (r *ClaimReconciler) SetupWithManager(ctx context.Context, mgr manager.Manager, counted source.Source) error {
	r.live, r.nameSalt = mgr.GetAPIReader(), rand.Text()
	err := mgr.GetFieldIndexer().IndexField(ctx, &agents.SandboxClaim{}, waitingOn, func(obj client.Object) []string {
		if claim := obj.(*agents.SandboxClaim); claim.Status.Phase != agents.ClaimCompleted {
			return []string{claim.Spec.TemplateName}
		}
		return nil
	})
	return errors.Join(err, builder.ControllerManagedBy(mgr).
		Named("claim").
		For(&agents.SandboxClaim{}).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(counted).
		WithOptions(reconciler.Options(claimWorkers)).
		Complete(r))
}

func (r *ClaimReconciler) subscribe(ctx context.Context, queue reconciler.Queue) {
	r.Store.ClaimChanged.Subscribe(func(claim client.ObjectKey) { queue.Add(reconcile.Request{NamespacedName: claim}) })
	r.Store.Restocked.Subscribe(func(set client.ObjectKey) {
		claims := &agents.SandboxClaimList{}
		if err := r.Store.Client.List(ctx, claims, client.InNamespace(set.Namespace), client.MatchingFields{waitingOn: set.Name}, client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "Cannot wake claims")
		}
		slices.SortFunc(claims.Items, func(a, b agents.SandboxClaim) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		for i := range claims.Items {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&claims.Items[i])})
		}
	})
}
