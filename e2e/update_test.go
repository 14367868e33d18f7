package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

func beUpdated() types.GomegaMatcher {
	return And(beRunning(), haveCondition(agents.ConditionInplaceUpdate, "True", agents.ReasonSucceeded))
}

// haveItsPod matches a Sandbox that has the Pod, node and address that it had.
func haveItsPod(before *agents.Sandbox) types.GomegaMatcher {
	return HaveField("Status.PodInfo", before.Status.PodInfo)
}

// change gives a Sandbox the template that results from those options.
func change(sandbox *agents.Sandbox, options ...option) {
	GinkgoHelper()
	Expect(hub.Client.Patch(ctx, sandbox.DeepCopy(), jsonPatch(`[{"op":"replace","path":"/spec/template","value":%s}]`,
		newSandbox(sandbox.Name, options...).Spec.Template.Raw))).To(Succeed())
}

func withResources(resources string) option {
	return func(d *draft) { d.pod.Spec.Containers[0].Resources = *decode[corev1.ResourceRequirements](resources) }
}

var _ = Describe("An update in place", Label("containers"), func() {
	It("takes an image from good to bad and back, twice, in one Pod", func() {
		// The pull policy cannot change in place, so the good image uses the same policy as the bad one.
		local := func(d *draft) { d.pod.Spec.Containers[0].ImagePullPolicy = corev1.PullNever }
		sandbox := run("box", on(near), local)
		guard := awaitOn(near, sandbox).Annotations[agents.GuardHashAnnotation]
		Expect(guard).To(HaveLen(9))
		for range 2 {
			change(sandbox, withAbsentImage)
			bad := await(sandbox, beCurrent(), inPhase("Running"), haveCondition("InplaceUpdate", "False", "Failed", "ErrImageNeverPull"),
				haveCondition("Ready", "False", "StartContainerFailed"))
			Expect(bad.Status.UpdateRevision).NotTo(Equal(sandbox.Status.UpdateRevision))
			Expect(awaitOn(near, podOf(sandbox)).Labels).To(HaveKeyWithValue(agents.PodTemplateHashLabel, bad.Status.UpdateRevision))

			change(sandbox, local)
			await(sandbox, beUpdated(), haveItsPod(sandbox), HaveField("Status.UpdateRevision", sandbox.Status.UpdateRevision))
		}
		Expect(awaitOn(near, sandbox).Annotations).To(HaveKeyWithValue(agents.GuardHashAnnotation, guard))
	})

	It("resizes up and down, and restarts nothing", Label("recent"), func() {
		small, large := withResources(`{requests: {cpu: 10m, memory: 16Mi}, limits: {memory: 64Mi}}`), withResources(`{requests: {cpu: 20m, memory: 32Mi}, limits: {memory: 128Mi}}`)
		sandbox := run("box", on(near), small)
		container := func() corev1.ContainerStatus { return awaitOn(near, podOf(sandbox)).Status.ContainerStatuses[0] }
		id := container().ContainerID
		for _, step := range []struct {
			size  option
			limit string
		}{{large, "128Mi"}, {small, "64Mi"}} {
			change(sandbox, step.size)
			await(sandbox, beUpdated(), haveItsPod(sandbox))
			Expect(container().Resources.Limits.Memory().String()).To(Equal(step.limit))
			Expect(container()).To(And(HaveField("ContainerID", id), HaveField("RestartCount", BeZero())))
		}

		By("saying so when the spoke refuses a change of QoS class")
		change(sandbox, withResources(`{limits: {cpu: 20m, memory: 64Mi}}`), withPodAnnotation("new", "yes"))
		await(sandbox, beRunning(), haveCondition("InplaceUpdate", "False", "Failed", "QoS class from Burstable to Guaranteed"))
		Expect(awaitOn(near, podOf(sandbox)).Annotations).NotTo(HaveKey("new"))
		change(sandbox, small)
		await(sandbox, beUpdated())
	})

	It("says what it cannot do, applies none of that, and leaves it to the next resume", func() {
		sandbox := run("box", on(near))
		change(sandbox, withPodAnnotation("new", "yes"), func(d *draft) { d.pod.Spec.Hostname = "other" })
		await(sandbox, beRunning(), haveItsPod(sandbox), haveCondition("InplaceUpdate", "False", "Failed", "in more than its images"))
		Expect(awaitOn(near, podOf(sandbox)).Annotations).NotTo(HaveKey("new"))

		setPaused(sandbox, true)
		await(sandbox, bePaused())
		setPaused(sandbox, false)
		await(sandbox, beRunning(), lackCondition("InplaceUpdate"))
		Expect(awaitOn(near, podOf(sandbox)).Spec.Hostname).To(Equal("other"))
	})

	It("changes the image of a Pod that never restarts", func() {
		sandbox := run("box", on(near), running("sleep inf"))
		change(sandbox, running("sleep inf"), withImageAlias)
		await(sandbox, beUpdated(), haveItsPod(sandbox))
		Expect(awaitOn(near, podOf(sandbox)).Spec.Containers[0].Image).To(Equal(imageAlias))
	})

	It("pauses a Sandbox whose Pod never restarts and cannot start its new image, and keeps its data", Label("kind"), func() {
		local := func(d *draft) { d.pod.Spec.Containers[0].ImagePullPolicy = corev1.PullNever }
		script := running("trap 'exit 0' TERM; sleep inf & wait")
		sandbox := run("box", on(near), script, local, withPVC)
		change(sandbox, script, withAbsentImage, withPVC)
		await(sandbox, beInterrupted("PodLost", "the image absent:1"))
	})

	It("waits while the Pod is frozen", func() {
		sandbox := run("box", on(near), keeping("memory"))
		setPaused(sandbox, true)
		await(sandbox, beFrozen())
		change(sandbox, withPodAnnotation("new", "yes"))
		await(sandbox, beFrozen(), haveCondition("InplaceUpdate", "False", "InplaceUpdating", "once the Sandbox has resumed"))
		setPaused(sandbox, false)
		await(sandbox, beUpdated(), haveItsPod(sandbox))
		Expect(awaitOn(near, podOf(sandbox)).Annotations).To(HaveKey("new"))
	})
})
