package ocm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// lastSyncedAnnotation holds the labels and taints that were last copied from the ManagedCluster. It is what distinguishes an
	// admin's edits of the Seed from changes of the ManagedCluster.
	lastSyncedAnnotation = "seedbed.dev/from-managed-cluster"
	maxTaints            = 32
	maxClusterClaims     = 64
)

// Accepted reports whether the hub's admin has accepted the ManagedCluster, and has not deleted it.
func Accepted(cluster *clusterv1.ManagedCluster) bool {
	return cluster.Spec.HubAcceptsClient && cluster.DeletionTimestamp == nil &&
		meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionHubAccepted)
}

type lastSynced struct {
	Labels labels.Set      `json:"labels,omitempty"`
	Taints []seedbed.Taint `json:"taints,omitempty"`
}

// SyncSeed applies changes of the ManagedCluster's labels and taints to the Seed. It preserves the labels and taints that an admin
// has added, changed or removed on the Seed.
func SyncSeed(seed *seedbed.Seed, cluster *clusterv1.ManagedCluster) {
	var last lastSynced
	// If the annotation is malformed, all of the Seed's labels and taints count as the admin's.
	_ = json.Unmarshal([]byte(seed.Annotations[lastSyncedAnnotation]), &last)
	current := lastSynced{Labels: labelsOf(cluster), Taints: taintsOf(cluster)}

	for key, was := range last.Labels {
		if value, set := seed.Labels[key]; !set || value != was {
			continue
		}
		delete(seed.Labels, key)
		if current.Labels.Has(key) {
			seed.Labels[key] = current.Labels[key]
		}
	}
	for key, value := range current.Labels {
		if !last.Labels.Has(key) && !metav1.HasLabel(seed.ObjectMeta, key) {
			metav1.SetMetaDataLabel(&seed.ObjectMeta, key, value)
		}
	}

	taints := slices.DeleteFunc(seed.Spec.Taints, func(t seedbed.Taint) bool {
		return slices.Contains(last.Taints, t) && !slices.Contains(current.Taints, t)
	})
	for _, taint := range current.Taints {
		if !slices.Contains(last.Taints, taint) && !slices.Contains(taints, taint) && len(taints) < maxTaints {
			taints = append(taints, taint)
		}
	}
	seed.Spec.Taints = taints

	encoded, _ := json.Marshal(current) // Encoding strings cannot fail.
	metav1.SetMetaDataAnnotation(&seed.ObjectMeta, lastSyncedAnnotation, string(encoded))
}

// labelsOf returns the labels that a Seed gets from its ManagedCluster. ClusterClaims get a prefix, because the spoke reports
// them itself, and they must not be mistaken for labels that an admin has set.
func labelsOf(cluster *clusterv1.ManagedCluster) map[string]string {
	all := map[string]string{}
	claims := cluster.Status.ClusterClaims
	for _, claim := range claims[:min(len(claims), maxClusterClaims)] {
		if key := seedbed.ClaimLabelPrefix + claim.Name; len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(claim.Value)) == 0 {
			all[key] = claim.Value
		}
	}
	maps.Copy(all, workload.ForwardedMetadata(cluster.Labels))
	return all
}

func taintsOf(cluster *clusterv1.ManagedCluster) (taints []seedbed.Taint) {
	for _, from := range cluster.Spec.Taints {
		taint := seedbed.Taint{Key: from.Key, Value: strings.ToValidUTF8(from.Value[:min(len(from.Value), validation.LabelValueMaxLength)], ""), Effect: corev1.TaintEffectNoSchedule}
		if from.Effect == clusterv1.TaintEffectPreferNoSelect {
			taint.Effect = corev1.TaintEffectPreferNoSchedule
		}
		taints = append(taints, taint)
	}
	return taints
}
