package ocm

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// The install work owns none of its objects, so that losing it deletes nothing. But then the work agent also keeps an object that leaves
// the chart, such as the role of a namespace that is no longer trusted. So the hub deletes such objects with a second work: that work
// takes ownership of them, and is then deleted.

// pruneForAnnotation on the prune work holds the digest of the install work's spec that the prune work was made for.
const pruneForAnnotation = "seedbed.dev/prune-for"

// install installs or upgrades the seedlet, unless someone else has installed it.
func (i *Installer) install(ctx context.Context, p *pass) error {
	if p.foreign {
		p.explain(seedbed.ReasonLinkDown, `The spoke has a seedlet that this hub did not install and will not change, and it has no link: upgrade its chart, or run "seedbed doctor" on the spoke`)
		return nil
	}
	if obsolete, err := i.obsoleteWork(ctx, p.cluster); obsolete != "" || err != nil {
		// The agent may need a role from the installed chart to delete that work's objects.
		p.explain(seedbed.ReasonAwaitingWorkAgent, "Waiting for the work agent to finish deleting ManifestWork %s/%s", p.cluster, obsolete)
		return err
	}
	installed, err := readWork(ctx, i.client, p.cluster, installWork)
	if err != nil {
		return err
	}
	prune, err := readWork(ctx, i.client, p.cluster, pruneWork)
	if err != nil {
		return err
	}
	changes := installed.Annotations[seedbed.DeliveryAnnotation] != i.chart.digest
	switch {
	case prune.UID != "" && (prune.DeletionTimestamp != nil || prune.Annotations[pruneForAnnotation] != i.chart.digest):
		// That work may delete an object that the chart has again by now, so it must be gone before the chart is applied.
		if changes {
			p.explain(seedbed.ReasonAwaitingWorkAgent, "Waiting for the work agent to finish deleting ManifestWork %s/%s", p.cluster, pruneWork)
		}
		return i.deleteOnceApplied(ctx, p, prune)
	case changes && prune.UID == "" && (installed.UID != "" || p.hasSeedlet):
		if err := i.createPruneWork(ctx, p, prune, installed); err != nil {
			return err
		}
	}
	if err := i.apply(ctx, p, installWork, i.chart.spec); err != nil || changes {
		return err
	}
	return i.deleteOnceApplied(ctx, p, prune)
}

// obsoleteWork returns the name of one of the cluster's works that WorkReconciler is going to delete, or "".
func (i *Installer) obsoleteWork(ctx context.Context, cluster string) (string, error) {
	works := &workv1.ManifestWorkList{}
	err := i.client.List(ctx, works, client.InNamespace(cluster), client.UnsafeDisableDeepCopy)
	var names []string
	for n := range works.Items {
		if !IsCurrentWork(works.Items[n].Name) {
			names = append(names, works.Items[n].Name)
		}
	}
	if len(names) == 0 {
		return "", err
	}
	return slices.Min(names), nil
}

// createPruneWork stores the objects that the chart no longer has, before the install work forgets them. It also includes those that the
// chart has only with other values, in case an install work that had them was lost.
func (i *Installer) createPruneWork(ctx context.Context, p *pass, prune, installed *workv1.ManifestWork) error {
	spec := workv1.ManifestWorkSpec{}
	seen := slices.Clone(i.chart.objects)
	for _, obj := range slices.Concat(objectsOf(installed.Spec), i.chart.optional) {
		if obj.GetKind() == "Namespace" || slices.ContainsFunc(seen, func(other *unstructured.Unstructured) bool { return identifierOf(other) == identifierOf(obj) }) {
			continue
		}
		seen = append(seen, obj)
		spec.Workload.Manifests = append(spec.Workload.Manifests, manifestOf(withoutEffect(obj)))
		spec.ManifestConfigs = append(spec.ManifestConfigs, createOnly(identifierOf(obj)))
	}
	if len(spec.Workload.Manifests) == 0 || seedstatus.Paused(p.seed) {
		return nil
	}
	prune.Annotations = map[string]string{pruneForAnnotation: i.chart.digest}
	return i.writeWork(ctx, prune, spec)
}

// withoutEffect returns an object that grants and says nothing. The work agent creates it for a moment if the spoke does not have it.
func withoutEffect(obj *unstructured.Unstructured) *unstructured.Unstructured {
	inert := obj.DeepCopy()
	inert.SetLabels(nil)
	inert.SetAnnotations(nil)
	for _, field := range []string{"rules", "subjects", "data", "type"} {
		delete(inert.Object, field)
	}
	return inert
}

func identifierOf(obj *unstructured.Unstructured) workv1.ResourceIdentifier {
	resource, _ := meta.UnsafeGuessKindToResource(obj.GroupVersionKind()) // The chart has only kinds with regular plurals.
	return workv1.ResourceIdentifier{Group: resource.Group, Resource: resource.Resource, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// deleteOnceApplied deletes the prune work once the agent has tried to take ownership of its objects.
func (i *Installer) deleteOnceApplied(ctx context.Context, p *pass, prune *workv1.ManifestWork) error {
	applied := meta.FindStatusCondition(prune.Status.Conditions, workv1.WorkApplied)
	if applied == nil || applied.ObservedGeneration != prune.Generation || prune.DeletionTimestamp != nil || seedstatus.Paused(p.seed) {
		return nil
	}
	return client.IgnoreNotFound(i.client.Delete(ctx, prune, client.Preconditions{UID: &prune.UID}))
}
