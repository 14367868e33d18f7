package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var _ = Describe("A Seed", disruptive, func() {
	It("reports its versions, and stays Healthy through a lost probe", func() {
		seed := awaitHealthy(far)
		Expect(seed.Status.Versions).To(And(HaveField("Cluster", HavePrefix("v1.")), HaveField("Seedlet", HavePrefix("v"))))
		sandbox := run("box", on(far))

		// A probe starts at most 2 s after the cut, and times out 3 s later.
		cut(far)
		Consistently(fetch(hub, seed), 5200*time.Millisecond).Should(seedInPhase("Healthy"))
		Expect(far.Heal()).To(Succeed())
		Consistently(fetch(hub, seed), 6*time.Second).Should(seedInPhase("Healthy"))
		Expect(fetch(hub, sandbox)()).To(HaveField("ResourceVersion", sandbox.ResourceVersion))
	})

	It("is Unhealthy, with an Event, while its spoke refuses connections", func() {
		Expect(far.Refuse()).To(Succeed())
		DeferCleanup(far.Heal)
		awaitOn(hub, seedOf(far), seedInPhase("Unhealthy"),
			haveSeedCondition("Reachable", "False", "ProbeFailed"),
			haveSeedCondition("KubeconfigValid", "True", "Accepted"),
			haveSeedCondition("ClusterInitialized", "True", "CRDsServed"))
		await(apply("box", on(far)), haveCondition("Placed", "False", "NoSeedFits", "1 is unreachable"))
		awaitOn(hub, theFleet(), HaveField("Status.Seeds.Phases", HaveKeyWithValue(seedbed.SeedPhaseUnhealthy, int64(1))))
		Eventually(func() ([]corev1.Event, error) {
			events := &corev1.EventList{}
			err := hub.Client.List(ctx, events, client.MatchingFields{"involvedObject.name": far.Name, "reason": "Unhealthy"})
			return events.Items, err
		}).Should(ContainElement(And(HaveField("Type", "Warning"), HaveField("Message", ContainSubstring("probes in a row failed")))))
	})

	It("notices a dead seedlet, while its own heartbeats and the Fleet's continue", prioritySlow, func() {
		sandbox, since := run("box", on(far)), time.Now()
		kill(far)
		awaitOn(hub, seedOf(far), seedInPhase("Unhealthy"),
			haveSeedCondition("Reachable", "True", "ProbeSucceeded"), haveSeedCondition("ResourcesReconciled", "False", "SeedletSilent"))
		await(sandbox, haveCondition("Ready", "Unknown", "SeedletSilent"))

		fresh := HaveField("LastHeartbeatTime.Time", BeTemporally(">", since.Add(10*time.Second)))
		awaitOn(hub, seedOf(near), HaveField("Status.Conditions", HaveEach(fresh)))
		awaitOn(hub, theFleet(), HaveField("Status", fresh))

		By("not being fooled by a restart of the hub")
		restart(hub)
		run("other", on(near))
		Consistently(fetch(hub, seedOf(far))).Should(seedInPhase("Unhealthy"))

		restart(far)
		await(sandbox, beRunning(), HaveField("Status.PodInfo", sandbox.Status.PodInfo))
	})

	It("is still reachable if its spoke refuses the Seedlet's spec", func() {
		sandbox := run("box", on(far))
		stopRefusing := refuseWhile(far, "seedlets", "frozen")
		patchForSpec(hub, seedOf(far), `{"spec":{"datacenters":{"default":{},"more":{}}}}`, `{"spec":{"datacenters":null}}`)
		awaitOn(hub, seedOf(far), haveSeedCondition("Reachable", "True", "ProbeSucceeded"), haveSeedCondition("ResourcesReconciled", "False", "SpecPending", "frozen"))
		Expect(fetch(hub, sandbox)()).To(beRunning())
		stopRefusing()
		awaitHealthy(far)
	})

	It("recovers by itself if the Sandbox CRD is deleted on its spoke", func() {
		sandbox, stored := run("box", on(far)), run("stored", on(far), withPVC)
		claim := pvcOn(far, "data-stored")
		await(stored, havePVC(claim))
		forceCRDAway(far, "sandboxes.agents.kruise.io")
		await(sandbox, inPhase("Failed"))
		await(stored, beInterrupted("CopyLost"), havePVC(claim))
		run("next", on(far))
	})

	It("gets no placement or dispatch while paused, and is still mirrored", func() {
		changed, lost := run("changed", on(far)), run("lost", on(far))
		const resume = `{"metadata":{"annotations":{"seedbed.dev/skip-reconciling":null}}}`
		patchForSpec(hub, seedOf(far), `{"metadata":{"annotations":{"seedbed.dev/skip-reconciling":"false"}}}`, resume)
		awaitOn(hub, seedOf(far), seedInPhase("Paused"))

		waiting := await(apply("waiting", on(far)), haveCondition("Placed", "False", "NoSeedFits", "1 is paused"))
		setPaused(changed, true)
		await(changed, haveCondition("Dispatched", "False", "UpdatePending", "is paused"), inPhase("Running"))
		remove(far, podOf(lost))
		await(lost, inPhase("Failed"))

		patch(hub, seedOf(far), resume)
		await(waiting, beRunning())
		await(changed, bePaused())
	})
})

var _ = Describe("A seedlet with --sandbox-runtime=external", disruptive, func() {
	It("leaves Sandboxes to another controller, whose status comes back", func() {
		useExternalRuntime(far)
		sandbox := await(apply("box", on(far)), haveCondition("Dispatched", "True", "Delivered"), inPhase(agents.SandboxPending))
		Expect(names(far, &corev1.PodList{})).To(BeEmpty())
		Expect(fetch(far, sandbox)()).To(HaveField("Finalizers", BeEmpty()))

		Expect(far.Client.Status().Patch(ctx, sandbox.DeepCopy(), mergePatch(`{"status":{"observedGeneration":1,"phase":"Recycling","recycledCount":2,
			"conditions":[{"type":"Placed","status":"False","reason":"Forged","message":"","lastTransitionTime":"2030-01-01T00:00:00Z"}]}}`))).To(Succeed())
		await(sandbox, inPhase("Recycling"), HaveField("Status.RecycledCount", int32(2)), haveCondition("Placed", "True", "Bound"))
	})

	It("is the only kind that starts beside another product's CRD, and leaves that alone", Label("local"), func() {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "sandboxes.agents.kruise.io"}}
		kill(far)
		patchForSpec(far, crd, `{"metadata":{"labels":null}}`, `{"metadata":{"labels":{"app.kubernetes.io/part-of":"seedbed"}}}`)
		crd = awaitOn(far, crd)

		Expect(far.Restart(ctx)).To(MatchError(And(ContainSubstring("belongs to another product"), ContainSubstring("--sandbox-runtime=external"))))
		Expect(far.Restart(ctx, "--sandbox-runtime=external")).To(Succeed())
		Expect(fetch(far, crd)()).To(HaveField("ResourceVersion", crd.ResourceVersion))
	})
})
