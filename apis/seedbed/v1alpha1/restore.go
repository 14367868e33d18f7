package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RestoreMark returns the value of RestoredAnnotation, and whether the object has it as an annotation or as a label.
func RestoreMark(obj metav1.Object) (mark string, restored bool) {
	if mark, restored = obj.GetAnnotations()[RestoredAnnotation]; !restored {
		mark, restored = obj.GetLabels()[RestoredAnnotation]
	}
	return mark, restored
}
