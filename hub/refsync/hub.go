package refsync

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// hubCache watches every namespace, so it keeps only names and versions, and accounts' pull
// Secrets. Even annotations go: kubectl puts a copy of a Secret's data there.
func hubCache(mgr manager.Manager) (cache.Cache, error) {
	return cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: strip,
	})
}

func strip(item any) (any, error) {
	if obj, ok := item.(client.Object); ok {
		obj.SetAnnotations(nil)
		obj.SetLabels(nil)
		obj.SetManagedFields(nil)
		obj.SetOwnerReferences(nil)
	}
	return item, nil
}

// cached returns an empty object of the sort that the cache holds for a kind.
func cached(kind string) client.Object {
	if kind == reference.ServiceAccount {
		return &corev1.ServiceAccount{}
	}
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: kind}}
}

// Changes wakes the workloads of a kind that refer to an object of the other kind, when that changes.
func (s *Syncer) Changes(kind workload.Kind, referred string) source.Source {
	return s.Watch(referred, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		requests, err := workload.Requests(ctx, s.workloads, kind,
			client.InNamespace(obj.GetNamespace()), workload.ReferringTo(seedbed.Reference{Kind: referred, Name: obj.GetName()}))
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot wake the workloads that refer to an object")
		}
		return requests
	}))
}

func (s *Syncer) cachedVersion(ctx context.Context, namespace string, name seedbed.Reference) (string, error) {
	if reference.OnlyLent(name) {
		return "", nil
	}
	obj := cached(name.Kind)
	if err := s.versions.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name.Name}, obj); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return reference.Version(obj), nil
}

// read returns the hub's object, or nil.
func (s *Syncer) read(ctx context.Context, namespace string, name seedbed.Reference) (client.Object, error) {
	var obj client.Object
	switch name.Kind {
	case reference.ConfigMap:
		obj = &corev1.ConfigMap{}
	case reference.Secret:
		obj = &corev1.Secret{}
	default:
		obj = &corev1.ServiceAccount{}
	}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name.Name}, obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// withhold says why an object may not leave the hub, if that is so.
func (s *Syncer) withhold(obj client.Object) string {
	secret, ok := obj.(*corev1.Secret)
	switch {
	case !ok:
		return ""
	case secret.Namespace == s.namespace:
		return "this namespace holds the Seeds' credentials"
	case secret.Type == corev1.SecretTypeServiceAccountToken, metav1.HasAnnotation(secret.ObjectMeta, corev1.ServiceAccountNameKey):
		return "it holds a service-account token"
	}
	return ""
}

// PullSecrets names the pull Secrets of a ServiceAccount on the hub, if there is one.
func (s *Syncer) PullSecrets(ctx context.Context, namespace, account string) ([]string, error) {
	return pullSecrets(ctx, s.versions, namespace, account)
}

// CheckAccount returns ErrOutdated while the binding lacks the pull Secrets of an account
// that has only just been made. A Pod could not gain them later.
func (s *Syncer) CheckAccount(ctx context.Context, ref transport.Ref) error {
	reader := s.live
	if ref.Binding.Account == reference.DefaultAccount {
		reader = s.versions // most Pods have it, and it is as old as the namespace
	}
	names, err := pullSecrets(ctx, reader, ref.Key.Namespace, ref.Binding.Account)
	if err == nil && !slices.Equal(names, ref.Binding.PullSecrets) {
		return transport.ErrOutdated
	}
	return err
}

func pullSecrets(ctx context.Context, reader client.Reader, namespace, name string) (names []string, err error) {
	if name == "" {
		return nil, nil
	}
	account := &corev1.ServiceAccount{}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, account); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	for _, secret := range account.ImagePullSecrets {
		if len(names) < reference.Max && len(validation.IsDNS1123Subdomain(secret.Name)) == 0 {
			names = append(names, secret.Name)
		}
	}
	return names, nil
}
