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

// PullSecret returns one that logs in to the image's registry.
func PullSecret(metadata metav1.ObjectMeta, image, user, password string) *corev1.Secret {
	registry, _, hasPath := strings.Cut(image, "/")
	if !hasPath || (!strings.ContainsAny(registry, ".:") && registry != "localhost") {
		registry = "docker.io"
	}
	login := map[string]string{"username": user, "password": password, "auth": base64.StdEncoding.EncodeToString([]byte(user + ":" + password))}
	config, _ := json.Marshal(map[string]map[string]map[string]string{"auths": {registry: login}}) // strings always encode
	return &corev1.Secret{ObjectMeta: metadata, Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: config}}
}

// SecretData merges the two as an API server would. Applied as stringData, a dropped key would stay.
func SecretData(data map[string][]byte, stringData map[string]string) map[string][]byte {
	merged := map[string][]byte{}
	maps.Copy(merged, data)
	for key, value := range stringData {
		merged[key] = []byte(value)
	}
	return merged
}

// Claim returns one for a single node. An empty class means the default one.
func Claim(metadata metav1.ObjectMeta, size resource.Quantity, class string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metadata, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}}
	if class != "" {
		claim.Spec.StorageClassName = &class
	}
	return claim
}

// ClaimVolume returns a Pod's volume for that claim.
func ClaimVolume(name, claim string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
}

// Rolling returns a Deployment's default strategy. It is spelt out so that the seedlet owns
// it, and can change its type. A Pod that holds a claim or the node's ports stops first.
func Rolling(pod *corev1.PodSpec) appsv1.DeploymentStrategy {
	surge, unavailable := intstr.FromString("25%"), intstr.FromString("25%")
	if pod.HostNetwork || slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }) {
		surge, unavailable = intstr.FromInt32(0), intstr.FromInt32(1)
	}
	return appsv1.DeploymentStrategy{
		Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &surge, MaxUnavailable: &unavailable},
	}
}

// MaxStatefulName leaves room for the hash in the label that a StatefulSet gives its Pods.
const MaxStatefulName = 52
