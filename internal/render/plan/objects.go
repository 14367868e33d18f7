package plan

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NewPullSecret returns an image pull Secret with the given credentials for the image's registry.
func NewPullSecret(metadata metav1.ObjectMeta, image, user, password string) *corev1.Secret {
	registry, _, hasPath := strings.Cut(image, "/")
	if !hasPath || (!strings.ContainsAny(registry, ".:") && registry != "localhost") {
		registry = "docker.io"
	}
	login := map[string]string{"username": user, "password": password, "auth": base64.StdEncoding.EncodeToString([]byte(user + ":" + password))}
	config, _ := json.Marshal(map[string]map[string]map[string]string{"auths": {registry: login}}) // Encoding strings cannot fail.
	return &corev1.Secret{ObjectMeta: metadata, Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: config}}
}

// SecretData merges stringData into data, as an API server would. A plan never uses stringData, because a key that is removed
// from it would stay in the Secret after the next apply.
func SecretData(data map[string][]byte, stringData map[string]string) map[string][]byte {
	merged := map[string][]byte{}
	maps.Copy(merged, data)
	for key, value := range stringData {
		merged[key] = []byte(value)
	}
	return merged
}

// NewPVC returns a ReadWriteOnce PVC. An empty class means the default StorageClass.
func NewPVC(metadata metav1.ObjectMeta, size resource.Quantity, class string) *corev1.PersistentVolumeClaim {
	pvc := &corev1.PersistentVolumeClaim{ObjectMeta: metadata, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}}
	if class != "" {
		pvc.Spec.StorageClassName = &class
	}
	return pvc
}

// PVCVolume returns a Pod volume that is backed by the named PVC.
func PVCVolume(name, pvc string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pvc}}}
}

// DefaultDeploymentStrategy returns the strategy for a Deployment that does not specify one. The strategy is set explicitly, so
// that the seedlet owns its fields and can change its type later. If the Pod uses a PVC or the host's network, an old Pod stops
// before its replacement starts, because the replacement needs the same volume or ports.
func DefaultDeploymentStrategy(pod *corev1.PodSpec) appsv1.DeploymentStrategy {
	surge, unavailable := intstr.FromString("25%"), intstr.FromString("25%")
	if pod.HostNetwork || slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }) {
		surge, unavailable = intstr.FromInt32(0), intstr.FromInt32(1)
	}
	return appsv1.DeploymentStrategy{
		Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &surge, MaxUnavailable: &unavailable},
	}
}

// MaxStatefulSetNameLength is the maximum length of a StatefulSet's name. The name, followed by a hash, must fit in the value of a label
// on the StatefulSet's Pods.
const MaxStatefulSetNameLength = 52

// AwaitKubelet raises a termination grace period of zero to one second. With zero, the API server removes a deleted Pod before the
// kubelet has stopped its containers, and a new Pod could run beside them.
func AwaitKubelet(pod *corev1.PodSpec) {
	if grace := pod.TerminationGracePeriodSeconds; grace != nil && *grace == 0 {
		pod.TerminationGracePeriodSeconds = new(int64(1))
	}
}
