package ocm

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

const (
	// tokenPollInterval is how often the hub looks for a link credential that Kubernetes has not issued yet.
	tokenPollInterval = 250 * time.Millisecond
	// recheckInterval is how soon the hub notices a change that has no watch, such as another Seed's release of the cluster.
	recheckInterval = 30 * time.Second
)

// InstallReconciler keeps the seedlet and its link credential on the ManagedCluster of each Seed.
type InstallReconciler struct {
	Installer *ocm.Installer

	client client.Client
}

// SetupWithManager adds the controller to the hub's manager.
func (r *InstallReconciler) SetupWithManager(mgr manager.Manager) error {
	r.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		Named("ocm-install").
		For(&seedbed.Seed{}, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&clusterv1.ManagedCluster{}, r.enqueueSeeds(client.Object.GetName)).
		Watches(&workv1.ManifestWork{}, r.enqueueSeeds(client.Object.GetNamespace)).
		Watches(&corev1.ServiceAccount{}, handler.EnqueueRequestsFromMapFunc(credential.SeedOfAccount)).
		WithOptions(reconciler.Options(4)).
		Complete(r)
}

func (r *InstallReconciler) enqueueSeeds(clusterOf func(client.Object) string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) (requests []reconcile.Request) {
		seeds, err := seedsOf(ctx, r.client, clusterOf(obj))
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the Seeds of a ManagedCluster")
		}
		for i := range seeds {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&seeds[i])})
		}
		return requests
	})
}

// Reconcile implements reconcile.Reconciler.
func (r *InstallReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seed := &seedbed.Seed{}
	if err := r.client.Get(ctx, req.NamespacedName, seed); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if clusterOf(seed) == "" {
		r.Installer.Forget(req.Name)
		return reconcile.Result{}, nil
	}
	err := r.Installer.Ensure(ctx, seed)
	if errors.Is(err, credential.ErrTokenPending) || apierrors.IsAlreadyExists(err) {
		return reconcile.Result{RequeueAfter: tokenPollInterval}, nil
	}
	return reconciler.Result(recheckInterval, err)
}
