package hub

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// cacheOptions limits the hub's cache to the objects that the controllers read, for the kinds that they do not need in full.
func cacheOptions(config *rest.Config, options Options, fleetID string) (cache.Options, error) {
	hubNamespace := cache.ByObject{Namespaces: map[string]cache.Config{options.Namespace: {}}}
	byObject := map[client.Object]cache.ByObject{
		&corev1.Secret{}: hubNamespace, &corev1.ServiceAccount{}: hubNamespace,
		&apiregistrationv1.APIService{}: {Field: fields.OneTermEqualSelector("metadata.name", seedbed.GatewayAPIService)},
		&corev1.Pod{}:                   {Namespaces: hubNamespace.Namespaces, Label: labels.SelectorFromSet(labels.Set(install.Hub.Labels()))},
		&appsv1.ControllerRevision{}:    {Namespaces: hubNamespace.Namespaces, Label: templates.Selector},
	}
	if options.OCM.Enabled {
		byObject[&workv1.ManifestWork{}] = ocm.CacheOptions(fleetID)
	}
	httpClient, err := rest.HTTPClientFor(config)
	sandboxes := workload.SandboxWatcher{Config: config, HTTPClient: httpClient, Selector: labels.Everything()}
	return cache.Options{
		ByObject: byObject,
		NewInformer: func(source toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return toolscache.NewSharedIndexInformer(sandboxes.Replace(source, obj), obj, resync, indexers)
		},
	}, err
}
