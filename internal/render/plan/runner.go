package plan

import (
	"fmt"
	"math"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Runner is a common view of the objects that run Pods: Deployments, StatefulSets, DaemonSets and Jobs. Changes to its
// templates change the object.
type Runner struct {
	Template *corev1.PodTemplateSpec
	// Replicas is the number of Pods. It is 1 for a Job, and 1 for a DaemonSet, where it counts for each node.
	Replicas int32
	// PerNode is true for a DaemonSet, and IsJob is true for a Job.
	PerNode, IsJob bool
	// Surge is the number of extra Pods that a Deployment may run during an update, beyond the default maxSurge of 25%.
	Surge int64
	// PVCTemplates holds a StatefulSet's volumeClaimTemplates.
	PVCTemplates []corev1.PersistentVolumeClaim
}

// RunnerOf returns the Runner for an object, or false if the object runs no Pods.
func RunnerOf(obj client.Object) (Runner, bool) {
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		replicas := ptr.Deref(obj.Spec.Replicas, 1)
		// A malformed maxSurge counts as zero. The spoke's API server refuses it later.
		surge, _ := intstr.GetScaledValueFromIntOrPercent(ptr.Deref(obj.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}).MaxSurge, int(replicas), true)
		return Runner{Template: &obj.Spec.Template, Replicas: replicas, Surge: max(0, int64(min(surge, math.MaxInt32))-int64(replicas+3)/4)}, true
	case *appsv1.StatefulSet:
		return Runner{Template: &obj.Spec.Template, Replicas: ptr.Deref(obj.Spec.Replicas, 1), PVCTemplates: obj.Spec.VolumeClaimTemplates}, true
	case *appsv1.DaemonSet:
		return Runner{Template: &obj.Spec.Template, Replicas: 1, PerNode: true}, true
	case *batchv1.Job:
		return Runner{Template: &obj.Spec.Template, Replicas: 1, IsJob: true}, true
	}
	return Runner{}, false
}

// PVCsOf returns the PVCs that a StatefulSet will create for its Pods, or nil for any other object.
func PVCsOf(obj client.Object) (pvcs []corev1.PersistentVolumeClaim) {
	runner, _ := RunnerOf(obj)
	for _, pvc := range runner.PVCTemplates {
		prefix := pvc.Name + "-" + obj.GetName()
		for ordinal := range runner.Replicas {
			pvc.Namespace, pvc.Name = obj.GetNamespace(), fmt.Sprintf("%s-%d", prefix, ordinal)
			pvcs = append(pvcs, pvc)
		}
	}
	return pvcs
}

// Mounts maps the name of a Pod's volume to the path at which the volume's PVCs were first mounted.
type Mounts map[string]string

// MountsOf collects the Mounts from the MountAnnotation of the given PVCs.
func MountsOf(pvcs []corev1.PersistentVolumeClaim) Mounts {
	mounts := Mounts{}
	for i := range pvcs {
		if volume, path, ok := strings.Cut(pvcs[i].Annotations[seedbed.MountAnnotation], ":"); ok {
			mounts[volume] = path
		}
	}
	return mounts
}

// MountAnnotationFor returns the value of the MountAnnotation for a PVC, as "<volume>:<path>". It returns "" unless the Pods of obj mount
// the PVC, or mounted it before obj was scaled down.
func MountAnnotationFor(obj client.Object, pvc string) string {
	runner, ok := RunnerOf(obj)
	if !ok {
		return ""
	}
	name := ""
	for _, volume := range runner.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == pvc {
			name = volume.Name
		}
	}
	for _, template := range runner.PVCTemplates {
		if ordinal, ok := strings.CutPrefix(pvc, template.Name+"-"+obj.GetName()+"-"); ok && strings.Trim(ordinal, "0123456789") == "" {
			name = template.Name
		}
	}
	for _, container := range runner.Template.Spec.Containers {
		for _, mount := range container.VolumeMounts {
			if mount.Name == name {
				return name + ":" + mount.MountPath
			}
		}
	}
	return ""
}
