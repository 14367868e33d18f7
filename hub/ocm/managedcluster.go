// Package managed works out what a Seed takes from its ManagedCluster. It is pure.
package ocm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// noteAnnotation holds what was last taken, which tells the admin's edits from the cluster's.
	noteAnnotation = "seedbed.dev/from-managed-cluster"
	maxTaints      = 32
	maxClaims      = 64
)

// Accepted reports whether the hub's admin has let the cluster in, and has not deleted it.
func Accepted(cluster *clusterv1.ManagedCluster) bool {
	return cluster.Spec.HubAcceptsClient && cluster.DeletionTimestamp == nil &&
		meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionHubAccepted)
}

type note struct {
	Labels map[string]string `json:"labels,omitempty"`
	Taints []seedbed.Taint   `json:"taints,omitempty"`
}

// Follow passes on to the Seed what has changed in the cluster. What the admin has added, changed or removed stays so.
func Follow(seed *seedbed.Seed, cluster *clusterv1.ManagedCluster) {
	var last note
	_ = json.Unmarshal([]byte(seed.Annotations[noteAnnotation]), &last) // with a damaged note, all that is there counts as the admin's
	now := note{Labels: labelsOf(cluster), Taints: taintsOf(cluster)}

	for key, was := range last.Labels {
		if value, set := seed.Labels[key]; !set || value != was {
			continue
		}
		if delete(seed.Labels, key); has(now.Labels, key) {
			seed.Labels[key] = now.Labels[key]
		}
	}
	for key, value := range now.Labels {
		if !has(last.Labels, key) && !has(seed.Labels, key) {
			metav1.SetMetaDataLabel(&seed.ObjectMeta, key, value)
		}
	}

	taints := slices.DeleteFunc(seed.Spec.Taints, func(t seedbed.Taint) bool { return slices.Contains(last.Taints, t) && !slices.Contains(now.Taints, t) })
	for _, taint := range now.Taints {
		if !slices.Contains(last.Taints, taint) && !slices.Contains(taints, taint) && len(taints) < maxTaints {
			taints = append(taints, taint)
		}
	}
	seed.Spec.Taints = taints

	encoded, _ := json.Marshal(now) // strings always encode
	metav1.SetMetaDataAnnotation(&seed.ObjectMeta, noteAnnotation, string(encoded))
}

func has(labels map[string]string, key string) bool {
	_, ok := labels[key]
	return ok
}

// labelsOf gives claims a prefix, since they are the spoke's own word and must not pass for an admin's.
func labelsOf(cluster *clusterv1.ManagedCluster) map[string]string {
	all := map[string]string{}
	claims := cluster.Status.ClusterClaims
	for _, claim := range claims[:min(len(claims), maxClaims)] {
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
