package sandboxpod

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestRenderPodAndPVCs(t *testing.T) {
	g := NewWithT(t)
	sandbox := sandboxtest.New("box")
	sandbox.Labels = map[string]string{seedbed.FleetLabel: "fleet", seedbed.BindingIDLabel: "id", "own": "x"}
	sandbox.Spec.Template.Raw = []byte(`{"metadata":{"name":"ignored","labels":{"app":"a","seedbed.dev/binding-id":"forged"}},
		"spec":{"nodeSelector":{"pool":"any","disk":"ssd"},"containers":[{"name":"main","env":[{"name":"no_proxy","value":"mine"}]}]}}`)
	sandbox.Spec.VolumeClaimTemplates = []runtime.RawExtension{{Raw: []byte(`{"metadata":{"name":"data","labels":{"keep":"me"}}}`)}}

	template, err := Parse(sandbox)
	g.Expect(err).NotTo(HaveOccurred())
	pod, err := template.Pod(SpokeSettings{Datacenter: seedbed.PodSettings{NodeSelector: map[string]string{"pool": "gpu"}, HTTPProxy: "proxy", NoProxy: "theirs"}})
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(pod.Name).To(Equal("box"))
	g.Expect(metav1.IsControlledBy(pod, sandbox)).To(BeTrue())
	g.Expect(pod.Labels).To(Equal(map[string]string{
		"app": "a", seedbed.FleetLabel: "fleet", seedbed.BindingIDLabel: "id",
		"agents.kruise.io/created-by": "sandbox", "pod-template-hash": Revision(sandbox),
	}))
	g.Expect(Revision(sandbox)).To(MatchRegexp(`^[2456789bcdfvwxz]{9}$`))
	g.Expect(pod.Spec.NodeSelector).To(Equal(map[string]string{"pool": "gpu", "disk": "ssd"}))
	g.Expect(pod.Spec.Containers[0].Env).To(And(HaveLen(5), ContainElement(corev1.EnvVar{Name: "https_proxy", Value: "proxy"}),
		Not(ContainElement(HaveField("Value", "theirs")))))
	g.Expect(pod.Spec.Volumes).To(ConsistOf(And(HaveField("Name", "data"), HaveField("PersistentVolumeClaim.ClaimName", "data-box"))))
	g.Expect(template.PVCs()).To(ConsistOf(And(HaveField("Name", "data-box"), HaveField("Labels", HaveKey("keep")))))
}

func TestTemplateCanAllowEvictionButCannotSetSeedbedAnnotations(t *testing.T) {
	g := NewWithT(t)
	template, err := Parse(sandboxtest.WithTemplate(`{spec: {containers: [{name: main}]}, metadata: {annotations: {
		karpenter.sh/do-not-disrupt: "false", seedbed.dev/warden-order: '{"freeze":true}', seedbed.dev/applied: forged}}}`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(template.Metadata().Annotations).To(Equal(map[string]string{
		"karpenter.sh/do-not-disrupt": "false", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "agents.kruise.io/created-by": "sandbox",
		DefaultContainerAnnotation: "main",
	}))
}

func TestParseErrorsNameTheField(t *testing.T) {
	for _, tc := range []struct{ template, pvc, problem string }{
		{`{}`, "", "spec.template.spec.containers: Required"},
		{`{"spec":{"containers":[{}],"volumes":[{"name":"a"}]}}`, `{"metadata":{"name":"a"}}`, "already has a volume"},
		{`{"spec":{"containers":[{}]}}`, `{"metadata":{"name":"A.b"}}`, "spec.volumeClaimTemplates[0].metadata.name: Invalid"},
		{`{"spec":{"containers":[{}]}}`, `{"spek":{}}`, `spec.volumeClaimTemplates[0]: unknown field "spek"`},
	} {
		sandbox := sandboxtest.New("box")
		sandbox.Spec.Template.Raw = []byte(tc.template)
		if tc.pvc != "" {
			sandbox.Spec.VolumeClaimTemplates = []runtime.RawExtension{{Raw: []byte(tc.pvc)}}
		}
		NewWithT(t).Expect(Parse(sandbox)).Error().To(MatchError(ContainSubstring(tc.problem)))
	}
}

func TestPVCNamesAreValidAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pvc := strings.Repeat("c", rapid.IntRange(1, 63).Draw(t, "pvc"))
		stem := strings.Repeat(rapid.SampledFrom([]string{"aa", "a.", "a-"}).Draw(t, "unit"), rapid.IntRange(80, 126).Draw(t, "units"))
		one, other := PVCName(pvc, stem+"x"), PVCName(pvc, stem+"y")
		if problems := validation.IsDNS1123Subdomain(one); len(problems) > 0 || one == other {
			t.Fatalf("%q and %q: %v", one, other, problems)
		}
	})
}

func TestPodNameKeepsLogDirectoryWithinFileNameLimit(t *testing.T) {
	g, namespace := NewWithT(t), strings.Repeat("n", 63)
	g.Expect(PodName(namespace, strings.Repeat("x", 154))).To(Equal(strings.Repeat("x", 154)))
	g.Expect(PodName(namespace, strings.Repeat("x", 155))).To(HaveLen(154))
}
