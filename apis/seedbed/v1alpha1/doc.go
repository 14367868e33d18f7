// Package v1alpha1 holds the wire types of the seedbed.dev API group, and the
// names of the labels, annotations and conditions that Seedbed puts on workloads.
//
// +kubebuilder:object:generate=true
// +groupName=seedbed.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "seedbed.dev", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Seed{}, &SeedList{},
		&Fleet{}, &FleetList{},
		&Tombstone{}, &TombstoneList{},
		&DataDeletion{}, &DataDeletionList{},
		&Seedlet{}, &SeedletList{},
		&PlacementPolicy{}, &PlacementPolicyList{},
		&FleetQuota{}, &FleetQuotaList{},
		&PodSpecApp{}, &PodSpecAppList{},
		&APIKey{}, &APIKeyList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
