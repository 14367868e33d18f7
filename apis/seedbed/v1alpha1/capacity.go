package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources holds quantities that an admin sets.
//
// +kubebuilder:validation:MaxProperties=24
// +kubebuilder:validation:XValidation:rule="self.all(name, type(self[name]) == int ? self[name] >= 0 : !self[name].startsWith('-'))",message="a quantity must not be negative"
type Resources map[corev1.ResourceName]resource.Quantity

// Amounts holds what programs tell each other of resources: CPU in millicores, and all else in whole units.
type Amounts map[corev1.ResourceName]int64

// NodeReport is what a seedlet sees of its spoke's nodes.
type NodeReport struct {
	// groups divides the nodes by the datacenters that they are in, so that each counts once.
	// +listType=atomic
	// +optional
	Groups []NodeGroup `json:"groups,omitempty"`

	// runtimeClasses maps each RuntimeClass to its overhead.
	// +optional
	RuntimeClasses map[string]Amounts `json:"runtimeClasses,omitempty"`

	// sidecars maps each runtime that requests resources to what it adds to a Pod.
	// +optional
	Sidecars map[string]Amounts `json:"sidecars,omitempty"`

	// storageClasses names the StorageClasses.
	// +listType=atomic
	// +optional
	StorageClasses []string `json:"storageClasses,omitempty"`

	// defaultStorage says whether one of them is the default.
	// +optional
	DefaultStorage bool `json:"defaultStorage,omitempty"`
}

// NodeGroup sums up the nodes that are in just the same datacenters.
type NodeGroup struct {
	// datacenters names them.
	// +listType=atomic
	Datacenters []string `json:"datacenters"`

	// nodes counts those that take new Pods.
	// +optional
	Nodes int32 `json:"nodes,omitempty"`

	// allocatable is the sum over the nodes, with their Pod slots as "pods". Of a node that
	// takes no new Pods, only what the fleet's Pods use there counts.
	// +optional
	Allocatable Amounts `json:"allocatable,omitempty"`

	// others is what Pods that are not the fleet's request.
	// +optional
	Others Amounts `json:"others,omitempty"`

	// ours is what the fleet's Pods request there.
	// +optional
	Ours Amounts `json:"ours,omitempty"`

	// largest describes the nodes as they would be with none of the fleet's Pods. A Pod that
	// fits no entry fits no node.
	// +listType=atomic
	// +optional
	Largest []Amounts `json:"largest,omitempty"`

	// largestFree describes them likewise, as they are now.
	// +listType=atomic
	// +optional
	LargestFree []Amounts `json:"largestFree,omitempty"`

	// runtimeClasses names those whose node selector one of the nodes matches.
	// +listType=atomic
	// +optional
	RuntimeClasses []string `json:"runtimeClasses,omitempty"`

	// labels describes the labels of the nodes that take new Pods. If it is unset, they are not known.
	// +optional
	Labels *NodeLabels `json:"labels,omitempty"`
}

// NodeLabels describes the labels of a group's nodes. A node's name counts as its label "metadata.name".
type NodeLabels struct {
	// common holds the labels that all the nodes have.
	// +optional
	Common map[string]string `json:"common,omitempty"`

	// sets divides the nodes by their other labels.
	// +listType=atomic
	// +optional
	Sets []NodeSet `json:"sets,omitempty"`

	// unlisted names the labels that are left out of both, since they would make too many sets.
	// +listType=atomic
	// +optional
	Unlisted []string `json:"unlisted,omitempty"`
}

// NodeSet sums up the nodes of a group that have the same listed labels.
type NodeSet struct {
	// labels holds those that the group's nodes do not all have.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// largest is the most of each resource that one of the nodes would have with none of the fleet's Pods.
	// +optional
	Largest Amounts `json:"largest,omitempty"`

	// largestFree is the most that one of them has now.
	// +optional
	LargestFree Amounts `json:"largestFree,omitempty"`
}

// Usage is the capacity and use of a Seed or a datacenter.
type Usage struct {
	// capacity is what the nodes can allocate, or what the admin has declared.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// others is what Pods that are not the fleet's request.
	// +optional
	Others corev1.ResourceList `json:"others,omitempty"`

	// used is what the workloads placed here request.
	// +optional
	Used corev1.ResourceList `json:"used,omitempty"`

	// free is what can still be placed. Datacenters that share nodes show the same free room.
	// +optional
	Free corev1.ResourceList `json:"free,omitempty"`
}
