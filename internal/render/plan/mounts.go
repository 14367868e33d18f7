package plan

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Mounts has, by the name of a Pod's volume, the path at which the claims of that volume were first mounted.
type Mounts map[string]string

// MountsOf reads the MountAnnotation of each claim that has one.
func MountsOf(claims []corev1.PersistentVolumeClaim) Mounts {
	mounts := Mounts{}
	for i := range claims {
		if volume, path, ok := strings.Cut(claims[i].Annotations[seedbed.MountAnnotation], ":"); ok {
			mounts[volume] = path
		}
	}
	return mounts
}

// MountOf returns the MountAnnotation for a claim, if the object runs Pods that mount it or did before it was scaled down.
func MountOf(obj client.Object, claim string) string {
	runner, ok := RunnerOf(obj)
	if !ok {
		return ""
	}
	name := ""
	for _, volume := range runner.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim {
			name = volume.Name
		}
	}
	for _, template := range runner.Claims {
		if ordinal, ok := strings.CutPrefix(claim, template.Name+"-"+obj.GetName()+"-"); ok && strings.Trim(ordinal, "0123456789") == "" {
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
