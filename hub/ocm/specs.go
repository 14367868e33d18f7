package ocm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/install"
)

// These are the names of the works that a cluster can have.
const (
	identifyWork = "seedbed-look"
	installWork  = "seedbed-install"
	pruneWork    = "seedbed-prune"
	linkWork     = "seedbed-link"
)

// IsCurrentWork reports whether the Installer manages a work with this name. Any other work of the fleet is obsolete.
func IsCurrentWork(name string) bool {
	return slices.Contains([]string{identifyWork, installWork, pruneWork, linkWork}, name)
}

// installedBy is the annotation on each object of the seedlet's chart that holds the id of the fleet which installed it.
const (
	installedBy     = "seedbed.dev/installed-by"
	installedByPath = `.metadata.annotations.seedbed\.dev/installed-by`
)

// These are the ordinals of the manifests in the identify work.
const (
	clusterOrdinal int32 = iota
	seedletOrdinal
	namespaceOrdinal
)

// identifySpec returns a read-only work. It finds the cluster's id, and whether the cluster already has a seedlet, which the work
// agent would take over if the hub installed its own. It also finds that seedlet's namespace.
func identifySpec() workv1.ManifestWorkSpec {
	cluster := feedbackConfig(workv1.ResourceIdentifier{Resource: "namespaces", Name: metav1.NamespaceSystem}, ".metadata.uid")
	seedlet := feedbackConfig(workv1.ResourceIdentifier{Group: rbacv1.GroupName, Resource: "clusterroles", Name: string(install.Seedlet)}, installedByPath)
	namespace := feedbackConfig(workv1.ResourceIdentifier{Group: rbacv1.GroupName, Resource: "clusterrolebindings", Name: string(install.Seedlet)}, ".subjects[0].namespace")
	cluster.UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}
	seedlet.UpdateStrategy, namespace.UpdateStrategy = cluster.UpdateStrategy, cluster.UpdateStrategy
	return workv1.ManifestWorkSpec{
		Workload: workv1.ManifestsTemplate{Manifests: []workv1.Manifest{
			clusterOrdinal:   emptyManifest(corev1.SchemeGroupVersion.WithKind("Namespace"), metav1.NamespaceSystem),
			seedletOrdinal:   emptyManifest(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), string(install.Seedlet)),
			namespaceOrdinal: emptyManifest(rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), string(install.Seedlet)),
		}},
		ManifestConfigs: []workv1.ManifestConfigOption{cluster, seedlet, namespace},
		DeleteOption:    keepObjects, // An agent that is too old to know ReadOnly must not delete these objects.
	}
}

// renderedChart is the seedlet's chart with the admin's values.
type renderedChart struct {
	objects []*unstructured.Unstructured
	// optional has the objects that the chart has with every option on.
	optional []*unstructured.Unstructured
	// spec is that of the install work, and digest is its digest.
	spec   workv1.ManifestWorkSpec
	digest string
}

func renderChart(ctx context.Context, values install.Values, fleetID string) (chart renderedChart, err error) {
	if chart.objects, err = install.Seedlet.Render(ctx, install.Merge(values, install.Values{"ocm": true})); err != nil {
		return chart, fmt.Errorf("rendering the seedlet's chart with the given values: %w", err)
	}
	var manifests []workv1.Manifest
	for _, obj := range chart.objects {
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{installedBy: fleetID}))
		manifests = append(manifests, manifestOf(obj))
	}
	chart.spec = inNamespace(seedbed.SystemNamespace, manifests...)
	// An update would erase the key that the seedlet has stored.
	chart.spec.ManifestConfigs = append(chart.spec.ManifestConfigs, createOnly(workv1.ResourceIdentifier{Resource: "secrets", Namespace: seedbed.SystemNamespace, Name: seedbed.AgentKeyName}))
	chart.digest = digest.Of(chart.spec)
	chart.optional, err = install.Seedlet.Render(ctx, install.Values{
		"ocm": true, "credential": install.Values{"permanent": true}, "applications": install.Values{"trustedNamespaces": []any{"any"}},
	})
	return chart, err
}

// linkSpec returns the work that gives a seedlet its link credential. Only that cluster's work agent and the hub's admins can read it.
func linkSpec(namespace string, issued credential.Link) workv1.ManifestWorkSpec {
	secret := &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: seedbed.LinkName}}
	issued.StoreIn(secret)
	return inNamespace(namespace, manifestOf(secret))
}

// inNamespace returns a work that creates a namespace if it is missing, and applies the manifests. The objects outlive the work, so that
// losing the work stops nothing.
func inNamespace(namespace string, manifests ...workv1.Manifest) workv1.ManifestWorkSpec {
	return workv1.ManifestWorkSpec{
		Workload:        workv1.ManifestsTemplate{Manifests: append([]workv1.Manifest{emptyManifest(corev1.SchemeGroupVersion.WithKind("Namespace"), namespace)}, manifests...)},
		ManifestConfigs: []workv1.ManifestConfigOption{createOnly(workv1.ResourceIdentifier{Resource: "namespaces", Name: namespace})},
		DeleteOption:    keepObjects,
	}
}

func createOnly(resource workv1.ResourceIdentifier) workv1.ManifestConfigOption {
	return workv1.ManifestConfigOption{ResourceIdentifier: resource, UpdateStrategy: &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeCreateOnly}}
}

// keepObjects makes the work agent leave a work's objects on the spoke when the work is deleted.
var keepObjects = &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}

func emptyManifest(kind schema.GroupVersionKind, name string) workv1.Manifest {
	obj := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}
	obj.SetGroupVersionKind(kind)
	return manifestOf(obj)
}

func manifestOf(obj runtime.Object) workv1.Manifest {
	raw, _ := json.Marshal(obj) // An API object always encodes.
	return workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}}
}

// objectsOf returns the objects in a work's manifests.
func objectsOf(spec workv1.ManifestWorkSpec) (objects []*unstructured.Unstructured) {
	for _, manifest := range spec.Workload.Manifests {
		if obj := (&unstructured.Unstructured{}); obj.UnmarshalJSON(manifest.Raw) == nil {
			objects = append(objects, obj)
		}
	}
	return objects
}
