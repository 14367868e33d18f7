package refsync

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// exportOf returns what a spoke gets of an object, with a note of its version.
func exportOf(original client.Object) client.Object {
	export := contentOf(original)
	export.SetAnnotations(labels.Merge(export.GetAnnotations(), labels.Set{seedbed.DeliveryAnnotation: sentVersion(original)}))
	return export
}

// contentOf is never immutable, so that a spoke's object can follow one that is made anew.
func contentOf(original client.Object) client.Object {
	metadata := metav1.ObjectMeta{
		Namespace: original.GetNamespace(), Name: original.GetName(), Labels: workload.ForwardedMetadata(original.GetLabels()), Annotations: workload.ForwardedMetadata(original.GetAnnotations()),
	}
	switch original := original.(type) {
	case *corev1.ConfigMap:
		return &corev1.ConfigMap{ObjectMeta: metadata, Data: original.Data, BinaryData: original.BinaryData}
	case *corev1.Secret:
		return &corev1.Secret{ObjectMeta: metadata, Type: original.Type, Data: original.Data}
	}
	// Its pull Secrets go by way of the binding, so that they are checked like any other.
	return &corev1.ServiceAccount{ObjectMeta: metadata, AutomountServiceAccountToken: original.(*corev1.ServiceAccount).AutomountServiceAccountToken}
}

// SavedVersion returns the SavedVersionAnnotation for a ConfigMap or Secret that goes into a backup.
func SavedVersion(original client.Object) string {
	return sentVersion(original) + " " + digest.Of(contentOf(original))
}

// sentVersion is the version that a restored object had in the backup, for as long as it has
// that content. A spoke that has a later version of it then keeps that.
func sentVersion(original client.Object) string {
	notes := original.GetAnnotations()
	_, overwrite := notes[seedbed.OverwriteCopyAnnotation]
	if version, content, saved := strings.Cut(notes[seedbed.SavedVersionAnnotation], " "); saved && !overwrite && content == digest.Of(contentOf(original)) {
		return version
	}
	return reference.Version(original)
}
