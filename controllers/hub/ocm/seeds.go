// Package ocm has the hub's controllers for Open Cluster Management. They create Seeds for ManagedClusters, install their
// seedlets, and delete the ManifestWorks that are no longer needed. hub/ocm builds those works.
package ocm

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

const clusterIndex = "spec.connection.managedCluster.name"

// SeedReconciler creates a Seed for each selected ManagedCluster, and keeps the Seed in sync with it. It never deletes a Seed.
type SeedReconciler struct {
	// Selector selects the ManagedClusters that get a Seed.
	Selector labels.Selector

	client   client.Client
	recorder events.EventRecorder
}

// SetupWithManager adds the controller to the hub's manager.
func (r *SeedReconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	r.client, r.recorder = mgr.GetClient(), mgr.GetEventRecorder("seedbed.dev/ocm")
	if err := mgr.GetFieldIndexer().IndexField(ctx, &seedbed.Seed{}, clusterIndex, func(seed client.Object) []string { return []string{clusterOf(seed)} }); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).
		For(&clusterv1.ManagedCluster{}).
		Watches(&seedbed.Seed{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, seed client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: clusterOf(seed)}}, {NamespacedName: client.ObjectKeyFromObject(seed)}}
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(reconciler.Options(4)).
		Complete(r)
}

func clusterOf(seed client.Object) string {
	if ref := seed.(*seedbed.Seed).Spec.Connection.ManagedCluster; ref != nil {
		return ref.Name
	}
	return ""
}

// seedsOf returns the Seeds of a ManagedCluster. It needs the index that SeedReconciler.SetupWithManager adds.
func seedsOf(ctx context.Context, cache client.Reader, cluster string) ([]seedbed.Seed, error) {
	seeds := &seedbed.SeedList{}
	err := cache.List(ctx, seeds, client.MatchingFields{clusterIndex: cluster})
	return seeds.Items, err
}

// Reconcile implements reconcile.Reconciler.
func (r *SeedReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	cluster := &clusterv1.ManagedCluster{}
	if err := r.client.Get(ctx, req.NamespacedName, cluster); err != nil || !ocm.Accepted(cluster) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	seeds, err := seedsOf(ctx, r.client, cluster.Name)
	if err == nil && len(seeds) == 0 && r.Selector.Matches(labels.Set(cluster.Labels)) {
		err = r.create(ctx, cluster)
	}
	for i := 0; i < len(seeds) && err == nil; i++ {
		updated := seeds[i].DeepCopy()
		ocm.SyncSeed(updated, cluster)
		if !equality.Semantic.DeepEqual(updated, &seeds[i]) {
			err = r.client.Patch(ctx, updated, client.MergeFromWithOptions(&seeds[i], client.MergeFromWithOptimisticLock{}))
		}
	}
	return reconciler.Result(0, err)
}

func (r *SeedReconciler) create(ctx context.Context, cluster *clusterv1.ManagedCluster) error {
	seed := &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: cluster.Name}}
	err := r.client.Get(ctx, client.ObjectKeyFromObject(seed), seed)
	if err == nil && clusterOf(seed) != cluster.Name {
		r.recorder.Eventf(cluster, nil, corev1.EventTypeWarning, seedbed.ReasonNameTaken, "CreateSeed",
			"A Seed with this name already connects to a cluster in another way: if this is a different cluster, create a Seed with another name and spec.connection.managedCluster")
	}
	if !apierrors.IsNotFound(err) {
		return err
	}
	seed.Spec.Connection.ManagedCluster = &seedbed.ManagedClusterRef{Name: cluster.Name}
	ocm.SyncSeed(seed, cluster)
	if err = r.client.Create(ctx, seed); apierrors.IsInvalid(err) {
		r.recorder.Eventf(cluster, nil, corev1.EventTypeWarning, seedbed.ReasonInvalidSpec, "CreateSeed", "Cannot create a Seed for this ManagedCluster: %s", reconciler.StableMessage(err))
		return nil
	}
	return client.IgnoreAlreadyExists(err)
}
