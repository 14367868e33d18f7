package e2e

import (
	"fmt"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func beStuck(reason string, words ...string) types.GomegaMatcher {
	return haveCondition("Movable", "False", reason, words...)
}

func cordon(spoke *devfleet.Cluster) {
	GinkgoHelper()
	requireDisruptive()
	Expect(cli("cordon", spoke.Name)).To(ContainSubstring("is cordoned"))
	DeferCleanup(uncordon, spoke)
}

func uncordon(spoke *devfleet.Cluster) {
	GinkgoHelper()
	Expect(cli("uncordon", spoke.Name)).To(ContainSubstring("is uncordoned"))
}

func startDrain(spoke *devfleet.Cluster, flags ...string) *gexec.Session {
	GinkgoHelper()
	requireDisruptive()
	command := exec.CommandContext(ctx, binary, append([]string{"drain", spoke.Name, "--kubeconfig", hub.Kubeconfig}, flags...)...)
	session, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill().Wait(); uncordon(spoke) })
	return session
}

var _ = Describe("A workload that does not start", func() {
	It("is tried elsewhere once its spoke has refused it for long enough", func() {
		adoptNamespace(near)
		refuseWhile(near, "pods", "not here")
		sandbox := await(apply("box", prefer(near)), beOn(near), haveCondition("Ready", "False", "PodCreateFailed", "not here"))
		Expect(await(sandbox, beRunning())).NotTo(beOn(near))
		expectNothingLeft(near)
	})

	It("waits in a datacenter with no nodes, and leaves it only when it has somewhere to go and its copy is gone", disruptive, func() {
		declare(near, `{"empty":{"nodeSelector":{"pool":"none"},"capacity":{"cpu":1},"startTimeout":"2s"}}`)
		for _, other := range fleet.Spokes()[1:] {
			cordon(other)
			awaitHealthy(other)
		}
		sandbox := await(apply("box"), beOn(near), beStuck("NoSeedFits", "could schedule the Pod within 2s", "cordoned"), haveCondition("Ready", "False", "Unschedulable"))
		patch(near, podOf(sandbox), `{"metadata":{"finalizers":["seedbed.test/hold"]}}`)

		uncordon(far)
		await(sandbox, haveCondition("Placed", "False", "Moving", far.Name), lackCondition("Movable"))
		Consistently(names).WithArguments(far, &agents.SandboxList{}).Should(BeEmpty())
		patch(near, podOf(sandbox), `{"metadata":{"finalizers":null}}`)
		await(sandbox, beRunning(), beOn(far), HaveField("Annotations", HaveKeyWithValue(seedbed.BindingAnnotation, ContainSubstring(`"attempt":2`))))
		expectNothingLeft(near)
	})
})

var _ = Describe("A drain", disruptive, func() {
	It("cordons the Seed, and waits for its workloads to finish", func() {
		sandbox := run("box", on(near))
		drain := startDrain(near)
		Eventually(drain).Should(gbytes.Say("Sandbox %s/box to finish", namespace))
		next := await(apply("next", on(near)), beUnplaced("1 is cordoned"))
		Expect(fetch(hub, sandbox)()).To(And(beRunning(), haveItsPod(sandbox)))
		remove(hub, sandbox)
		Eventually(drain).Should(gexec.Exit(0))
		uncordon(near)
		await(next, beRunning())
	})

	It("moves what it can, and leaves running what has nowhere to go or would lose data", func() {
		here := prefer(near)
		offer(near, 1)
		create(hub, newSecret("login", "x"))
		plain, rare := run("plain", here, mounting("login")), run("rare", here, needing(1))
		claimed, frozen := run("claimed", here, withPVC), run("frozen", here, keeping("memory"))
		setPaused(frozen, true)
		await(frozen, beFrozen())
		dropped, awake := run("dropped", here, withPVC), run("awake", here, keeping("filesystem"))
		patch(hub, dropped, `{"spec":{"volumeClaimTemplates":null}}`)
		await(dropped, beCurrent(), haveCondition("DataKept", "True", "ClaimsUnused", "data-dropped"))

		plan := harness.Success(cli("drain", near.Name, "--move", "--dry-run"))
		Expect(plan).To(And(MatchRegexp(`/plain +stop it, and start it on Seed`), MatchRegexp(`/rare +leave it running: 0/\d Seeds are available`),
			MatchRegexp(`/claimed +leave it running: .*volumes`), MatchRegexp(`/frozen +leave it running: .*frozen state`),
			MatchRegexp(`/dropped +leave it running: .*data-dropped`), MatchRegexp(`/awake +leave it running: .*persistentContents`)))
		Expect(cli("drain", near.Name, "--move", "--delete-data", "--dry-run")).To(MatchRegexp(`/claimed +stop it, delete its volumes \(data-claimed\), and start`))
		Expect(fetch(hub, seedOf(near))()).To(HaveField("Spec.Unschedulable", false))

		drain := startDrain(near, "--move")
		await(plain, beRunning(), Not(beOn(near)))
		await(rare, beRunning(), haveItsPod(rare), beStuck("NoSeedFits", "is being drained", "lack"))
		await(claimed, beRunning(), haveItsPod(claimed), beStuck("HoldsData", "--delete-data"))
		await(frozen, beFrozen(), beStuck("HoldsData"))
		for _, sandbox := range []*agents.Sandbox{dropped, awake} {
			await(sandbox, haveItsPod(sandbox), beStuck("HoldsData"))
		}
		remove(hub, dropped)
		Eventually(drain).Should(gbytes.Say("the blocked move of"))
		offer(far, 1)
		await(rare, beRunning(), beOn(far))

		harness.Success(cli("drain", near.Name, "--move", "--delete-data"))
		expectNothingLeft(near)
		Expect(names(near, &corev1.SecretList{})).To(BeEmpty())
		await(claimed, beRunning(), Not(beOn(near)), lackCondition("Movable"), haveCondition("DataLost", "True", "Moved", "data-claimed", near.Name))
		awaitEvent("DataLost", "data-claimed")
		Expect(deletions()).To(ConsistOf(recording("claimed", "data-claimed", "--delete-data"), recording("frozen", "frozen state", "drained"), recording("awake", "memory and files", "drained")))
		await(frozen, inPhase(agents.SandboxPaused), beCurrent(), Not(beOn(near)))
	})

	It("gives scarce capacity to the highest priorities", func() {
		offer(far, 12)
		var sandboxes []*agents.Sandbox
		for i := range 12 {
			sandboxes = append(sandboxes, apply(fmt.Sprint("box-", i), needing(1), withPriority(i)))
		}
		for _, sandbox := range sandboxes {
			await(sandbox, beOn(far))
		}
		offer(near, 2)
		patchForSpec(hub, seedOf(far), `{"spec":{"unschedulable":true,"drain":"Move"}}`, `{"spec":{"unschedulable":null,"drain":null}}`)
		await(sandboxes[11], beOn(near))
		await(sandboxes[10], beOn(near))
	})

	It("ends with uncordon, and moves nothing off an unreachable Seed", func() {
		sandbox := run("box", prefer(far))
		cut(far)
		awaitOn(hub, seedOf(far), haveSeedCondition("Reachable", "False", "ProbeFailed"))
		drain := startDrain(far, "--move")
		await(sandbox, beStuck("SeedUnreachable"))
		uncordon(far)
		Eventually(drain).Should(gexec.Exit(1))
		Expect(far.Heal()).To(Succeed())
		await(sandbox, beRunning(), haveItsPod(sandbox), lackCondition("Movable"))
	})

	It("stops the old copy before it starts the new one, with the hub killed between every two of its writes", Label("local"), func() {
		sandbox := run("box", prefer(near))
		cordon(fleet.Spokes()[1])
		kills := crashBetweenWrites(hub, []string{"seedbed-hub", "seedbed-hub-access"}, hub, near, far)
		drain := startDrain(near, "--move")
		awaitOn(far, sandbox)
		expectNothingLeft(near)
		await(sandbox, beRunning(), beOn(far))
		Eventually(drain).Should(gexec.Exit(0))
		Expect(kills()).To(BeNumerically(">=", 5))
	})

	It("names bad arguments", func() {
		Expect(harness.Failure(cli("drain", "nowhere"))).To(ContainSubstring(`"nowhere" not found`))
		Expect(harness.Failure(cli("drain", near.Name, "--delete-data"))).To(ContainSubstring("requires --move"))
	})
})
