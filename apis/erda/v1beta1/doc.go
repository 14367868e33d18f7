// Package v1beta1 holds Seedbed's types for the core.erda.cloud API group. They are
// wire-compatible with those of the Erda operator.
//
// +kubebuilder:object:generate=true
// +groupName=core.erda.cloud
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "core.erda.cloud", Version: "v1beta1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Erda{}, &ErdaList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Annotations of an application or a component that steer what it becomes.
const (
	// SSLAnnotation, on an application, makes its public URLs https.
	SSLAnnotation = "erda.erda.cloud/ssl-enabled"
	// IngressAnnotations holds a YAML map of annotations for the Ingress.
	IngressAnnotations = "erda.erda.cloud/ingress-annotations"
	// PodAnnotations holds a YAML map of annotations for the Pods.
	PodAnnotations = "erda.erda.cloud/component-annotations"
	// AccountAnnotation names the Pods' ServiceAccount.
	AccountAnnotation = "erda.erda.cloud/component-service-account"
	// PrivilegedAnnotation makes the container privileged.
	PrivilegedAnnotation = "erda.erda.cloud/component-security-context-privileged"
)

// Keys in a component's labels that keep its Pods away from others with the same key.
const (
	CPUBound = "cpu_bound"
	IOBound  = "io_bound"
)

// Labels on what an Erda becomes. The format's document names one family, and its operator sets the other.
const (
	OperatorLabel         = "app.erda.cloud/operator"
	ComponentLabel        = "app.erda.cloud/component"
	JobNameLabel          = "app.erda.cloud/job-name"
	JobTypeLabel          = "app.erda.cloud/job-type"
	DocumentOperatorLabel = "erda.io/erda-operator"
	ApplicationLabel      = "erda.io/erda-operator-app"
	DocumentJobTypeLabel  = "erda.io/job-type"
)
