package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FleetQuota is an admin's cap on a namespace, across all Seeds. Work over it waits, and
// work that runs stays. If a namespace has several, all apply.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=seedbed,path=fleetquotas
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Workloads,type=integer,JSONPath=`.status.workloads`
// +kubebuilder:printcolumn:name=Max,type=integer,JSONPath=`.spec.maxWorkloads`
// +kubebuilder:printcolumn:name=Used,type=string,JSONPath=`.status.used`
// +kubebuilder:printcolumn:name=Hard,type=string,JSONPath=`.spec.hard`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type FleetQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the caps.
	Spec FleetQuotaSpec `json:"spec"`
	// status holds the namespace's use.
	// +optional
	Status FleetQuotaStatus `json:"status,omitzero"`
}

// FleetQuotaList is a list of FleetQuotas.
//
// +kubebuilder:object:root=true
type FleetQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FleetQuota `json:"items"`
}

// FleetQuotaSpec holds a namespace's caps. What it leaves out has none.
type FleetQuotaSpec struct {
	// hard caps the sum of the workloads' requests, such as cpu, memory or nvidia.com/gpu, and with requests.storage
	// the sum of their volume claims. If it caps cpu or memory, each workload must request that.
	// +kubebuilder:validation:XValidation:rule="self.all(name, name in ['cpu', 'memory', 'ephemeral-storage', 'pods', 'requests.storage'] || name.startsWith('hugepages-') || (name.contains('/') && !name.startsWith('requests.') && !name.startsWith('limits.')))",message="name resources as a container's requests do, such as cpu, memory or nvidia.com/gpu, and volumes as requests.storage"
	// +optional
	Hard Resources `json:"hard,omitempty"`

	// maxWorkloads caps the workloads that are placed and have not finished, paused ones included.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxWorkloads *int32 `json:"maxWorkloads,omitempty"`

	// maxPriority is the highest priority that a workload may ask for. Setting it also makes the
	// namespace's priorities count against other namespaces. Without it they count only within the namespace.
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxPriority *int32 `json:"maxPriority,omitempty"`
}

// FleetQuotaStatus holds a namespace's use. It trails the workloads by about two seconds.
type FleetQuotaStatus struct {
	// observedGeneration is the generation of the FleetQuota that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// used is the use of each resource in spec.hard.
	// +optional
	Used corev1.ResourceList `json:"used,omitempty"`

	// workloads counts those that are placed and have not finished.
	// +optional
	Workloads int64 `json:"workloads"`
}
