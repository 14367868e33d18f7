package v1alpha1

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestAMalformedSandboxDoesNotSpoilItsList(t *testing.T) {
	g := NewWithT(t)
	var list SandboxList
	g.Expect(json.Unmarshal([]byte(`{"items":[
		{"metadata":{"name":"spec"},"spec":{"paused":true,"volumeClaimTemplates":"x"},"status":{"phase":"Running"}},
		{"metadata":{"name":"status"},"spec":{"paused":true},"status":{"conditions":7}},
		{"metadata":{"name":"good"},"spec":{"paused":true}}]}`), &list)).To(Succeed())

	g.Expect(list.Items).To(HaveExactElements(
		And(HaveField("Name", "spec"), HaveField("Unreadable.Spec", ContainSubstring("volumeClaimTemplates")),
			HaveField("Spec", BeZero()), HaveField("Status.Phase", SandboxRunning)),
		And(HaveField("Unreadable.Status", ContainSubstring("conditions")), HaveField("Spec.Paused", true)),
		And(HaveField("Unreadable", BeZero()), HaveField("Spec.Paused", true)),
	))
}

func TestABlueprintRoundTrips(t *testing.T) {
	g := NewWithT(t)
	pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "busybox"}}}}
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}

	blueprint, err := NewBlueprint(pod, claim)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(blueprint.PodTemplate()).To(Equal(&pod))
	g.Expect(blueprint.ClaimTemplates()).To(ConsistOf(claim))
}

func TestABadQuantityIsNamed(t *testing.T) {
	g := NewWithT(t)
	decode := func(quantity string) error {
		_, err := (&Blueprint{Template: &runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"resources":{"limits":{"memory":"` + quantity + `"}}}]}}`)}}).PodTemplate()
		return err
	}
	g.Expect(decode("1e9")).To(Succeed())
	for _, bad := range []string{"lots", "1e-2147483647"} {
		g.Expect(decode(bad)).To(MatchError(HavePrefix("spec.template.spec.containers[0].resources.limits.memory: ")))
	}
}
