package plan

import (
	"fmt"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Runner is what the kinds that run Pods have in common. It points into its object.
type Runner struct {
	Template *corev1.PodTemplateSpec
	// Replicas is 1 for a Job, and for a DaemonSet, which has that many on each node.
	Replicas      int32
	PerNode, Once bool
	// Surge is how many more a Deployment may run during an update, beyond the usual quarter.
	Surge int64
	// Claims are a StatefulSet's, for each Pod.
	Claims []corev1.PersistentVolumeClaim
}

// RunnerOf returns false for an object that runs no Pods.
func RunnerOf(obj client.Object) (Runner, bool) {
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		replicas := ptr.Deref(obj.Spec.Replicas, 1)
		// A malformed one counts as none, and the spoke refuses it.
		surge, _ := intstr.GetScaledValueFromIntOrPercent(ptr.Deref(obj.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}).MaxSurge, int(replicas), true)
		return Runner{Template: &obj.Spec.Template, Replicas: replicas, Surge: max(0, int64(min(surge, math.MaxInt32))-int64(replicas+3)/4)}, true
	case *appsv1.StatefulSet:
		return Runner{Template: &obj.Spec.Template, Replicas: ptr.Deref(obj.Spec.Replicas, 1), Claims: obj.Spec.VolumeClaimTemplates}, true
	case *appsv1.DaemonSet:
		return Runner{Template: &obj.Spec.Template, Replicas: 1, PerNode: true}, true
	case *batchv1.Job:
		return Runner{Template: &obj.Spec.Template, Replicas: 1, Once: true}, true
	}
	return Runner{}, false
}

// ClaimsOf returns the claims that a StatefulSet will make for its Pods, and none for another object.
func ClaimsOf(obj client.Object) (claims []corev1.PersistentVolumeClaim) {
	runner, _ := RunnerOf(obj)
	for _, claim := range runner.Claims {
		prefix := claim.Name + "-" + obj.GetName()
		for ordinal := range runner.Replicas {
			claim.Namespace, claim.Name = obj.GetNamespace(), fmt.Sprintf("%s-%d", prefix, ordinal)
			claims = append(claims, claim)
		}
	}
	return claims
}
