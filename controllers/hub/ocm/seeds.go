// Package ocm makes Seeds of ManagedClusters, and removes the ManifestWorks that have served.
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

const byCluster = "spec.connection.managedCluster.name"

// Seeds reconciles ManagedClusters. It never deletes a Seed.
type Seeds struct {
	// Selector picks the clusters that get one.
	Selector labels.Selector

	client   client.Client
	recorder events.EventRecorder
}

// SetupWithManager adds the controller to the hub's manager.
func (r *Seeds) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	r.client, r.recorder = mgr.GetClient(), mgr.GetEventRecorder("seedbed.dev/ocm")
	if err := mgr.GetFieldIndexer().IndexField(ctx, &seedbed.Seed{}, byCluster, func(seed client.Object) []string { return []string{clusterOf(seed)} }); err != nil {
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

// seedsOf needs the index that Seeds adds.
func seedsOf(ctx context.Context, cache client.Reader, cluster string) ([]seedbed.Seed, error) {
	seeds := &seedbed.SeedList{}
	err := cache.List(ctx, seeds, client.MatchingFields{byCluster: cluster})
	return seeds.Items, err
}

// Reconcile implements reconcile.Reconciler.
func (r *Seeds) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	cluster := &clusterv1.ManagedCluster{}
	if err := r.client.Get(ctx, req.NamespacedName, cluster); err != nil || !ocm.Accepted(cluster) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	seeds, err := seedsOf(ctx, r.client, cluster.Name)
	if err == nil && len(seeds) == 0 && r.Selector.Matches(labels.Set(cluster.Labels)) {
		err = r.create(ctx, cluster)
	}
	for i := 0; i < len(seeds) && err == nil; i++ {
		followed := seeds[i].DeepCopy()
		if ocm.Follow(followed, cluster); !equality.Semantic.DeepEqual(followed, &seeds[i]) {
			err = r.client.Patch(ctx, followed, client.MergeFromWithOptions(&seeds[i], client.MergeFromWithOptimisticLock{}))
		}
	}
	return reconciler.Result(0, err)
}

func (r *Seeds) create(ctx context.Context, cluster *clusterv1.ManagedCluster) error {
	seed := &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: cluster.Name}}
	err := r.client.Get(ctx, client.ObjectKeyFromObject(seed), seed)
	if err == nil && clusterOf(seed) != cluster.Name {
		r.recorder.Eventf(cluster, nil, corev1.EventTypeWarning, seedbed.ReasonNameTaken, "CreateSeed",
			"A Seed of this name has another connection: for a second cluster, declare a Seed with spec.connection.managedCluster")
	}
	if !apierrors.IsNotFound(err) {
		return err
	}
	seed.Spec.Connection.ManagedCluster = &seedbed.ManagedClusterRef{Name: cluster.Name}
	ocm.Follow(seed, cluster)
	if err = r.client.Create(ctx, seed); apierrors.IsInvalid(err) {
		r.recorder.Eventf(cluster, nil, corev1.EventTypeWarning, seedbed.ReasonInvalidSpec, "CreateSeed", "It cannot be a Seed: %s", reconciler.StableMessage(err))
		return nil
	}
	return client.IgnoreAlreadyExists(err)
}
