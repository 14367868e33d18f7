package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

const site = `version: 2
containers:
- name: web
  image: busybox:1.37
  command: [sh, -c, 'trap exit TERM; httpd -f -p $PORT -h /www & wait']
  config: {PORT: 8080, LOUD: no}
  ports: [{containerPort: 8080}]
  files: [{name: pages, mountPath: /www, files: {index.html: TEXT}}]
`

// operator is a pod spec with one object of each kind that needs trust, in the formats of v1beta1.
const operator = `kubernetesResources:
  serviceAccounts: [{name: reader, global: true, rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}]
  customResourceDefinitions:
    bees.GROUP:
      group: GROUP
      version: v1
      scope: Namespaced
      names: {kind: Bee, plural: bees}
      validation: {openAPIV3Schema: {properties: {spec: {properties: {legs: {type: array}}}}}}
  customResources:
    bees.GROUP: [{apiVersion: GROUP/v1, kind: Bee, metadata: {name: queen}, spec: {unlisted: 1}}]
  mutatingWebhookConfigurations:
    hive: [&hook {name: hive.GROUP, clientConfig: {service: {name: site, namespace: NAMESPACE}}}, *hook]
  ingressResources: [{name: door, spec: {backend: {serviceName: site, servicePort: 8080}}}]
`

func applyPodSpec(text string, flags ...string) *seedbed.PodSpecApp {
	GinkgoHelper()
	harness.Success(cli(append([]string{
		"podspec", "apply", harness.WriteFile("site.yaml", text), "-n", namespace, "--annotation", seedbed.SeedSelectorAnnotation + "=" + seedbed.SeedLabel + "=" + near.Name,
	}, flags...)...))
	app := &seedbed.PodSpecApp{ObjectMeta: named("site")}
	DeferCleanup(func() { remove(hub, app) })
	return app
}

var _ = Describe("A pod spec", func() {
	It("serves its files, by its config, through its Service, updates, and leaves nothing behind", Label("kind"), func() {
		app := awaitOn(hub, applyPodSpec(site), beReady())
		Eventually(execIn).WithArguments("site", `echo $LOUD $(timeout 5 wget -qO- http://site:8080)`).Should(Equal("false TEXT"))
		awaitOn(hub, applyPodSpec(strings.Replace(site, "TEXT", "later", 1)), beReady())
		Eventually(execIn).WithArguments("site", `timeout 5 wget -qO- http://site:8080`).Should(Equal("later"))
		removeWhole(app)
	})

	It("takes missing settings from flags, and changes its strategy and its kind", func() {
		app := awaitOn(hub, applyPodSpec("\uFEFF---\r\n"+strings.ReplaceAll(site, "\n", "\r\n"), "--replicas", "2", "--requests", "cpu=10m"), beReady())
		Expect(livePods("site")).To(HaveLen(2))
		Expect(names(near, &corev1.ConfigMapList{})).To(ContainElement("site-pages-config"))
		awaitOn(hub, applyPodSpec(site+"service: {updateStrategy: {type: Recreate}}"), beReady())

		awaitOn(hub, applyPodSpec(site, "--storage", "data:1Mi:/data"), beReady())
		Expect(names(near, &corev1.ServiceList{})).To(ConsistOf("site", "site-endpoints"))
		Expect(names(near, &appsv1.DeploymentList{})).To(BeEmpty())
		pod := livePods("site-0")[0]
		awaitOn(hub, applyPodSpec(site+"service: {scalePolicy: serial}", "--storage", "data:1Mi:/data"), beReady())
		Expect(livePods("site-0")).To(ConsistOf(HaveField("UID", pod.UID)))
		removeWhole(app)
	})

	It("that updates in order is rolled back from an image that cannot start", Label("local"), func() {
		serial := func(annotations string) *seedbed.PodSpecApp {
			return applyPodSpec(site+"service: {scalePolicy: serial}\nkubernetesResources: {pod: {annotations: {"+annotations+"}}}", "--workload", "stateful")
		}
		awaitOn(hub, serial(""), beReady())
		awaitOn(hub, serial(devfleet.WaitingAnnotation+": ImagePullBackOff"), HaveField("Status.Message", ContainSubstring("ImagePullBackOff")))
		removeWhole(awaitOn(hub, serial(""), beReady()))
	})

	It("is refused with all its errors, by the command and by the hub", func() {
		broken := strings.NewReplacer("8080}]", "http}]", "LOUD: no", "LOUD: ").Replace(site)
		errors := []string{"containers[0].ports[0].containerPort", "containers[0].config[LOUD]"}
		Expect(harness.Failure(harness.Run(ctx, binary, "podspec", "validate", harness.WriteFile("broken.yaml", broken)))).To(And(ContainSubstring(errors[0]), ContainSubstring(errors[1])))
		awaitOn(hub, create(hub, &seedbed.PodSpecApp{ObjectMeta: named("broken"), Spec: seedbed.PodSpecAppSpec{PodSpec: broken}}), haveCondition("Placed", "False", "InvalidSpec", errors...))
	})

	It("becomes a SandboxTemplate that runs, and that render can show", func() {
		output := harness.Success(harness.Run(ctx, binary, "podspec", "convert", "--to", "sandbox-template", harness.WriteFile("site.yaml", site)))
		Expect(output).To(HavePrefix("Left out: Service site."))
		_, template, _ := strings.Cut(output, "apiVersion")
		file := harness.WriteFile("template.yaml", "apiVersion"+template+
			"---\napiVersion: agents.kruise.io/v1alpha1\nkind: Sandbox\nmetadata: {name: box}\nspec: {templateRef: {name: site}}\n")
		Expect(harness.Run(ctx, binary, "render", "-f", file)).To(And(ContainSubstring("kind: Pod"), ContainSubstring("name: site-pages-config")))
		harness.Success(cli("apply", "-f", file, "-n", namespace, "--wait", "2m"))
	})

	It("brings CRDs, webhooks and RBAC only to a spoke that trusts its namespace, and leaves the CRD there", disruptive, func() {
		group, seedlet := namespace+".example.com", accountPrefix+"seedbed-seedlet"
		resources := []string{"--resources", harness.WriteFile("more.yaml", strings.NewReplacer("GROUP", group, "NAMESPACE", namespace).Replace(operator))}
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "bees." + group}}
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: namespace + "-reader"}}
		hooks := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: namespace + "-hive"}}
		grant(seedbed.AllowHostsAnnotation, "*")
		DeferCleanup(func() { remove(near, crd) })
		DeferCleanup(trustOnNear, "null")

		app := awaitOn(hub, applyPodSpec(site, resources...), beUnplaced("1 does not trust this namespace"))
		Expect(may(near, seedlet, "create clusterroles.rbac.authorization.k8s.io")).To(BeFalse())
		trustOnNear("{" + namespace + "}")
		awaitOn(hub, app, beReady())
		Expect(awaitOn(near, hooks).Webhooks).To(HaveEach(HaveField("FailurePolicy", HaveValue(Equal(admissionv1.Ignore)))))
		queen := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Bee"}}
		Expect(near.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "queen"}, queen)).To(Succeed())
		Expect(queen.Object["spec"]).To(HaveKey("unlisted"))

		By("deleting everything but the CRD, which the next application of that name adopts")
		awaitOn(near, role)
		removeWhole(app)
		for _, obj := range []client.Object{role, hooks, queen} {
			Expect(near.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		}
		kept := awaitOn(near, crd)
		app = awaitOn(hub, applyPodSpec(site, resources...), beReady())
		Expect(awaitOn(near, crd).UID).To(Equal(kept.UID))

		By("refusing changes, and still allowing the deletion, once the trust is withdrawn")
		trustOnNear("null")
		DeferCleanup(func() { remove(near, role); remove(near, hooks) })
		awaitOn(hub, app, haveCondition("Ready", "False", "NotTrusted", "applications.trustedNamespaces"))
		awaitOn(hub, seedOf(near), HaveField("Status.Capabilities.TrustedNamespaces", BeEmpty()))
		awaitOn(hub, applyPodSpec(site, append(resources, "--replicas", "2")...), haveCondition("Admitted", "False", "SeedUnable", "ClusterRole"))
		Expect(livePods("site")).To(HaveLen(1))
		removeWhole(app)
	})
})
