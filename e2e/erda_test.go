package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

var _ = Describe("An Erda", func() {
	page := func(text string) string {
		return `configurations: [{name: page, type: ConfigMap, targetPath: /www, stringData: {index.html: ` + text + `}}]`
	}

	It("lets its front end call its back end, updates, and leaves nothing behind", Label("kind"), func() {
		spec := func(text string) erda.Spec {
			return erdaSpec(component("front", "dependsOn: [back]"), component("back", page(text),
				`command: ["trap exit TERM; httpd -f -p 8080 -h /www & wait"], network: {serviceDiscovery: [{port: 8080}]}, healthCheck: {}`))
		}
		app := awaitOn(hub, create(hub, &erda.Erda{ObjectMeta: onSpoke("pair", near), Spec: spec("first")}), beReady())
		Eventually(execIn).WithArguments("front", `timeout 5 wget -qO- "http://$BACK_ADDR"`).Should(Equal("first"))
		replaceSpec(app, spec("second"))
		awaitOn(hub, app, beReady())
		Eventually(execIn).WithArguments("front", `timeout 5 wget -qO- "http://$BACK_ADDR"`).Should(Equal("second"))
		removeWhole(app)
	})

	It("restarts its Pods when its own configuration or a ConfigMap on the hub changes, and prunes removed objects", func() {
		grant(seedbed.AllowHostsAnnotation, "web.example.com")
		secret := create(hub, newSecret("login", "first"))
		reader := component("reader", `configurations: [{name: login, type: Secret, targetPath: /login}]`)
		published := `network: {serviceDiscovery: [{port: 80, domain: web.example.com}], microcomponents: {trafficSecurity: {mode: https}}}`
		app := awaitOn(hub, deploy("app", component("web", page("one"), published), reader), beReady(),
			haveCondition("SpecApplied", "False", "NotSupported", "trafficSecurity of web"), HaveField("Status.Objects", BeEmpty()))
		Expect(names(near, &networkingv1.IngressList{})).To(ConsistOf("web"))

		patch(hub, secret, `{"stringData":{"more":"second"}}`)
		awaitOn(near, deploymentOf("reader"), HaveField("Generation", int64(2)))
		Expect(awaitOn(near, deploymentOf("web")).Generation).To(BeEquivalentTo(1))
		before := livePods("web")[0].Name
		replaceSpec(app, erdaSpec(component("web", page("two"), published), reader))
		awaitOn(hub, app, beReady())
		Expect(livePods("web")).To(ConsistOf(HaveField("Name", Not(Equal(before)))))

		replaceSpec(app, erdaSpec(component("web", "labels: {edited: later}")))
		awaitOn(hub, app, beReady(), lackCondition("SpecApplied"))
		Expect(names(near, &appsv1.DeploymentList{})).To(ConsistOf("web"))
		Expect(names(near, &networkingv1.IngressList{})).To(BeEmpty())
		Eventually(names).WithArguments(near, &corev1.SecretList{}).Should(BeEmpty())
		removeWhole(app)
	})

	It("reports a later failure, and recovers from a bad image", func() {
		app := awaitOn(hub, deploy("app", component("web"), component("db", "workload: Stateful")), beReady())
		stopRefusing := refuseWhile(near, "pods", "no Pods today")
		Expect(near.Client.Delete(ctx, &livePods("web")[0])).To(Succeed())
		awaitOn(hub, app, beAt("Deploying"), haveComponents("Unready", "Ready"), HaveField("Status.Applications", ConsistOf(HaveField("Status", seedbed.StateUnready))))
		stopRefusing()
		awaitOn(hub, app, beReady())

		replaceSpec(app, erdaSpec(component("web"), component("db", `workload: Stateful, imageInfo: {image: "absent:1", pullPolicy: Never}`,
			`annotations: {erda.erda.cloud/component-annotations: "`+devfleet.WaitingAnnotation+`: ErrImageNeverPull"}`)))
		awaitOn(hub, app, haveCondition("Ready", "False", "Deploying", "StatefulSet db", "ErrImageNeverPull"), haveComponents("Ready", "Deploying"))
		replaceSpec(app, erdaSpec(component("web"), component("db", "workload: Stateful")))
		awaitOn(hub, app, beReady())
	})

	It("keeps the PVCs of a removed component until they are listed for deletion, and accepts a new volume", func() {
		const one, two = `storage: {volumes: [{size: 1Mi, targetPath: /a}]}`, `storage: {volumes: [{size: 1Mi, targetPath: /a}, {size: 1Mi, targetPath: /b}]}`
		app := awaitOn(hub, deploy("app", component("web", one), component("db", "workload: Stateful", one)), beReady())
		first := awaitOn(near, &corev1.PersistentVolumeClaim{ObjectMeta: named("volume-db-0-db-0")})
		replaceSpec(app, erdaSpec(component("db", "workload: Stateful", two)))
		awaitOn(hub, app, beReady(), haveCondition("DataKept", "True", "ClaimsUnused", ": pvc-web-0"))
		Expect(livePods("db")).To(ConsistOf(HaveField("Spec.Volumes", ContainElement(HaveField("Name", "volume-db-1")))))

		replaceSpec(app, erdaSpec())
		awaitOn(hub, app, beReady(), haveCondition("DataKept", "True", "ClaimsUnused", "pvc-web-0,volume-db-0-db-0,volume-db-1-db-0"))
		patch(hub, app, `{"metadata":{"annotations":{%q:"pvc-web-0, volume-db-1-db-0"}}}`, seedbed.DeleteClaimsAnnotation)
		Eventually(names).WithArguments(near, &corev1.PersistentVolumeClaimList{}).Should(ConsistOf(first.Name))
		Expect(awaitOn(near, first).UID).To(Equal(first.UID))

		By("keeping a later PVC whose name is still listed")
		replaceSpec(app, erdaSpec(component("web", one)))
		awaitOn(hub, app, beReady())
		replaceSpec(app, erdaSpec())
		awaitOn(hub, app, beReady(), haveCondition("DataKept", "True", "ClaimsUnused", "pvc-web-0"))

		By("holding back a volume of a class that the Seed lacks")
		replaceSpec(app, erdaSpec(component("db", `storage: {volumes: [{size: 1Mi, targetPath: /e, storageClass: nope}]}`)))
		awaitOn(hub, app, haveCondition("Admitted", "False", "SeedUnable", "StorageClass nope"))
		removeWhole(app)
	})

	It("runs its pre jobs first and its post jobs last, each once", func() {
		spec := func(code string) erda.Spec {
			const job = `{name: %s, type: %s, retries: 0, imageInfo: {image: "%s"}, command: [sh, -c, "exit %s"], annotations: {%s: "%[4]s"}}`
			spec := erdaSpec(component("web"))
			spec.Jobs = *decode[[]erda.Job](fmt.Sprintf("[%s, %s]",
				fmt.Sprintf(job, "before", "PreJob", image, code, devfleet.ExitCodeAnnotation), fmt.Sprintf(job, "after", "PostJob", image, "0", devfleet.ExitCodeAnnotation)))
			return spec
		}
		app := create(hub, &erda.Erda{ObjectMeta: onSpoke("app", near), Spec: spec("3")})
		awaitOn(hub, app, beAt("Failed"), haveComponents("UnKnown"), haveCondition("Ready", "False", "Failed", "code 3"),
			HaveField("Status.Jobs", map[string]seedbed.State{"before": "Failed", "after": "UnKnown"}))
		Expect(names(near, &appsv1.DeploymentList{})).To(BeEmpty())

		replaceSpec(app, spec("0"))
		awaitOn(hub, app, beReady(), HaveField("Status.Jobs", HaveEach(seedbed.StateCompleted)))
		Expect(near.Client.DeleteAllOf(ctx, &batchv1.Job{}, client.InNamespace(namespace), client.PropagationPolicy("Background"))).To(Succeed())
		replaceSpec(app, spec("4"))
		awaitOn(hub, app, beReady())
		Expect(names(near, &batchv1.JobList{})).To(BeEmpty())
	})

	It("keeps running after an invalid change, whose error contains no password", func() {
		app := awaitOn(hub, deploy("app", component("web")), beReady())
		replaceSpec(app, erdaSpec(component("web", "dependsOn: [nobody]", "imageInfo: {image: x, password: hunter2}"), component("web")))
		awaitOn(hub, app, haveCondition("Ready", "True", "Ready"), HaveField("Status.Message", Not(ContainSubstring("hunter2"))),
			haveCondition("Admitted", "False", "InvalidSpec", "components[1].name: Duplicate", "dependsOn[0]", "imageInfo.userName"))

		const size = `[{"op":"add","path":"/spec/applications/0/components/0/resources","value":{"limits":{"cpu":"1e-2147483647"}}}]`
		Expect(hub.Client.Patch(ctx, app, jsonPatch(size))).To(Succeed())
		awaitOn(hub, app, haveCondition("Admitted", "False", "InvalidSpec", "limits.cpu"))
		Expect(awaitOn(near, deploymentOf("web")).Generation).To(BeEquivalentTo(1))
	})
})
