package ocm

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/labels"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// CacheOptions has the hub's cache hold only this fleet's works, and none of the copies and Secrets in them.
func CacheOptions(fleetID string) cache.ByObject {
	return cache.ByObject{Label: labels.SelectorFromSet(labels.Set{seedbed.FleetLabel: fleetID}), Transform: slim}
}

func slim(item any) (_ any, err error) {
	work, ok := item.(*workv1.ManifestWork)
	if !ok {
		return item, nil
	}
	work.ManagedFields = nil
	if p := parcelIn(work); p.Spec.Name != "" {
		p.Spec.Content = ""
		work.Spec.Workload.Manifests[0].Raw, err = json.Marshal(p)
	}
	return work, err
}

const bySubject = "subject"

// About selects the works of a cluster by their subject. Leave a part empty for any, from the right. With no kind, it selects those of a namespace.
func About(cluster, kind, namespace, name string) []client.ListOption {
	return []client.ListOption{client.InNamespace(cluster), client.MatchingFields{bySubject: subjectKey(kind, namespace, name)}, client.UnsafeDisableDeepCopy}
}

func subjectKey(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

func index(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &workv1.ManifestWork{}, bySubject, func(obj client.Object) []string {
		s := parcelIn(obj.(*workv1.ManifestWork)).Spec
		if s.Name == "" {
			return nil
		}
		return []string{subjectKey(s.Kind, s.Namespace, s.Name), subjectKey(s.Kind, s.Namespace, ""), subjectKey(s.Kind, "", ""), subjectKey("", s.Namespace, "")}
	})
}
