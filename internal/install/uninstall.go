package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// seedDeletionTimeout is how long Uninstall waits for a running hub to remove its Seeds.
const seedDeletionTimeout = 30 * time.Second

// UninstallOptions configures Uninstall.
type UninstallOptions struct {
	// Force removes a hub that still has Seeds, or a seedlet that still belongs to a fleet.
	Force bool
	// DeleteNamespaces also deletes the namespaces that hubs have created on a spoke.
	DeleteNamespaces bool
}

// Uninstall removes the hub or the seedlet, however it was installed. It refuses while workloads exist. If it is interrupted,
// it can be run again.
func Uninstall(ctx context.Context, cluster client.Client, options UninstallOptions, say progress.Printf) error {
	owned, err := crds.Owned(ctx, cluster)
	if err != nil {
		return err
	}
	if err := refuseIfInUse(ctx, cluster, owned, options); err != nil {
		return err
	}
	if owned["seeds."+seedbed.GroupVersion.Group] != nil {
		if err := deleteSeeds(ctx, cluster, options.Force, say); err != nil {
			return err
		}
	}
	// The APIService is deleted first, because no namespace can be deleted while an APIService has no Pods.
	if err := cluster.Delete(ctx, gatewayService()); client.IgnoreNotFound(err) != nil {
		return err
	}
	for _, chart := range []Chart{Hub, Seedlet} {
		if err := chart.remove(ctx, cluster, say); err != nil {
			return err
		}
	}

	toDelete := []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: seedbed.SystemNamespace}}}
	for _, crd := range owned {
		// The policy that protects the CRD has just been deleted, but an API server enforces it for a moment longer.
		before := client.MergeFrom(crd.DeepCopy())
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, seedbed.AllowDeletionAnnotation, "")
		if err := cluster.Patch(ctx, crd, before); client.IgnoreNotFound(err) != nil {
			return err
		}
		toDelete = append(toDelete, crd)
	}
	// The seedlet created these NetworkPolicies in adopted namespaces, which are not deleted.
	policies := &networkingv1.NetworkPolicyList{}
	if err := cluster.List(ctx, policies, client.MatchingLabels{seedbed.FleetLabel: isolation.AdoptedMark}); err != nil {
		return err
	}
	for i := range policies.Items {
		toDelete = append(toDelete, &policies.Items[i])
	}
	made := &corev1.NamespaceList{}
	if err := cluster.List(ctx, made, client.HasLabels{seedbed.FleetLabel}); err != nil {
		return err
	}
	var kept []string
	for i := range made.Items {
		if options.DeleteNamespaces {
			toDelete = append(toDelete, &made.Items[i])
		} else {
			kept = append(kept, made.Items[i].Name)
		}
	}
	if len(kept) > 0 {
		say("Leaving the namespaces that the hub created here (%s). To delete them: seedbed uninstall --delete-namespaces", progress.Some(kept))
	}
	return deleteAll(ctx, cluster, say, "the CRDs and namespaces to be deleted", toDelete...)
}

func refuseIfInUse(ctx context.Context, cluster client.Client, owned crds.Set, options UninstallOptions) error {
	var inUse []string
	for _, kind := range workload.Kinds() {
		// If another product owns the CRD, only the copies belong to Seedbed.
		selector := []client.ListOption{client.HasLabels{seedbed.FleetLabel}}
		if owned.Defines(kind.GroupKind()) {
			selector = nil
		}
		err := workload.ForEach(ctx, cluster, kind, func(w workload.Workload) { inUse = append(inUse, workload.NameOf(kind, w)) }, selector...)
		if err != nil && !crds.IsUnserved(err) {
			return err
		}
	}
	for _, kind := range []string{"SandboxTemplate", agents.SandboxSetKind, agents.SandboxClaimKind} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(agents.GroupVersion.WithKind(kind))
		if !owned.Defines(list.GroupVersionKind().GroupKind()) {
			continue
		}
		if err := cluster.List(ctx, list); err != nil {
			return err
		}
		for _, obj := range list.Items {
			inUse = append(inUse, kind+" "+client.ObjectKeyFromObject(&obj).String())
		}
	}
	if len(inUse) > 0 {
		return fmt.Errorf("workloads exist, and would be lost: delete %s first", progress.Some(inUse))
	}

	seedlet := &seedbed.Seedlet{}
	err := cluster.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet)
	if err == nil && seedlet.Spec.FleetID != "" && !options.Force {
		return fmt.Errorf(`this cluster is Seed %s of fleet %s: run "seedbed leave %[1]s" on its hub first or, if that Seed or its hub is gone, add --force`,
			seedlet.Spec.Seed, seedlet.Spec.FleetID)
	}
	if crds.IsUnserved(err) {
		return nil
	}
	return err
}

// deleteSeeds deletes the Seeds, so that the hub releases each spoke. If the hub is down, it removes the Seeds' finalizers
// itself. That is safe, because no workload is left.
func deleteSeeds(ctx context.Context, cluster client.Client, force bool, say progress.Printf) error {
	seeds := &seedbed.SeedList{}
	if err := cluster.List(ctx, seeds); err != nil || len(seeds.Items) == 0 {
		return err
	}
	var objects []client.Object
	var names []string
	for i := range seeds.Items {
		objects, names = append(objects, &seeds.Items[i]), append(names, seeds.Items[i].Name)
	}
	if !force {
		return fmt.Errorf(`this cluster is a hub, with Seeds (%s): run "seedbed leave" for each first, or add --force`, progress.Some(names))
	}
	say(`Deleting the Seeds (%s). Their seedlets stay until "seedbed uninstall" is run on each spoke.`, progress.Some(names))
	waitCtx, cancel := context.WithTimeout(ctx, seedDeletionTimeout)
	defer cancel()
	if err := deleteAll(waitCtx, cluster, say, "the hub to release its spokes", objects...); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}

	say("The hub is not answering, so the spokes still name this fleet: uninstall them with --force.")
	if err := cluster.List(ctx, seeds); err != nil {
		return err
	}
	for i := range seeds.Items {
		controllerutil.RemoveFinalizer(&seeds.Items[i], seedbed.SeedFinalizer)
		if err := cluster.Update(ctx, &seeds.Items[i]); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// remove deletes the chart's objects. It stops the Pods first, or they would create their CRDs and objects again.
func (c Chart) remove(ctx context.Context, cluster client.Client, say progress.Printf) error {
	deployment, err := c.Deployment(ctx, cluster)
	if err != nil {
		return err
	}
	if deployment != nil {
		say("Removing %s from namespace %s.", c, deployment.Namespace)
		if err := c.removeDeployment(ctx, cluster, deployment, say); err != nil {
			return err
		}
	}
	return c.prune(ctx, cluster, metav1.NamespaceAll, nil)
}

func (c Chart) removeDeployment(ctx context.Context, cluster client.Client, deployment *appsv1.Deployment, say progress.Printf) error {
	if release := deployment.Annotations[helmReleaseMarker]; release != "" {
		history := client.MatchingLabels{"owner": "helm", "name": release}
		if err := cluster.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(deployment.Namespace), history); err != nil {
			return err
		}
	}
	if err := cluster.Delete(ctx, deployment, client.PropagationPolicy(metav1.DeletePropagationForeground)); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := awaitGone(ctx, cluster, say, "its Pods to stop", deployment); err != nil {
		return err
	}
	return client.IgnoreNotFound(cluster.Delete(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: string(c)}}))
}

func deleteAll(ctx context.Context, cluster client.Client, say progress.Printf, what string, objects ...client.Object) error {
	for _, obj := range objects {
		if err := cluster.Delete(ctx, obj); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return awaitGone(ctx, cluster, say, what, objects...)
}

func awaitGone(ctx context.Context, cluster client.Client, say progress.Printf, what string, objects ...client.Object) error {
	return progress.Await(ctx, say, func(ctx context.Context) (string, error) {
		for len(objects) > 0 {
			if err := cluster.Get(ctx, client.ObjectKeyFromObject(objects[0]), objects[0]); !apierrors.IsNotFound(err) {
				return what, err
			}
			objects = objects[1:]
		}
		return "", nil
	})
}
