package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FleetQuota limits what the workloads of a namespace may use across all Seeds. A workload that would exceed it waits.
// Lowering it stops no running workload. If a namespace has several FleetQuotas, all of them apply.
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

	// spec holds the limits.
	Spec FleetQuotaSpec `json:"spec"`
	// status says how much the namespace uses.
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

// FleetQuotaSpec holds a namespace's limits. Anything that it does not name has no limit.
type FleetQuotaSpec struct {
	// hard limits the sum of the workloads' requests, such as cpu, memory or nvidia.com/gpu. The key requests.storage limits the
	// sum of their PVCs. If it limits cpu or memory, every workload must request that resource.
	// +kubebuilder:validation:XValidation:rule="self.all(name, name in ['cpu', 'memory', 'ephemeral-storage', 'pods', 'requests.storage'] || name.startsWith('hugepages-') || (name.contains('/') && !name.startsWith('requests.') && !name.startsWith('limits.')))",message="use the resource names of a container's requests, such as cpu, memory or nvidia.com/gpu, or requests.storage for PVCs"
	// +optional
	Hard Resources `json:"hard,omitempty"`

	// maxWorkloads limits the number of workloads that are placed and have not finished. Paused workloads count.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxWorkloads *int32 `json:"maxWorkloads,omitempty"`

	// maxPriority is the highest priority that a workload may ask for. Setting it also makes the namespace's priorities count
	// against other namespaces. Without it, priorities count only within the namespace.
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxPriority *int32 `json:"maxPriority,omitempty"`
}

// FleetQuotaStatus says how much a namespace uses. It is about two seconds behind the workloads.
type FleetQuotaStatus struct {
	// observedGeneration is the generation of the FleetQuota that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// used is how much the namespace uses of each resource in spec.hard.
	// +optional
	Used corev1.ResourceList `json:"used,omitempty"`

	// workloads is the number of workloads that are placed and have not finished.
	// +optional
	Workloads int64 `json:"workloads"`
}
