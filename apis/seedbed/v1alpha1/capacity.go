package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources maps resource names to quantities that an admin sets.
//
// +kubebuilder:validation:MaxProperties=24
// +kubebuilder:validation:XValidation:rule="self.all(name, type(self[name]) == int ? self[name] >= 0 : !self[name].startsWith('-'))",message="a quantity must not be negative"
type Resources map[corev1.ResourceName]resource.Quantity

// Amounts maps resource names to integers: millicores for CPU, and whole units for all other resources.
type Amounts map[corev1.ResourceName]int64

// NodeReport is a seedlet's summary of its spoke's nodes.
type NodeReport struct {
	// groups divides the nodes by the set of datacenters that they belong to, so that each node is counted once.
	// +listType=atomic
	// +optional
	Groups []NodeGroup `json:"groups,omitempty"`

	// runtimeClasses maps the name of each RuntimeClass to its Pod overhead.
	// +optional
	RuntimeClasses map[string]Amounts `json:"runtimeClasses,omitempty"`

	// gVisorClasses lists the RuntimeClasses that run gVisor, judging by the name of their handler.
	// +listType=atomic
	// +optional
	GVisorClasses []string `json:"gVisorClasses,omitempty"`

	// sidecars maps the name of each sidecar runtime that requests resources to the requests that it adds to a Pod.
	// +optional
	Sidecars map[string]Amounts `json:"sidecars,omitempty"`

	// storageClasses lists the names of the spoke's StorageClasses.
	// +listType=atomic
	// +optional
	StorageClasses []string `json:"storageClasses,omitempty"`

	// defaultStorage says whether the spoke has a default StorageClass.
	// +optional
	DefaultStorage bool `json:"defaultStorage,omitempty"`
}

// NodeGroup summarizes the nodes that belong to exactly the same datacenters.
type NodeGroup struct {
	// datacenters lists the datacenters that the nodes belong to.
	// +listType=atomic
	Datacenters []string `json:"datacenters"`

	// nodes is the number of nodes in the group that accept new Pods.
	// +optional
	Nodes int32 `json:"nodes,omitempty"`

	// allocatable is the sum of the nodes' allocatable resources, with their Pod slots as "pods". A node that accepts no new
	// Pods adds only what the fleet's Pods already use on it.
	// +optional
	Allocatable Amounts `json:"allocatable,omitempty"`

	// others is the sum of the requests of the Pods that do not belong to the fleet, and that a new Pod would not preempt.
	// +optional
	Others Amounts `json:"others,omitempty"`

	// ours is the sum of the requests of the fleet's Pods.
	// +optional
	Ours Amounts `json:"ours,omitempty"`

	// largest describes the largest nodes as they would be without the fleet's Pods. A Pod that fits no entry fits no node.
	// +listType=atomic
	// +optional
	Largest []Amounts `json:"largest,omitempty"`

	// largestFree lists the free resources of the nodes that have the most free now. A Pod that fits no entry has to wait.
	// +listType=atomic
	// +optional
	LargestFree []Amounts `json:"largestFree,omitempty"`

	// runtimeClasses lists the RuntimeClasses whose node selector matches at least one of the nodes.
	// +listType=atomic
	// +optional
	RuntimeClasses []string `json:"runtimeClasses,omitempty"`

	// labels describes the labels of the nodes that accept new Pods. If it is unset, the labels are not known.
	// +optional
	Labels *NodeLabels `json:"labels,omitempty"`
}

// NodeLabels describes the labels of a group's nodes. A node's name counts as its label "metadata.name".
type NodeLabels struct {
	// common holds the labels that all nodes of the group have.
	// +optional
	Common map[string]string `json:"common,omitempty"`

	// sets divides the nodes by the labels that they do not have in common.
	// +listType=atomic
	// +optional
	Sets []NodeSet `json:"sets,omitempty"`

	// unlisted names the labels that are in neither common nor sets, because they would make too many sets.
	// +listType=atomic
	// +optional
	Unlisted []string `json:"unlisted,omitempty"`
}

// NodeSet summarizes the nodes of a group that have the same listed labels.
type NodeSet struct {
	// labels holds the labels of these nodes that are not common to the group.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// largest is the most of each resource that one of the nodes would have free without the fleet's Pods.
	// +optional
	Largest Amounts `json:"largest,omitempty"`

	// largestFree is the most of each resource that one of the nodes has free now.
	// +optional
	LargestFree Amounts `json:"largestFree,omitempty"`
}

// Usage is the capacity of a Seed or a datacenter, and how much of it is in use.
type Usage struct {
	// capacity is the nodes' allocatable resources, or the capacity that the admin has declared.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// others is the sum of the requests of the Pods that do not belong to the fleet, and that a new Pod would not preempt.
	// +optional
	Others corev1.ResourceList `json:"others,omitempty"`

	// used is the sum of the requests of the workloads that are placed here.
	// +optional
	Used corev1.ResourceList `json:"used,omitempty"`

	// free is how much can still be placed. Datacenters that share nodes each show the free capacity that they share.
	// +optional
	Free corev1.ResourceList `json:"free,omitempty"`
}
