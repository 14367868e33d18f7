package install

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/manifests"
)

func render(t *testing.T, chart Chart, values string) ([]*unstructured.Unstructured, corev1.PodSpec) {
	t.Helper()
	g := NewWithT(t)
	decoded, err := ReadValues([]byte(values))
	g.Expect(err).NotTo(HaveOccurred())
	objects, err := chart.Render(t.Context(), decoded)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(chart.Render(t.Context(), decoded)).To(Equal(objects), "rendering is deterministic")

	deployment := &appsv1.Deployment{}
	for _, obj := range objects {
		switch obj.GetKind() {
		case "Deployment":
			g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, deployment, true)).To(Succeed())
		case "CustomResourceDefinition":
			g.Expect(obj.GetAnnotations()).To(HaveKeyWithValue("helm.sh/resource-policy", "keep"))
		default:
			g.Expect(chartKinds).To(ContainElement(obj.GetAPIVersion()+" "+obj.GetKind()), "uninstall would miss it")
			g.Expect(obj.GetLabels()).To(HaveKeyWithValue("app.kubernetes.io/name", string(chart)))
		}
	}
	return objects, deployment.Spec.Template.Spec
}

func TestBothChartsTakeAnImageAndPullSecrets(t *testing.T) {
	for _, chart := range []Chart{Hub, Seedlet} {
		g := NewWithT(t)
		_, pod := render(t, chart, "")
		g.Expect(pod.Containers[0].Image).To(Equal("seedbed:" + version.Current))
		g.Expect(manifests.Files.ReadFile("charts/" + string(chart) + "/Chart.yaml")).To(ContainSubstring("appVersion: " + version.Current + "\n"))

		_, pod = render(t, chart, "{image: {repository: mirror/seedbed, tag: '1'}, imagePullSecrets: [{name: login}], podAnnotations: {a: b}}")
		g.Expect(pod.Containers[0].Image).To(Equal("mirror/seedbed:1"))
		g.Expect(pod.ImagePullSecrets).To(ConsistOf(corev1.LocalObjectReference{Name: "login"}))
		g.Expect(chart.Render(t.Context(), Values{"replica": 1})).Error().To(MatchError(ContainSubstring("replica")))
	}
}

func TestBothChartsTakeVariables(t *testing.T) {
	for _, chart := range []Chart{Hub, Seedlet} {
		g := NewWithT(t)
		_, pod := render(t, chart, "extraEnv: [{name: GOGC, value: '100'}]")
		g.Expect(pod.Containers[0].Env).To(And(HaveLen(3), ContainElement(corev1.EnvVar{Name: "GOGC", Value: "100"})))
		g.Expect(chart.Render(t.Context(), Values{"extraEnv": []any{map[string]any{"name": "GOGC", "value": 100}}})).Error().To(MatchError(ContainSubstring("extraEnv")))
	}
}

func TestTheHubsOptionalParts(t *testing.T) {
	plain, _ := render(t, Hub, "")
	full, _ := render(t, Hub, "{apiPriority: {shares: 100}, monitoring: {serviceMonitor: true, alerts: true, dashboard: true}}")
	NewWithT(t).Expect(full).To(HaveLen(len(plain) + 7))
}

func TestTheSeedletsValues(t *testing.T) {
	g := NewWithT(t)
	objects, pod := render(t, Seedlet, "{sandboxRuntime: external, credential: {permanent: true}, join: {token: secret, server: 'https://spoke.test'}}")
	g.Expect(pod.Containers[0].Args).To(And(
		ContainElements("--sandbox-runtime=external", "--permanent-credential", "--spoke-server=https://spoke.test"),
		Not(ContainElement(ContainSubstring("secret")))))
	g.Expect(slices.ContainsFunc(objects, func(obj *unstructured.Unstructured) bool { return obj.GetName() == "seedbed-sandbox-runtime" })).
		To(BeFalse(), "an external runtime needs no right to Pods")
}

func TestImageValues(t *testing.T) {
	for image, want := range map[string]Values{
		"seedbed":                     {"repository": "seedbed", "tag": "", "digest": ""},
		"mirror.test:5000/seedbed":    {"repository": "mirror.test:5000/seedbed", "tag": "", "digest": ""},
		"mirror.test:5000/seedbed:v1": {"repository": "mirror.test:5000/seedbed", "tag": "v1", "digest": ""},
		"seedbed:v1@sha256:ab":        {"repository": "seedbed", "tag": "v1", "digest": "sha256:ab"},
	} {
		NewWithT(t).Expect(ImageValues(image)).To(Equal(Values{"image": want}))
	}
}

func TestTheEdgesValues(t *testing.T) {
	const domain = "enabled: true, domain: 'sandbox.example.test:8443', tlsSecret: wildcard"
	for values, want := range map[string]OmegaMatcher{
		"enabled: false": BeEmpty(),
		"enabled: true":  And(HaveKeyWithValue("ConfigMap", ContainSubstring("http://localhost:8000")), HaveKeyWithValue("Service", ContainSubstring("port: 80\n"))),
		domain: And(
			HaveKeyWithValue("Deployment", And(ContainSubstring("--tls-cert-file"), ContainSubstring("secretName: wildcard"))),
			HaveKeyWithValue("Service", And(ContainSubstring("port: 443\n"), Not(ContainSubstring("port: 80\n")))),
			HaveKeyWithValue("ConfigMap", ContainSubstring("https://sandbox.example.test:8443"))),
		domain + ", ingress: {enabled: true, className: public}": And(
			HaveKeyWithValue("Deployment", Not(ContainSubstring("wildcard"))),
			HaveKeyWithValue("Ingress", And(ContainSubstring("host: '*.sandbox.example.test'\n"), ContainSubstring("secretName: wildcard"), ContainSubstring("ingressClassName: public")))),
		domain + ", httpRoute: {parentRefs: [{name: public}]}": HaveKeyWithValue("HTTPRoute", And(ContainSubstring("- '*.sandbox.example.test'\n"), ContainSubstring("name: public"))),
	} {
		g, byKind := NewWithT(t), map[string]string{}
		objects, _ := render(t, Hub, "edge: {"+values+"}")
		for _, obj := range objects {
			if obj.GetName() == seedbed.EdgeName {
				encoded, err := yaml.Marshal(obj)
				g.Expect(err).NotTo(HaveOccurred())
				byKind[obj.GetKind()] = string(encoded)
			}
		}
		g.Expect(byKind).To(want, values)
	}
	for _, edge := range []Values{{"enabled": true, "tlsSecret": "wildcard"}, {"enabled": true, "domain": "https://example.test"}} {
		NewWithT(t).Expect(Hub.Render(t.Context(), Values{"edge": edge})).Error().To(MatchError(ContainSubstring("domain")))
	}
}
