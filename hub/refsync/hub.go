package refsync

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// newMetadataCache returns a cache for references. It watches every namespace, so it keeps only names, versions and the pull
// Secrets of ServiceAccounts. It drops annotations too, because kubectl stores a copy of a Secret's data in one.
func newMetadataCache(mgr manager.Manager) (cache.Cache, error) {
	return cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: stripMetadata,
	})
}

func stripMetadata(item any) (any, error) {
	if obj, ok := item.(client.Object); ok {
		obj.SetAnnotations(nil)
		obj.SetLabels(nil)
		obj.SetManagedFields(nil)
		obj.SetOwnerReferences(nil)
	}
	return item, nil
}

// newCachedObject returns an empty object of the Go type that the metadata cache uses for a kind.
func newCachedObject(kind string) client.Object {
	if kind == reference.ServiceAccount {
		return &corev1.ServiceAccount{}
	}
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: kind}}
}

// WatchForWorkloads returns a source that enqueues the workloads of a kind when one of their references changes. referred is the
// kind of reference to watch.
func (s *Syncer) WatchForWorkloads(kind workload.Kind, referred string) source.Source {
	return s.Watch(referred, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		return workload.ReconcileRequests(ctx, s.workloads, kind,
			client.InNamespace(obj.GetNamespace()), workload.ReferringTo(seedbed.Reference{Kind: referred, Name: obj.GetName()}))
	}))
}

// cachedVersion returns the version of the hub's object, or "" if the object does not exist or is of a kind that is never sent.
func (s *Syncer) cachedVersion(ctx context.Context, namespace string, name seedbed.Reference) (string, error) {
	if reference.NeverSent(name) {
		return "", nil
	}
	obj := newCachedObject(name.Kind)
	if err := s.versions.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name.Name}, obj); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return reference.Version(obj), nil
}

// read returns the hub's object from the API server, or nil if it does not exist.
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

// withholdReason says why an object must not leave the hub. It returns "" for an object that may be sent.
func (s *Syncer) withholdReason(obj client.Object) string {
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

// PullSecrets returns the names of the pull Secrets of a ServiceAccount on the hub, or nil if the ServiceAccount does not exist.
func (s *Syncer) PullSecrets(ctx context.Context, namespace, account string) ([]string, error) {
	return pullSecrets(ctx, s.versions, namespace, account)
}

// CheckAccount returns transport.ErrOutdated while the binding's pull Secrets differ from the ServiceAccount's, as they can for a
// ServiceAccount that was just created. Pull Secrets cannot be added to a Pod later.
func (s *Syncer) CheckAccount(ctx context.Context, ref transport.Ref) error {
	reader := s.live
	if ref.Binding.Account == reference.DefaultAccount {
		// Most Pods use the default ServiceAccount. It is as old as the namespace, so the cache is good enough.
		reader = s.versions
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
		if len(names) < reference.MaxPerWorkload && len(validation.IsDNS1123Subdomain(secret.Name)) == 0 {
			names = append(names, secret.Name)
		}
	}
	return names, nil
}

// Fingerprint returns a digest of the data of a ConfigMap or Secret on the hub, or "" if the object does not exist. Unlike the
// object's version, it does not change with the metadata. The digest includes the object's UID, so that someone who may not read
// the object cannot use the digest to test guesses at a password.
func (s *Syncer) Fingerprint(ctx context.Context, namespace string, name seedbed.Reference) (string, error) {
	version, err := s.cachedVersion(ctx, namespace, name)
	if version == "" {
		return "", err
	}
	if known, ok := s.fingerprints.Get(version); ok {
		return known.(string), nil
	}
	obj, err := s.read(ctx, namespace, name)
	var data string
	switch obj := obj.(type) {
	case *corev1.ConfigMap:
		data = digest.Of(obj.Data) + digest.Of(obj.BinaryData)
	case *corev1.Secret:
		data = digest.Of(obj.Data)
	default:
		return "", err
	}
	fingerprint := digest.Of([]string{string(obj.GetUID()), data})
	s.fingerprints.Add(reference.Version(obj), fingerprint, time.Hour)
	return fingerprint, nil
}

// Watch returns a source that passes each change of a ConfigMap, Secret or ServiceAccount on the hub to the handler.
func (s *Syncer) Watch(kind string, changed handler.EventHandler) source.Source {
	return source.Kind(s.informers, newCachedObject(kind), changed, reconciler.Changes(nil))
}
