package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// rackLabel is a node label that only this spec uses.
func rackLabel() string { return "seedbed.test/" + namespace }

func inRack(d *draft) { d.pod.Spec.NodeSelector = map[string]string{rackLabel(): "a"} }

// addToRack labels the spoke's nodes until the spec ends.
func addToRack(spoke *devfleet.Cluster) {
	GinkgoHelper()
	nodes := &corev1.NodeList{}
	Expect(spoke.Client.List(ctx, nodes)).To(Succeed())
	for i := range nodes.Items {
		label := func(value string) {
			patch(spoke, &nodes.Items[i], `{"metadata":{"labels":{%q:%s}}}`, rackLabel(), value)
		}
		label(`"a"`)
		DeferCleanup(label, "null")
	}
}

var _ = Describe("A Pod's own choice of nodes", func() {
	It("decides the Seed, for every kind", func() {
		lacking := beUnplaced("a node that matches", rackLabel())
		sandbox := await(apply("box", inRack), lacking)
		app := deploy("app", component("web", `affinity: [{type: NodeRequested, key: `+rackLabel()+`, value: a}]`))
		awaitOn(hub, app, lacking)
		Expect(cli("explain", "box", "-n", namespace)).To(MatchRegexp(far.Name + ` .* lacks a node that matches the Pod's nodeSelector`))

		addToRack(near)
		await(sandbox, beRunning(), beOn(near), HaveField("Annotations", HaveKeyWithValue(seedbed.BindingAnnotation, ContainSubstring(`"attempt":1`))))
		awaitOn(hub, app, beReady())
	})

	It("keeps a drain from stopping a workload that could run nowhere else, as does a Secret that only its spoke has", disruptive, func() {
		addToRack(near)
		adoptNamespace(near)
		lent := newSecret("lent", "x")
		lent.Labels = map[string]string{seedbed.AdoptedLabel: "true"}
		create(near, lent)
		racked, borrowing := run("racked", inRack), run("borrowing", prefer(near), mounting("lent"))
		Expect(harness.Success(cli("drain", near.Name, "--move", "--dry-run"))).To(MatchRegexp(`/racked +leave it running: .*a node that matches`))

		startDrain(near, "--move")
		await(racked, beStuck("NoSeedFits", "a node that matches"), beRunning(), haveItsPod(racked))
		await(borrowing, beStuck("NoSeedFits", "could not start on Seed", "Secret lent"), beRunning(), haveItsPod(borrowing))

		addToRack(far)
		await(racked, beRunning(), beOn(far))
	})
})

// The API servers of the local backend are too old to have these fields.
var _ = Describe("A Pod field that a spoke would drop", Label("local"), func() {
	const probe = `kubernetes: {readinessProbe: {httpGet: {port: 80, protocol: HTTP2}}}`
	withHTTP2 := func(d *draft) {
		d.pod.Spec.Containers[0].ReadinessProbe = decode[corev1.Probe](`httpGet: {port: 80, protocol: HTTP2}`)
	}

	It("rules the Seed out, unlike a field that the spoke supports", Label("recent"), func() {
		awaitOn(hub, seedOf(near), HaveField("Status.Capabilities.PodFields", And(ContainElement("containers.volumeMounts.recursiveReadOnly"), Not(ContainElement("httpGet.protocol")))))
		await(apply("box", withHTTP2), beUnplaced("the Pod field httpGet.protocol"))
		awaitOn(hub, create(hub, podSpecWith(probe, ``)()), beUnplaced("the Pod field httpGet.protocol"))

		kept := run("kept", func(d *draft) { d.pod.Spec.HostUsers = new(false) })
		awaitOn(spokeOf(kept), podOf(kept), HaveField("Spec.HostUsers", HaveValue(BeFalse())))
	})

	It("keeps the seedlet from starting the Pod, if it gets that far", func() {
		sandbox := await(apply("box", on(near), func(d *draft) { d.Spec.Paused = true }), bePaused())
		patch(near, sandbox.DeepCopy(), `{"spec":{"paused":false,"template":%s}}`, newSandbox("box", withHTTP2).Spec.Template.Raw)
		awaitOn(near, sandbox, haveCondition("Ready", "False", "PodCreateFailed", "without its httpGet.protocol"))
		Expect(livePods("box")).To(BeEmpty())

		app := awaitOn(hub, create(hub, podSpecWith(``, ``)()), beReady())
		Expect(near.Client.Patch(ctx, podSpecWith(probe, ``)(), client.MergeFrom(podSpecWith(``, ``)()))).To(Succeed())
		awaitOn(near, app, HaveField("Status.Message", ContainSubstring("httpGet.protocol")))
		awaitOn(near, deploymentOf("it"), HaveField("Generation", int64(1)))
	})
})
