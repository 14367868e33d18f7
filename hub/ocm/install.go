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

// The works that hold no Parcel.
const (
	lookWork    = "seedbed-look"
	installWork = "seedbed-install"
)

// installedBy holds the id of the fleet whose work made an object of the seedlet's chart.
const (
	installedBy     = "seedbed.dev/installed-by"
	installedByPath = `.metadata.annotations.seedbed\.dev/installed-by`
)

// The ordinals of the look's manifests.
const (
	lookAtCluster int32 = iota
	lookAtSeedlet
)

// look only reads. It finds the cluster's id, and whether it has a seedlet, which the agent would take over.
func look() workv1.ManifestWorkSpec {
	cluster := feedBack(workv1.ResourceIdentifier{Resource: "namespaces", Name: metav1.NamespaceSystem}, ".metadata.uid")
	seedlet := feedBack(workv1.ResourceIdentifier{Group: rbacv1.GroupName, Resource: "clusterroles", Name: string(install.Seedlet)}, installedByPath)
	cluster.UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}
	seedlet.UpdateStrategy = cluster.UpdateStrategy
	return workv1.ManifestWorkSpec{
		Workload: workv1.ManifestsTemplate{Manifests: []workv1.Manifest{
			lookAtCluster: named(corev1.SchemeGroupVersion.WithKind("Namespace"), metav1.NamespaceSystem),
			lookAtSeedlet: named(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), string(install.Seedlet)),
		}},
		ManifestConfigs: []workv1.ManifestConfigOption{cluster, seedlet},
		DeleteOption:    orphan(), // an agent too old to know ReadOnly must not delete these
	}
}

// installation holds the seedlet's chart. It outlives its work, so that losing that stops no workload.
func installation(ctx context.Context, values install.Values, fleetID string) (workv1.ManifestWorkSpec, error) {
	objects, err := install.Seedlet.Render(ctx, install.Merge(values, install.Values{"ocm": true}))
	if err != nil {
		return workv1.ManifestWorkSpec{}, fmt.Errorf("the seedlet's values: %w", err)
	}
	manifests := []workv1.Manifest{named(corev1.SchemeGroupVersion.WithKind("Namespace"), seedbed.SystemNamespace)}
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
		DeleteOption: orphan(),
	}, nil
}

func orphan() *workv1.DeleteOption {
	return &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
}

func named(kind schema.GroupVersionKind, name string) workv1.Manifest {
	obj := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}
	obj.SetGroupVersionKind(kind)
	raw, _ := json.Marshal(obj) // strings always encode
	return workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}}
}

// keepWork compares a note, since the API server adds defaults to the spec.
func (t *Transport) keepWork(ctx context.Context, l *link, name string, spec workv1.ManifestWorkSpec) (*workv1.ManifestWork, error) {
	work, err := readWork(ctx, t.client, l.cluster, name)
	if note := digest.Of(spec); err == nil && !l.paused && work.Annotations[seedbed.DeliveryAnnotation] != note {
		metav1.SetMetaDataAnnotation(&work.ObjectMeta, seedbed.DeliveryAnnotation, note)
		err = t.writeWork(ctx, work, spec)
	}
	return work, err
}
