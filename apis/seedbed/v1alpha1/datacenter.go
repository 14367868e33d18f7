package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultDatacenter is the one datacenter of a Seed that declares none.
const DefaultDatacenter = "default"

// Datacenter is a slice of a spoke's nodes.
type Datacenter struct {
	// provider names who runs the nodes, such as aws or bringyourown.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	// +optional
	Provider string `json:"provider,omitempty"`

	// labels describe the datacenter. Seed selectors see them on top of the
	// Seed's own labels.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	PodSettings `json:",inline"`

	// maxWorkloads caps the unfinished workloads placed here. Unset means no cap.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxWorkloads *int32 `json:"maxWorkloads,omitempty"`

	// capacity, for nodes that autoscale, is how much may be placed here. It overrides the
	// seedlet's report. CPU, memory, storage and Pods have no limit unless it names them.
	// +kubebuilder:validation:XValidation:rule="self.all(name, name in ['cpu', 'memory', 'ephemeral-storage', 'pods'] || name.startsWith('hugepages-') || (name.contains('/') && !name.startsWith('requests.') && !name.startsWith('limits.')))",message="name resources as a container's requests do, such as cpu, memory or nvidia.com/gpu"
	// +optional
	Capacity Resources `json:"capacity,omitempty"`

	// startTimeout is how long a workload may wait for a node here before it is tried
	// elsewhere. The default is 2m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}[hms])+$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s or 10m"
	// +optional
	StartTimeout *metav1.Duration `json:"startTimeout,omitempty"`

	// namespaceSelector picks the hub namespaces that may place workloads here.
	// Unset means all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// PodSettings is the part of a datacenter that reaches its Pods.
type PodSettings struct {
	// nodeSelector picks the datacenter's nodes. It is added to every Pod, and wins
	// over a Pod's own value for the same key.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// tolerations are added to every Pod.
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// httpProxy becomes HTTP_PROXY and HTTPS_PROXY, in both cases, in every
	// container that does not set them itself.
	// +optional
	HTTPProxy string `json:"httpProxy,omitempty"`

	// noProxy is a comma-separated list that becomes NO_PROXY in the same way.
	// +optional
	NoProxy string `json:"noProxy,omitempty"`
}

// EffectiveDatacenters returns the declared datacenters, or the default one.
func (s *SeedSpec) EffectiveDatacenters() map[string]Datacenter {
	if len(s.Datacenters) == 0 {
		return map[string]Datacenter{DefaultDatacenter: {}}
	}
	return s.Datacenters
}
