package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

const goodTemplate = `template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: "` + image + `", command: [sleep, inf]}]}}`

var _ = Describe("Bad input", func() {
	DescribeTable("is refused at apply", func(spec, cause string) {
		Expect(hub.Client.Create(ctx, rawSandbox("box", spec))).To(MatchError(ContainSubstring(cause)))
	},
		Entry("with no template", `{}`, "exactly one of template and templateRef"),
		Entry("with both", `{`+goodTemplate+`, templateRef: {name: t}}`, "exactly one of template and templateRef"),
		Entry("with a template that is a string", `{template: nginx}`, "spec.template in body must be of type object"),
		Entry("with volumeClaimTemplates that are not a list", `{`+goodTemplate+`, volumeClaimTemplates: {}}`, "must be of type array"),
	)

	DescribeTable("that the API server admits gets a condition, and harms no other Sandbox", func(spec, cause string) {
		Expect(hub.Client.Create(ctx, rawSandbox("bad", spec))).To(Succeed())
		bad := await(newSandbox("bad"), haveCondition("Placed", "False", "InvalidSpec", cause))
		run("good")

		By("running once the spec is fixed")
		patch(hub, bad, `{"spec":{"template":null,"templateRef":{"name":"t"},"shutdownTime":null,"volumeClaimTemplates":null,"persistentContents":null,"runtimes":null}}`)
		patch(hub, bad, `{"spec":{"templateRef":null,"template":%s}}`, newSandbox("bad").Spec.Template.Raw)
		await(bad, beRunning())
	},
		Entry("with containers of the wrong type", `{template: {spec: {containers: nginx}}}`, "spec.containers"),
		Entry("with a mistyped key", `{template: {spec: {containers: [{name: a, imagee: b}]}}}`, `unknown field "spec.containers[0].imagee"`),
		Entry("with a PVC template that has no name", `{`+goodTemplate+`, volumeClaimTemplates: [{}]}`, "spec.volumeClaimTemplates[0].metadata.name"),
		Entry("with an unknown value in persistentContents", `{`+goodTemplate+`, persistentContents: [ram]}`, `spec.persistentContents[0]: Unsupported value: "ram"`),
		Entry("with hostPID, which would freeze the node's processes", `{template: {spec: {hostPID: true, containers: [{name: a}]}}, persistentContents: [ip]}`, "spec.template.spec.hostPID"),
		Entry("with an unknown kind of template", `{templateRef: {name: t, kind: Deployment}}`, `spec.templateRef.kind "Deployment"`),
		Entry("with a time that Go cannot parse", `{`+goodTemplate+`, shutdownTime: "2030-01-01t00:00:00z"}`, "2030-01-01t00:00:00z"),
	)

	DescribeTable("in an annotation gets a condition", func(key, bad, good string) {
		sandbox := await(apply("box", withAnnotation(key, bad)), haveCondition("Placed", "False", "InvalidSpec", key, bad))
		patch(hub, sandbox, `{"metadata":{"annotations":{%q:%q}}}`, key, good)
		await(sandbox, beRunning())
	},
		Entry(nil, agents.PriorityAnnotation, "high", "-5"),
		Entry(nil, agents.InjectCSIPluginAnnotation, "yes", "false"),
	)

	It("in a change leaves the admitted spec running", func() {
		sandbox := run("box", on(near))
		patch(hub, sandbox, `{"spec":{"template":{"spec":{"containers":7}}}}`)
		await(sandbox, haveCondition("Admitted", "False", "InvalidSpec", "containers"), inPhase(agents.SandboxRunning), Not(beCurrent()))
		Expect(awaitOn(near, sandbox).Spec).To(Equal(sandbox.Spec))

		patch(hub, sandbox, `{"spec":{"template":%s}}`, sandbox.Spec.Template.Raw)
		await(sandbox, beRunning(), lackCondition("Admitted"), HaveField("Status.PodInfo", sandbox.Status.PodInfo))
	})

	It("whose annotations leave no space for the binding gets a condition", func() {
		sandbox := apply("box", func(d *draft) { d.Annotations = map[string]string{"big": strings.Repeat("x", 256<<10-10)} })
		await(sandbox, haveCondition("Placed", "False", "BindingRefused", "annotations"))
		patch(hub, sandbox, `{"metadata":{"annotations":null}}`)
		await(sandbox, beRunning())
	})

	It("on a spoke breaks neither the hub's watch nor the seedlet's, even when they start", disruptive, func() {
		adoptNamespace(near)
		bad := rawSandbox("bad", `{template: {spec: {containers: 7}}, pauseTime: "2030-01-01t00:00:00z"}`)
		bad.SetLabels(map[string]string{seedbed.FleetLabel: awaitOn(hub, theFleet()).Spec.ID, seedbed.DatacenterLabel: "default"})
		Expect(near.Client.Create(ctx, bad)).To(Succeed())
		DeferCleanup(func() { remove(near, newSandbox("bad")) })
		awaitOn(near, newSandbox("bad"), haveCondition("Ready", "False", "PodCreateFailed", "2030-01-01t"))

		restart(hub)
		restart(near)
		run("good", on(near))
	})

	Context("that a spoke refuses", func() {
		BeforeEach(func() { adoptNamespace(near) })

		It("shows the spoke's message for a refused copy, and continues once the spoke accepts it", func() {
			stopRefusing := refuseWhile(near, "sandboxes", "not today")
			sandbox := await(apply("box", on(near)), haveCondition("Dispatched", "False", "SpokeRefused", "not today"))
			stopRefusing()
			await(sandbox, beRunning(), haveCondition("Dispatched", "True", "Delivered"))
		})

		It("shows the spoke's message for a refused change", func() {
			sandbox := run("box", on(near))
			stopRefusing := refuseWhile(near, "sandboxes", "no changes")
			setPaused(sandbox, true)
			await(sandbox, haveCondition("Dispatched", "False", "UpdatePending", "no changes"), Not(beCurrent()))
			stopRefusing()
			await(sandbox, bePaused())
		})

		It("shows the spoke's message for a refused Pod", func() {
			stopRefusing := refuseWhile(near, "pods", "no Pods")
			sandbox := await(apply("box", on(near)), inPhase(agents.SandboxPending), haveCondition("Ready", "False", "PodCreateFailed", "no Pods"))
			stopRefusing()
			await(sandbox, beRunning())
		})
	})

	DescribeTable("in a Seed is refused at apply", func(change func(*seedbed.Seed), cause string) {
		seed := newSeed("extra")
		change(seed)
		Expect(hub.Client.Create(ctx, seed)).To(MatchError(ContainSubstring(cause)))
	},
		Entry("with no connection", func(s *seedbed.Seed) { s.Spec.Connection = seedbed.Connection{} }, "exactly one of"),
		Entry("with two connections", func(s *seedbed.Seed) { s.Spec.Connection.ManagedCluster = &seedbed.ManagedClusterRef{Name: "x"} }, "exactly one of"),
		Entry("with too long a name", func(s *seedbed.Seed) { s.Name = strings.Repeat("s", 64) }, "at most 63"),
		Entry("with a datacenter name that is not a valid label value", func(s *seedbed.Seed) {
			s.Spec.Datacenters = map[string]seedbed.Datacenter{"EU West": {}}
		}, "datacenter's name"),
	)

	It("cannot undo ClusterInitialized, change the fleet's id, or add a Fleet", func() {
		Expect(hub.Client.Status().Patch(ctx, seedOf(near), mergePatch(`{"status":{"conditions":{"ClusterInitialized":{"status":"False"}}}}`))).
			To(MatchError(ContainSubstring("stays True")))
		Expect(hub.Client.Patch(ctx, theFleet(), mergePatch(`{"spec":{"id":"other"}}`))).To(MatchError(ContainSubstring("cannot change")))
		Expect(hub.Client.Create(ctx, &seedbed.Fleet{ObjectMeta: metav1.ObjectMeta{Name: "second"}})).To(MatchError(ContainSubstring("one Fleet")))
	})
})
