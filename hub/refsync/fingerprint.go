package refsync

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// Fingerprint identifies the data of a ConfigMap or Secret on the hub, and is empty if there is none. Unlike the object's version, it
// stays when only metadata changes. It includes the object's UID, so that one who may not read the object cannot test guesses at a password.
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

// Watch passes each change of an object of that kind on the hub to a handler.
func (s *Syncer) Watch(kind string, changed handler.EventHandler) source.Source {
	return source.Kind(s.informers, cached(kind), changed, reconciler.Changes(nil))
}
