package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultDatacenter is the name of the one datacenter of a Seed that declares none.
const DefaultDatacenter = "default"

// Datacenter is a named group of a spoke's nodes.
type Datacenter struct {
	// provider names who runs the nodes, such as aws or bringyourown. Seed selectors see it as the label seedbed.dev/provider.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	// +optional
	Provider string `json:"provider,omitempty"`

	// labels describe the datacenter. Seed selectors see them together with the Seed's own labels, and these win for the same
	// key.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	PodSettings `json:",inline"`

	// maxWorkloads is the most unfinished workloads that may be placed here. If it is unset, there is no limit.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxWorkloads *int32 `json:"maxWorkloads,omitempty"`

	// capacity is how much may be placed here. Set it for nodes that autoscale: it replaces the capacity that the seedlet
	// reports. CPU, memory, ephemeral storage and Pods have no limit unless it names them.
	// +kubebuilder:validation:XValidation:rule="self.all(name, name in ['cpu', 'memory', 'ephemeral-storage', 'pods'] || name.startsWith('hugepages-') || (name.contains('/') && !name.startsWith('requests.') && !name.startsWith('limits.')))",message="use the resource names of a container's requests, such as cpu, memory or nvidia.com/gpu"
	// +optional
	Capacity Resources `json:"capacity,omitempty"`

	// startTimeout is how long a workload's Pod may wait for a node here before the hub tries another datacenter. The default is
	// 2m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}[hms])+$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s or 10m"
	// +optional
	StartTimeout *metav1.Duration `json:"startTimeout,omitempty"`

	// namespaceSelector selects the hub namespaces whose workloads may be placed here. If it is unset, all may.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// PodSettings is the part of a datacenter that is applied to its Pods.
type PodSettings struct {
	// nodeSelector selects the datacenter's nodes. It is added to every Pod, and wins over the Pod's own value for the same key.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// tolerations are added to every Pod.
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// httpProxy is set as HTTP_PROXY and HTTPS_PROXY, in upper and lower case, in every container that does not set them itself.
	// +optional
	HTTPProxy string `json:"httpProxy,omitempty"`

	// noProxy is a comma-separated list that is set as NO_PROXY, in upper and lower case, in every container that does not set
	// that itself.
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
