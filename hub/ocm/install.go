package ocm

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/install"
)

// These are the names of the works that hold no Parcel.
const (
	identifyWork = "seedbed-look"
	installWork  = "seedbed-install"
)

// installedBy is the annotation on each object of the seedlet's chart that holds the id of the fleet which installed it.
const (
	installedBy     = "seedbed.dev/installed-by"
	installedByPath = `.metadata.annotations.seedbed\.dev/installed-by`
)

// These are the ordinals of the manifests in the identify work.
const (
	clusterOrdinal int32 = iota
	seedletOrdinal
)

// identifySpec returns a read-only work. It finds the cluster's id, and whether the cluster already has a seedlet, which the work
// agent would take over if the hub installed its own.
func identifySpec() workv1.ManifestWorkSpec {
	cluster := feedbackConfig(workv1.ResourceIdentifier{Resource: "namespaces", Name: metav1.NamespaceSystem}, ".metadata.uid")
	seedlet := feedbackConfig(workv1.ResourceIdentifier{Group: rbacv1.GroupName, Resource: "clusterroles", Name: string(install.Seedlet)}, installedByPath)
	cluster.UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}
	seedlet.UpdateStrategy = cluster.UpdateStrategy
	return workv1.ManifestWorkSpec{
		Workload: workv1.ManifestsTemplate{Manifests: []workv1.Manifest{
			clusterOrdinal: emptyManifest(corev1.SchemeGroupVersion.WithKind("Namespace"), metav1.NamespaceSystem),
			seedletOrdinal: emptyManifest(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), string(install.Seedlet)),
		}},
		ManifestConfigs: []workv1.ManifestConfigOption{cluster, seedlet},
		DeleteOption:    keepObjects, // An agent that is too old to know ReadOnly must not delete these objects.
	}
}

// installSpec returns the work that installs the seedlet's chart. The chart's objects outlive the work, so that losing the work
// stops no workload.
func installSpec(ctx context.Context, values install.Values, fleetID string) (workv1.ManifestWorkSpec, error) {
	objects, err := install.Seedlet.Render(ctx, install.Merge(values, install.Values{"ocm": true}))
	if err != nil {
		return workv1.ManifestWorkSpec{}, fmt.Errorf("rendering the seedlet's chart with the given values: %w", err)
	}
	manifests := []workv1.Manifest{emptyManifest(corev1.SchemeGroupVersion.WithKind("Namespace"), seedbed.SystemNamespace)}
	for _, obj := range objects {
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{installedBy: fleetID}))
		raw, err := obj.MarshalJSON()
		if err != nil {
			return workv1.ManifestWorkSpec{}, err
		}
		manifests = append(manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}})
	}
	return workv1.ManifestWorkSpec{
		Workload: workv1.ManifestsTemplate{Manifests: manifests},
		ManifestConfigs: []workv1.ManifestConfigOption{{
			ResourceIdentifier: workv1.ResourceIdentifier{Resource: "namespaces", Name: seedbed.SystemNamespace},
			UpdateStrategy:     &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeCreateOnly},
		}},
		DeleteOption: keepObjects,
	}, nil
}

// keepObjects makes the work agent leave a work's objects on the spoke when the work is deleted.
var keepObjects = &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}

func emptyManifest(kind schema.GroupVersionKind, name string) workv1.Manifest {
	obj := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}
	obj.SetGroupVersionKind(kind)
	raw, _ := json.Marshal(obj) // Encoding strings cannot fail.
	return workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}}
}

// ensureWork creates or updates a work, unless the Seed is paused. It compares a digest in an annotation rather than the spec
// itself, because the API server adds defaults to the spec.
func (t *Transport) ensureWork(ctx context.Context, state *seedState, name string, spec workv1.ManifestWorkSpec) (*workv1.ManifestWork, error) {
	work, err := readWork(ctx, t.client, state.cluster, name)
	if specDigest := digest.Of(spec); err == nil && !state.paused && work.Annotations[seedbed.DeliveryAnnotation] != specDigest {
		metav1.SetMetaDataAnnotation(&work.ObjectMeta, seedbed.DeliveryAnnotation, specDigest)
		err = t.writeWork(ctx, work, spec)
	}
	return work, err
}
