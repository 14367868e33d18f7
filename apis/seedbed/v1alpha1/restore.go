package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RestoreMark returns the value of RestoredAnnotation, which an object may have as a label, and whether it has either.
func RestoreMark(obj metav1.Object) (mark string, restored bool) {
	if mark, restored = obj.GetAnnotations()[RestoredAnnotation]; !restored {
		mark, restored = obj.GetLabels()[RestoredAnnotation]
	}
	return mark, restored
}
