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

// Resources is the key kubernetesResources of version 3. Its webhooks have v1beta1 semantics, but are decoded into the v1
// types, which have the same keys.
type Resources struct {
	CommonResources
	CustomResourceDefinitions       []CRD                                     `json:"customResourceDefinitions,omitempty"`
	MutatingWebhookConfigurations   []Webhooks[admissionv1.MutatingWebhook]   `json:"mutatingWebhookConfigurations,omitempty"`
	ValidatingWebhookConfigurations []Webhooks[admissionv1.ValidatingWebhook] `json:"validatingWebhookConfigurations,omitempty"`
	ServiceAccounts                 []NamedAccount                            `json:"serviceAccounts,omitempty"`
	Services                        []ExtraService                            `json:"services,omitempty"`
}

// CommonResources holds the resources that versions 2 and 3 write in the same way.
type CommonResources struct {
	Pod     Pod      `json:"pod,omitzero"`
	Secrets []Secret `json:"secrets,omitempty"`
	// CustomResources maps the name of a CRD to complete objects of that CRD.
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

// Secret is a Secret that the pod spec declares.
type Secret struct {
	Name        string            `json:"name"`
	Type        corev1.SecretType `json:"type,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Data        map[string][]byte `json:"data,omitempty"`
	StringData  map[string]string `json:"stringData,omitempty"`
}

// Metadata is the metadata of an object that the pod spec declares.
type Metadata struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// NamedAccount is an additional ServiceAccount, which the application's Pods do not use.
type NamedAccount struct {
	Name string `json:"name"`
	Account
}

// Webhooks is a mutating or validating webhook configuration.
type Webhooks[Webhook any] struct {
	Metadata
	Webhooks []Webhook `json:"webhooks"`
}

// ExtraService is an additional Service. Its spec is applied unchanged.
type ExtraService struct {
	Metadata
	Spec corev1.ServiceSpec `json:"spec"`
}

// CRD is a CustomResourceDefinition.
type CRD struct {
	Metadata
	Spec Versioned[apiextensionsv1.CustomResourceDefinitionSpec, apiextensionsv1beta1.CustomResourceDefinitionSpec] `json:"spec"`
}

// Ingress is an Ingress that the pod spec declares.
type Ingress struct {
	Metadata
	Spec Versioned[networkingv1.IngressSpec, networkingv1beta1.IngressSpec] `json:"spec"`
}

// Versioned holds a spec in the API version in which it was written. Both fields are nil if the spec is missing.
type Versioned[Stable, Beta any] struct {
	V1      *Stable
	V1beta1 *Beta
}

func (v *Versioned[Stable, Beta]) decode(d *decoder, value any, path *field.Path) {
	v.V1, v.V1beta1 = decodeEither[Stable, Beta](d, value, path)
}

// MarshalJSON implements json.Marshaler.
func (v Versioned[Stable, Beta]) MarshalJSON() ([]byte, error) {
	if v.V1 != nil {
		return json.Marshal(v.V1)
	}
	return json.Marshal(v.V1beta1)
}
