package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func in(wait time.Duration) *metav1.Time {
	return new(metav1.NewTime(time.Now().Add(wait)).Rfc3339Copy())
}

func setTimer(sandbox *agents.Sandbox, field string, to *metav1.Time) {
	GinkgoHelper()
	patch(hub, sandbox, `{"spec":{%q:%q}}`, field, to.UTC().Format(time.RFC3339))
}

func annotateNamespace(key, value string) {
	GinkgoHelper()
	patch(hub, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

var _ = Describe("Timers", func() {
	It("fire on the spoke while the hub is down, and the hub accepts the result", disruptive, func() {
		running, frozen, stuck, deleted := apply("running", on(near)), apply("frozen", on(near), keeping("memory")), apply("stuck", on(near), withAbsentImage), apply("doomed", on(near))
		for _, sandbox := range []*agents.Sandbox{running, frozen, deleted} {
			await(sandbox, beRunning())
		}
		due := in(15 * time.Second)
		for sandbox, field := range map[*agents.Sandbox]string{running: "pauseTime", frozen: "pauseTime", stuck: "pauseTime", deleted: "shutdownTime"} {
			setTimer(sandbox, field, due)
		}
		for _, sandbox := range []*agents.Sandbox{running, frozen, stuck, deleted} {
			awaitOn(near, sandbox, Or(HaveField("Spec.PauseTime", Not(BeNil())), HaveField("Spec.ShutdownTime", Not(BeNil()))))
		}
		kill(hub)

		expired := awaitOn(near, deleted, inPhase("Failed"), haveCondition("Ready", "False", "Expired"))
		Expect(expired.Status.Conditions).To(ContainElement(HaveField("LastTransitionTime.Time", BeTemporally(">=", due.Time))))
		awaitOn(near, running, bePaused())
		awaitOn(near, stuck, bePaused())
		awaitOn(near, frozen, beFrozen())
		Eventually(names).WithArguments(near, &corev1.PodList{}).Should(ConsistOf("frozen"))

		restart(hub)
		awaitGone(hub, deleted)
		await(frozen, beFrozen())
		await(running, bePaused(), HaveField("Generation", int64(2)), haveCondition("Ready", "False", "Paused", "spec.pauseTime"))
		Consistently(names).WithArguments(near, &corev1.PodList{}).Should(ConsistOf("frozen"))

		By("resuming when pauseTime is cleared")
		patch(hub, running, `{"spec":{"pauseTime":null}}`)
		await(running, beRunning())
	})

	DescribeTable("reach the spoke while another change is held back", func(holdBack func(*agents.Sandbox)) {
		first, second := in(time.Hour), in(2*time.Hour)
		sandbox := run("box", on(near), func(d *draft) { d.Spec.ShutdownTime = first })
		holdBack(sandbox)
		for _, at := range []*metav1.Time{second, first} {
			setTimer(sandbox, "shutdownTime", at)
			awaitOn(near, sandbox, HaveField("Spec.ShutdownTime", HaveField("Time", BeTemporally("==", at.Time))))
		}
		setTimer(sandbox, "pauseTime", in(0))
		await(sandbox, inPhase(agents.SandboxPaused), HaveField("Status.ObservedGeneration", int64(1)))
	},
		Entry("by a missing Secret", func(sandbox *agents.Sandbox) { change(sandbox, mounting("later")) }),
		Entry("by the spoke's admission policy", func(sandbox *agents.Sandbox) {
			refuseMatching(near, "sandboxes", `"forbidden" in object.metadata.?labels.orValue({})`, "not that label")
			patch(hub, sandbox, `{"metadata":{"labels":{"forbidden":"yes"}}}`)
			await(sandbox, haveCondition("Dispatched", "False", "UpdatePending", "not that label"))
		}),
		Entry("by an invalid spec", func(sandbox *agents.Sandbox) {
			patch(hub, sandbox, `{"metadata":{"annotations":{%q:"high"}}}`, agents.PriorityAnnotation)
		}),
	)

	It("delete a Sandbox that is paused, finished or was never placed", func() {
		for _, sandbox := range []*agents.Sandbox{
			await(apply("paused", func(d *draft) { d.Spec.Paused = true }), bePaused()),
			await(apply("finished", exiting("0")), inPhase("Succeeded")),
			await(apply("unplaced", selecting("no=such")), haveCondition("Placed", "False", "NoSeedFits")),
		} {
			setTimer(sandbox, "shutdownTime", in(2*time.Second))
		}
		Eventually(names).WithArguments(hub, &agents.SandboxList{}).Should(BeEmpty())
	})

	It("start nothing for a Sandbox whose time has passed", func() {
		awaitGone(hub, apply("box", on(near), func(d *draft) { d.Spec.ShutdownTime = in(-time.Hour) }))
		Expect(near.Client.Get(ctx, client.ObjectKey{Name: namespace}, &corev1.Namespace{})).To(MatchError(ContainSubstring("not found")))
	})
})

var _ = Describe("A namespace", func() {
	It("gives a default lifetime to Sandboxes with none, once it is well formed", func() {
		annotateNamespace(seedbed.DefaultLifetimeAnnotation, "1d")
		Eventually(func() (*agents.Sandbox, error) { // Retry until the hub has seen the annotation.
			deleteSandboxes()
			return await(apply("box"), HaveField("Status.Conditions", Not(BeEmpty()))), nil
		}).Should(haveCondition("Placed", "False", "InvalidNamespace", seedbed.DefaultLifetimeAnnotation))

		annotateNamespace(seedbed.DefaultLifetimeAnnotation, "24h")
		sandbox := await(newSandbox("box"), beRunning())
		ends := HaveField("Spec.ShutdownTime.Time", BeTemporally("==", sandbox.CreationTimestamp.Add(24*time.Hour)))
		Expect(sandbox).To(ends)
		Expect(awaitOn(spokeOf(sandbox), sandbox)).To(ends)

		own := in(48 * time.Hour)
		Expect(run("own", func(d *draft) { d.Spec.ShutdownTime = own }).Spec.ShutdownTime.Time).To(BeTemporally("==", own.Time))
	})

	It("keeps finished Sandboxes only as long as it says", func() {
		annotateNamespace(seedbed.KeepFinishedAnnotation, "1h")
		finished, running := apply("finished", on(near), exiting("3")), run("running", on(near))
		await(finished, haveCondition("Finished", "True", "Failed"))
		Consistently(fetch(hub, finished)).Should(HaveField("DeletionTimestamp", BeNil()))

		annotateNamespace(seedbed.KeepFinishedAnnotation, "3s")
		awaitGone(hub, finished)
		Expect(names(near, &corev1.PodList{})).To(ConsistOf(running.Name))
	})
})
