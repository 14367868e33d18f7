package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// component returns a runnable Erda component with those additional fields.
func component(name string, fields ...string) string {
	return fmt.Sprintf(`{name: %s, imageInfo: {image: "%s"}, command: ["trap exit TERM; sleep inf & wait"], %s}`, name, image, strings.Join(fields, ", "))
}

func erdaSpec(components ...string) erda.Spec {
	GinkgoHelper()
	spec := &erda.Spec{}
	Expect(yaml.Unmarshal([]byte(`applications: [{name: app, components: [`+strings.Join(components, ", ")+`]}]`), spec)).To(Succeed()) // If a key is repeated, the last one wins.
	return *spec
}

func onSpoke(name string, spoke *devfleet.Cluster) metav1.ObjectMeta {
	metadata := named(name)
	if spoke != nil {
		metadata.Annotations = map[string]string{seedbed.SeedSelectorAnnotation: seedbed.SeedLabel + "=" + spoke.Name}
	}
	return metadata
}

// deploy creates an Erda on the spoke near, and deletes it when the spec ends.
func deploy(name string, components ...string) *erda.Erda {
	GinkgoHelper()
	return create(hub, &erda.Erda{ObjectMeta: onSpoke(name, near), Spec: erdaSpec(components...)})
}

func replaceSpec(app *erda.Erda, spec erda.Spec) {
	GinkgoHelper()
	data, err := json.Marshal(spec)
	Expect(err).NotTo(HaveOccurred())
	Expect(hub.Client.Patch(ctx, app.DeepCopy(), jsonPatch(`[{"op":"replace","path":"/spec","value":%s}]`, data))).To(Succeed())
}

func progressOf(obj client.Object) seedbed.ApplicationStatus {
	if app, ok := obj.(*erda.Erda); ok {
		return app.Status.ApplicationStatus
	}
	return obj.(*seedbed.PodSpecApp).Status
}

// beAt matches an application that has reached that phase with its present spec.
func beAt(phase string) gomegatypes.GomegaMatcher {
	return And(HaveField("Status.Phase", phase), Satisfy(func(obj client.Object) bool { return progressOf(obj).ObservedGeneration == obj.GetGeneration() }))
}

func beReady() gomegatypes.GomegaMatcher {
	return And(beAt("Ready"), haveCondition("Ready", "True", "Ready"))
}

func haveComponents(states ...seedbed.State) gomegatypes.GomegaMatcher {
	return WithTransform(func(app *erda.Erda) (found []seedbed.State) {
		for _, application := range app.Status.Applications {
			for _, component := range application.Components {
				found = append(found, component.Status)
			}
		}
		return found
	}, Equal(states))
}

func deploymentOf(name string) *appsv1.Deployment { return &appsv1.Deployment{ObjectMeta: named(name)} }

// livePods lists the Pods on near that have that name prefix and are not being deleted.
func livePods(prefix string) []corev1.Pod {
	GinkgoHelper()
	pods := &corev1.PodList{}
	Expect(near.Client.List(ctx, pods, client.InNamespace(namespace))).To(Succeed())
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !strings.HasPrefix(pod.Name, prefix) || pod.DeletionTimestamp != nil })
}

func execIn(prefix, script string) (string, error) {
	pod := livePods(prefix)[0]
	return execute(near, client.ObjectKeyFromObject(&pod), pod.Spec.Containers[0].Name, script)
}

// removeWhole deletes an application, and checks that its spoke is clean as soon as the application is gone.
func removeWhole[T client.Object](app T) {
	GinkgoHelper()
	remove(hub, app)
	for _, list := range []client.ObjectList{
		&appsv1.DeploymentList{}, &appsv1.StatefulSetList{}, &appsv1.DaemonSetList{}, &batchv1.JobList{}, &corev1.PodList{}, &corev1.ServiceList{},
		&networkingv1.IngressList{}, &corev1.SecretList{}, &corev1.PersistentVolumeClaimList{}, &rbacv1.RoleList{}, &erda.ErdaList{}, &seedbed.PodSpecAppList{},
	} {
		Expect(names(near, list)).To(BeEmpty(), "%T", list)
	}
	Expect(names(near, &corev1.ConfigMapList{})).To(HaveEach("kube-root-ca.crt"))
}

var _ = Describe("An application", func() {
	const cpu = `resources: {requests: {cpu: 10m}}`

	It("counts in its Seed's totals, and in a quota as the sum of its parts", func() {
		nodes := &corev1.NodeList{}
		Expect(near.Client.List(ctx, nodes)).To(Succeed())
		quota, all := impose(`hard: {cpu: 10m}`), fmt.Sprint(20+10*len(nodes.Items), "m")
		app := deploy("sum", component("pair", cpu, "replicas: 2"), component("each", cpu, "workload: PerNode"))
		awaitOn(hub, app, beOverQuota())
		patch(hub, quota, `{"spec":{"hard":{"cpu":%q}}}`, all)
		awaitOn(hub, app, beReady(), haveComponents("Ready", "Ready"))
		awaitOn(hub, quota, useCPU(all))
		awaitOn(hub, seedOf(near), HaveField("Status.Summary", HaveKeyWithValue("Erda", HaveField("Phases", HaveKey("Ready")))))

		replaceSpec(app, erdaSpec(component("pair", cpu, "replicas: 3"), component("each", cpu, "workload: PerNode")))
		awaitOn(hub, app, haveCondition("Admitted", "False", "OverQuota"))
		replaceSpec(app, erdaSpec(component("pair", cpu)))
		awaitOn(hub, quota, useCPU("10m"))
	})

	It("never changes another owner's object, and applies nothing while one of its names is taken", func() {
		first, second := awaitOn(hub, deploy("first", component("one")), beReady()), awaitOn(hub, deploy("second", component("two")), beReady())
		foreign := create(near, &corev1.ConfigMap{ObjectMeta: named("theirs"), Data: map[string]string{"k": "theirs"}})
		replaceSpec(second, erdaSpec(component("two", "replicas: 2"), component("one")))
		awaitOn(hub, second, haveCondition("Ready", "False", "NameTaken", "components[1].name", "Deployment one"), haveComponents("Ready", "UnKnown"))
		replaceSpec(second, erdaSpec(component("two", "replicas: 2", `configurations: [{name: theirs, type: ConfigMap, targetPath: /c, stringData: {k: ours}}]`)))
		awaitOn(hub, second, haveCondition("Ready", "False", "NameTaken", "configurations[0]", "ConfigMap theirs"))
		Expect(awaitOn(near, deploymentOf("two")).Generation).To(BeEquivalentTo(1))
		Expect(awaitOn(near, foreign).Data).To(Equal(foreign.Data))

		remove(near, foreign)
		awaitOn(hub, second, beReady())
		remove(hub, second)
		Expect(awaitOn(near, deploymentOf("one")).Generation).To(BeEquivalentTo(1))
		removeWhole(first)
	})

	It("does not take over an object that appears between the seedlet's read and its write", Label("local"), func() {
		adoptNamespace(near)
		intercept(near, func(_ context.Context, req admission.Request) admission.Response {
			if req.SubResource == "status" && req.Kind.Kind == "Erda" { // This write records the objects that are about to be created.
				_ = near.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("raced")})
			}
			return admission.Allowed("")
		})
		app := deploy("racer", component("web", `configurations: [{name: raced, type: ConfigMap, targetPath: /c, stringData: {k: ours}}]`))
		awaitOn(hub, app, haveCondition("Ready", "False", "NameTaken", "ConfigMap raced"))
		remove(hub, app)
		Expect(awaitOn(near, &corev1.ConfigMap{ObjectMeta: named("raced")}).Data).To(BeEmpty())
	})

	It("applies no part of a change that the spoke refuses", func() {
		app := awaitOn(hub, deploy("app", component("web")), beReady())
		stopRefusing := refuseWhile(near, "services", "no Services today")
		replaceSpec(app, erdaSpec(component("web", "replicas: 2"), component("new", `network: {serviceDiscovery: [{port: 80}]}`)))
		awaitOn(hub, app, haveCondition("Ready", "False", "SpokeRefused", "serviceDiscovery", "no Services today"))
		Expect(awaitOn(near, deploymentOf("web")).Generation).To(BeEquivalentTo(1))
		stopRefusing()
		awaitOn(hub, app, beReady())
	})

	It("says why its Pods are refused, and restores objects that are changed or deleted on the spoke", func() {
		adoptNamespace(near)
		stopRefusing := refuseWhile(near, "pods", "no Pods today")
		app := deploy("app", component("db", "workload: Stateful"))
		awaitOn(hub, app, haveCondition("Ready", "False", "PodCreateFailed", "no Pods today"))
		stopRefusing()
		replaceSpec(app, erdaSpec(component("web", `network: {serviceDiscovery: [{port: 80}]}`)))
		awaitOn(hub, app, beReady())

		service := awaitOn(near, &corev1.Service{ObjectMeta: named("web")})
		Expect(near.Client.Delete(ctx, service)).To(Succeed())
		patch(near, deploymentOf("web"), `{"spec":{"replicas":0}}`)
		awaitOn(near, service, HaveField("UID", Not(Equal(service.UID))))
		awaitOn(near, deploymentOf("web"), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(1))))

		lost := awaitOn(near, app)
		Expect(near.Client.Delete(ctx, lost)).To(Succeed())
		awaitOn(near, app, HaveField("UID", Not(Equal(lost.UID))), beReady())
	})

	It("is moved by a drain", disruptive, func() {
		app := awaitOn(hub, create(hub, &erda.Erda{ObjectMeta: named("app"), Spec: erdaSpec(component("web"))}), beReady())
		from := fleet.Cluster(app.Labels[seedbed.SeedLabel])
		DeferCleanup(func() { harness.Success(cli("uncordon", from.Name)) })
		harness.Success(cli("drain", from.Name, "--move"))
		awaitOn(hub, app, Not(beOn(from)), beReady())
		Expect(names(from, &appsv1.DeploymentList{})).To(BeEmpty())
	})

	It("converges with the seedlet killed between every two of its writes, and then causes no more writes", disruptive, Label("local"), func() {
		config := `configurations: [{name: %s, type: Secret, targetPath: /c, stringData: {k: v}}]`
		var app *erda.Erda
		By("crashing", func() {
			adoptNamespace(near)
			kills := crashBetweenWrites(near, []string{"seedbed-seedlet"}, near)
			app = awaitOn(hub, deploy("app", component("old", fmt.Sprintf(config, "old"))), beReady())
			replaceSpec(app, erdaSpec(component("new", fmt.Sprintf(config, "new"))))
			awaitOn(hub, app, beReady())
			Expect(names(near, &corev1.SecretList{})).To(ConsistOf("new"))
			Expect(kills()).To(BeNumerically(">=", 8))
		})
		written := slices.Concat(writesBySeedbed(hub), writesBySeedbed(near))
		restart(near)
		restart(hub)
		awaitHealthy(near)
		Consistently(func() []string { return slices.Concat(writesBySeedbed(hub), writesBySeedbed(near)) }).Should(Equal(written))
		removeWhole(app)
	})
})
