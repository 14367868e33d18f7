package reference

import (
	"reflect"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func referencesIn(pod string) ([]seedbed.Reference, error) {
	return InPods(*sandboxtest.Decode[corev1.PodSpec](pod))
}

func TestReferencesAreFoundOnceAndSorted(t *testing.T) {
	NewWithT(t).Expect(referencesIn(`
serviceAccountName: robot
imagePullSecrets: [{name: pull}, {}]
initContainers: [{name: a, envFrom: [{configMapRef: {name: both, optional: true}}, {secretRef: {name: maybe, optional: true}}]}]
containers:
- name: b
  env: [{name: A, valueFrom: {configMapKeyRef: {name: both, key: k}}}, {name: B, valueFrom: {secretKeyRef: {name: env, key: k}}}]
volumes:
- {name: a, secret: {secretName: volume}}
- {name: b, projected: {sources: [{configMap: {name: kube-root-ca.crt}}, {secret: {name: projected}}, {serviceAccountToken: {path: t}}]}}
`)).To(Equal([]seedbed.Reference{
		{Kind: ConfigMap, Name: "both"},
		{Kind: Secret, Name: "env"}, {Kind: Secret, Name: "maybe", Optional: true}, {Kind: Secret, Name: "projected"},
		{Kind: Secret, Name: "pull"}, {Kind: Secret, Name: "volume"},
		{Kind: ServiceAccount, Name: "robot"},
	}))
}

// This test fails when a new version of Kubernetes adds a volume source that refers to a Secret.
func TestEveryVolumesSecretIsFound(t *testing.T) {
	checked := 0
	for source := range reflect.TypeFor[corev1.VolumeSource]().Fields() {
		for field := range source.Type.Elem().Fields() {
			var volume corev1.Volume
			value := reflect.New(source.Type.Elem())
			reflect.ValueOf(&volume.VolumeSource).Elem().FieldByIndex(source.Index).Set(value)
			switch target := value.Elem().FieldByIndex(field.Index); {
			case field.Name == "SecretName":
				target.SetString("it")
			case field.Type == reflect.TypeFor[*corev1.LocalObjectReference]():
				target.Set(reflect.ValueOf(&corev1.LocalObjectReference{Name: "it"}))
			default:
				continue
			}
			checked++
			NewWithT(t).Expect(InPods(corev1.PodSpec{Volumes: []corev1.Volume{volume}})).To(ContainElement(seedbed.Reference{Kind: Secret, Name: "it"}), source.Name)
		}
	}
	NewWithT(t).Expect(checked).To(BeNumerically(">=", 10))
}

func TestBadReferencesAreRefused(t *testing.T) {
	g := NewWithT(t)
	g.Expect(referencesIn(`volumes: [{name: v, secret: {secretName: ../other/x}}]`)).Error().To(MatchError(ContainSubstring(`volume v: "../other/x" is not a valid name for a Secret`)))

	g.Expect(CheckCount(make([]seedbed.Reference, MaxPerWorkload))).To(Succeed())
	g.Expect(CheckCount(make([]seedbed.Reference, MaxPerWorkload+1))).To(MatchError(ContainSubstring("the limit is 100")))
}

func TestIsNewer(t *testing.T) {
	for versions, later := range map[[2]string]bool{
		{"a/10", "a/9"}: true, {"a/9", "a/9"}: false, {"a/9", "a/10"}: false, {"b/10", "a/9"}: false, {"", "a/9"}: false, {"a/x", "a/9"}: false,
	} {
		NewWithT(t).Expect(IsNewer(versions[0], versions[1])).To(Equal(later), "%q", versions)
	}
}
