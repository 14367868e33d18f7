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

// Annotations of an application or a component that change the objects that are rendered for it.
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

// Keys in a component's labels. Pods with one of these prefer nodes that run no other Pod with the same key.
const (
	CPUBound = "cpu_bound"
	IOBound  = "io_bound"
)

// Labels on the objects that are rendered for an Erda. The format's documentation names those of erda.io, and the Erda
// operator sets those of app.erda.cloud, so Seedbed sets both.
const (
	OperatorLabel         = "app.erda.cloud/operator"
	ComponentLabel        = "app.erda.cloud/component"
	JobNameLabel          = "app.erda.cloud/job-name"
	JobTypeLabel          = "app.erda.cloud/job-type"
	DocumentOperatorLabel = "erda.io/erda-operator"
	ApplicationLabel      = "erda.io/erda-operator-app"
	DocumentJobTypeLabel  = "erda.io/job-type"
)
