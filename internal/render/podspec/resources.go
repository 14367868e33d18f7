package podspec

import (
	"encoding/json"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Resources is kubernetesResources in version 3. Webhooks are v1beta1, whose keys are those of v1.
type Resources struct {
	CommonResources
	CustomResourceDefinitions       []CRD                                     `json:"customResourceDefinitions,omitempty"`
	MutatingWebhookConfigurations   []Webhooks[admissionv1.MutatingWebhook]   `json:"mutatingWebhookConfigurations,omitempty"`
	ValidatingWebhookConfigurations []Webhooks[admissionv1.ValidatingWebhook] `json:"validatingWebhookConfigurations,omitempty"`
	ServiceAccounts                 []NamedAccount                            `json:"serviceAccounts,omitempty"`
	Services                        []ExtraService                            `json:"services,omitempty"`
}

// CommonResources are alike in versions 2 and 3.
type CommonResources struct {
	Pod     Pod      `json:"pod,omitzero"`
	Secrets []Secret `json:"secrets,omitempty"`
	// CustomResources holds whole objects, by the name of their CRD.
	CustomResources  map[string][]map[string]any `json:"customResources,omitempty"`
	IngressResources []Ingress                   `json:"ingressResources,omitempty"`
}

// Pod holds settings of the whole Pod.
type Pod struct {
	Labels                        map[string]string          `json:"labels,omitempty"`
	Annotations                   map[string]string          `json:"annotations,omitempty"`
	RestartPolicy                 corev1.RestartPolicy       `json:"restartPolicy,omitempty"`
	ActiveDeadlineSeconds         *int64                     `json:"activeDeadlineSeconds,omitempty"`
	TerminationGracePeriodSeconds *int64                     `json:"terminationGracePeriodSeconds,omitempty"`
	SecurityContext               *corev1.PodSecurityContext `json:"securityContext,omitempty"`
	ReadinessGates                []corev1.PodReadinessGate  `json:"readinessGates,omitempty"`
	DNSPolicy                     corev1.DNSPolicy           `json:"dnsPolicy,omitempty"`
	HostNetwork                   bool                       `json:"hostNetwork,omitempty"`
	HostPID                       bool                       `json:"hostPID,omitempty"`
	PriorityClassName             string                     `json:"priorityClassName,omitempty"`
	Priority                      *int32                     `json:"priority,omitempty"`
}

// Secret is one that the spec declares.
type Secret struct {
	Name        string            `json:"name"`
	Type        corev1.SecretType `json:"type,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Data        map[string][]byte `json:"data,omitempty"`
	StringData  map[string]string `json:"stringData,omitempty"`
}

// Metadata is that of a further object.
type Metadata struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// NamedAccount is one that the Pod does not use.
type NamedAccount struct {
	Name string `json:"name"`
	Account
}

// Webhooks is one configuration.
type Webhooks[Webhook any] struct {
	Metadata
	Webhooks []Webhook `json:"webhooks"`
}

// ExtraService is used as it is written.
type ExtraService struct {
	Metadata
	Spec corev1.ServiceSpec `json:"spec"`
}

// CRD is a CustomResourceDefinition.
type CRD struct {
	Metadata
	Spec Versioned[apiextensionsv1.CustomResourceDefinitionSpec, apiextensionsv1beta1.CustomResourceDefinitionSpec] `json:"spec"`
}

// Ingress is one that the spec declares.
type Ingress struct {
	Metadata
	Spec Versioned[networkingv1.IngressSpec, networkingv1beta1.IngressSpec] `json:"spec"`
}

// Versioned holds a spec in the version in which it was written. Both are nil if it was left out.
type Versioned[Stable, Beta any] struct {
	V1      *Stable
	V1beta1 *Beta
}

func (v *Versioned[Stable, Beta]) decode(d *decoder, value any, path *field.Path) {
	v.V1, v.V1beta1 = either[Stable, Beta](d, value, path)
}

// MarshalJSON implements json.Marshaler.
func (v Versioned[Stable, Beta]) MarshalJSON() ([]byte, error) {
	if v.V1 != nil {
		return json.Marshal(v.V1)
	}
	return json.Marshal(v.V1beta1)
}
