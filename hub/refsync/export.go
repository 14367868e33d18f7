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

// exportOf returns the object to send to a spoke, with an annotation that records the version of the original.
func exportOf(original client.Object) client.Object {
	export := contentOf(original)
	export.SetAnnotations(labels.Merge(export.GetAnnotations(), labels.Set{seedbed.DeliveryAnnotation: sentVersion(original)}))
	return export
}

// contentOf returns the parts of an object that may leave the hub. The result is never immutable, so that the spoke's object can
// be updated if the original is deleted and created again.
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
	// A ServiceAccount's pull Secrets are left out. They are listed in the binding instead, so that they are checked
	// like any other reference.
	return &corev1.ServiceAccount{ObjectMeta: metadata, AutomountServiceAccountToken: original.(*corev1.ServiceAccount).AutomountServiceAccountToken}
}

// SavedVersion returns the SavedVersionAnnotation for a ConfigMap or Secret that goes into a backup.
func SavedVersion(original client.Object) string {
	return sentVersion(original) + " " + digest.Of(contentOf(original))
}

// sentVersion returns the version to record on the spoke's object. A restored object keeps the version that it had in the backup
// for as long as its content is unchanged, so that it does not overwrite a newer version on the spoke.
func sentVersion(original client.Object) string {
	annotations := original.GetAnnotations()
	_, overwrite := annotations[seedbed.OverwriteCopyAnnotation]
	if version, content, saved := strings.Cut(annotations[seedbed.SavedVersionAnnotation], " "); saved && !overwrite && content == digest.Of(contentOf(original)) {
		return version
	}
	return reference.Version(original)
}
