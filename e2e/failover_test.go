package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// failing creates a policy that prefers far and has those failover settings, and returns its name.
func failing(name, failover string) option {
	GinkgoHelper()
	create(hub, newPolicy(name, `{preferred: [{weight: 1, selector: {matchLabels: {seedbed.dev/seed: `+far.Name+`}}}], failover: {`+failover+`}}`))
	return withAnnotation(seedbed.PlacementAnnotation, name)
}

func refuse(spoke *devfleet.Cluster) {
	GinkgoHelper()
	requireDisruptive()
	Expect(spoke.Refuse()).To(Succeed())
	DeferCleanup(spoke.Heal)
}

func tombstones() ([]seedbed.Tombstone, error) {
	list := &seedbed.TombstoneList{}
	err := hub.Client.List(ctx, list)
	return list.Items, err
}

func stayFor(reason string, words ...string) gomegatypes.GomegaMatcher {
	return And(beOn(far), haveCondition("Movable", "False", reason, words...))
}

var _ = Describe("Failover", Label("local"), func() {
	It("refuses a grace period that is too short, and a Pod that cannot be fenced", func() {
		for _, terms := range []string{`{mode: Replace, after: 9s}`, `{mode: Fenced, after: 19s}`} {
			Expect(hub.Client.Create(ctx, newPolicy("short", `failover: `+terms))).To(MatchError(ContainSubstring("brief network fault")))
		}
		fenced := failing("fenced", `mode: Fenced`)
		setLevel(hub, "privileged")
		await(apply("host", fenced, func(d *draft) { d.pod.Spec.HostPID = true }), haveCondition("Placed", "False", "InvalidSpec", "hostPID", "Fenced"))
		setLevel(hub, "restricted")
		const strict = `securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}`
		mixed := boxWith(`containers: [{name: a, image: a, `+strict+`, runAsUser: 1}}, {name: b, image: b, `+strict+`, runAsUser: 2}}]`, fenced)()
		awaitOn(hub, create(hub, mixed), haveCondition("Placed", "False", "InvalidSpec", "one runAsUser"))
	})

	It("fences nothing on a Seed with an external runtime", disruptive, func() {
		useExternalRuntime(far)
		await(apply("box", on(far), failing("fenced", `mode: Fenced`)), beUnplaced("no warden for the failover mode Fenced"))
	})

	It("moves what its policy allows, and removes the old copies when the Seed returns", disruptive, prioritySlow, func() {
		replace, fenced := failing("replace", `mode: Replace, after: 10s`), failing("fenced", `mode: Fenced, after: 20s`)
		create(hub, newSecret("login", "x"))
		never, pinned, holder := run("never", failing("never", ``)), run("pinned", replace, on(far)), run("holder", replace, withPVC)
		app := create(hub, &erda.Erda{ObjectMeta: newDraft("app", fenced).ObjectMeta, Spec: erdaSpec(component("web"))})
		awaitOn(hub, app, beReady(), beOn(far))
		movers := []*agents.Sandbox{
			run("replaced", replace), run("deleted", replace, mounting("login")), run("fenced", fenced),
			run("loser", failing("lossy", `mode: Replace, after: 10s, acceptDataLoss: true`), withPVC),
		}
		patch(hub, newPolicy("never", `{}`), `{"spec":{"failover":{"mode":"Fenced","after":"20s"}}}`)

		refuse(far)
		await(movers[2], stayFor("GracePeriod", "25s"))
		for _, sandbox := range movers {
			await(sandbox, Not(beOn(far)), beRunning())
		}
		Expect(fetch(far, movers[2])()).To(haveCondition("Ready", "False", "NoLease"))
		awaitOn(hub, app, Not(beOn(far)), beReady())
		await(never, beOn(far), haveCondition("Ready", "Unknown", "SeedUnreachable", "waits for the Seed to return"), lackCondition("Movable"))
		await(pinned, stayFor("NoSeedFits"))
		await(holder, stayFor("HoldsData", "acceptDataLoss"))
		Expect(cli("status", "-n", namespace)).To(And(MatchRegexp(far.Name+` +Unhealthy`), MatchRegexp(`never +Sandbox +Unknown +Unknown .*Last seen Running`)))

		By("ignoring an old copy, and remembering it after its workload is deleted and the hub restarts")
		patch(far, podOf(movers[0]), `{"metadata":{"annotations":{%q:"1"}}}`, devfleet.ExitCodeAnnotation)
		remove(hub, movers[1])
		Expect(tombstones()).To(HaveLen(5))
		restart(hub)
		Expect(far.Heal()).To(Succeed())
		Eventually(tombstones).Should(BeEmpty())
		Expect(names(far, &corev1.PodList{})).To(ConsistOf("never", "pinned", "holder"))
		Expect(names(far, &corev1.SecretList{})).To(BeEmpty())
		await(movers[0], beRunning())
		for _, sandbox := range []*agents.Sandbox{never, pinned, holder} {
			await(sandbox, beRunning(), haveItsPod(sandbox), lackCondition("Movable"))
		}
	})

	It("completes a move when the Seed that it leaves becomes unreachable", disruptive, func() {
		sandbox := run("box", failing("replace", `mode: Replace, after: 10s`))
		old, seed := awaitOn(far, sandbox), &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: far.Name}}
		patch(far, old, `{"metadata":{"finalizers":["example.com/slow"]}}`)
		patch(hub, seed, `{"spec":{"unschedulable":true,"drain":"Move"}}`)
		DeferCleanup(func() { patch(hub, seed, `{"spec":{"unschedulable":null,"drain":null}}`) })
		awaitOn(far, old, HaveField("DeletionTimestamp", Not(BeNil())))
		setEgress(sandbox, "none") // This change is admitted only on the new Seed, and must not be lost.
		refuse(far)
		await(sandbox, Not(beOn(far)), beRunning(), beUnder("none"))
		patch(far, old, `{"metadata":{"finalizers":null}}`)
		Expect(far.Heal()).To(Succeed())
		Eventually(tombstones).Should(BeEmpty())
	})

	It("counts no time during which the hub was down, and reruns no Sandbox that finished meanwhile", disruptive, func() {
		replace := failing("replace", `mode: Replace, after: 10s`)
		sandbox, vanished := run("box", replace), run("vanished", replace)
		refuse(far)
		await(sandbox, stayFor("GracePeriod"))
		kill(hub)
		remove(far, awaitOn(far, vanished))
		Consistently(fetch(hub, sandbox), 11*time.Second).Should(beOn(far))
		restart(hub)
		Consistently(fetch(hub, sandbox), 7*time.Second).Should(stayFor("GracePeriod"))
		Expect(far.Heal()).To(Succeed())
		await(sandbox, beRunning(), haveItsPod(sandbox))
		await(vanished, inPhase(agents.SandboxFailed), beOn(far))
		Expect(names(far, &corev1.PodList{})).To(ConsistOf("box"))
	})

	It("is held while most Seeds are unreachable, until an admin releases one or declares it dead", disruptive, func() {
		middle := fleet.Spokes()[1]
		replace := failing("replace", `mode: Replace, after: 10s`)
		sandbox, held, never, deleted := run("box", replace), run("held", replace, selecting("seedbed.dev/seed!="+far.Name+",seedbed.dev/seed!="+near.Name)), run("never", prefer(far)), run("doomed", on(far))
		pinned := run("pinned", on(far))
		patch(hub, held, `{"metadata":{"annotations":{%q:null}}}`, seedbed.SeedSelectorAnnotation)
		Expect(harness.Failure(cli("failover", far.Name))).To(ContainSubstring("not reported as unreachable"))
		for _, spoke := range fleet.Spokes() {
			refuse(spoke)
		}
		awaitOn(hub, theFleet(), haveCondition("FailoverHeld", "True", "MostSeedsDown", "3 of 3"))
		Expect(near.Heal()).To(Succeed())
		Expect(hub.Client.Delete(ctx, deleted)).To(Succeed())
		Consistently(fetch(hub, sandbox), 11*time.Second).Should(beOn(far))
		await(sandbox, stayFor("FailoverHeld", "seedbed failover "+far.Name))
		Expect(hub.Metrics(ctx)).To(ContainSubstring("\nseedbed_fleet_failover_held 1"))

		harness.Success(cli("failover", far.Name))
		await(sandbox, beOn(near), beRunning())
		await(deleted, haveCondition("Withdrawn", "False", "SeedUnreachable"))
		Expect(fetch(hub, never)()).To(beOn(far))
		await(pinned, HaveField("Status.Message", ContainSubstring("PlacementPolicy")))
		harness.Success(cli("failover", far.Name, "--dead"))
		await(pinned, stayFor("NoSeedFits", "seed selector"), HaveField("Status.Message", Not(ContainSubstring("PlacementPolicy"))))
		Expect(cli("failover", far.Name)).To(ContainSubstring("counts as dead"))
		await(never, beOn(near), beRunning())
		awaitGone(hub, deleted)

		By("giving the last Seed its full grace period again")
		Expect(far.Heal()).To(Succeed())
		await(held, beOn(middle), haveCondition("Movable", "False", "GracePeriod"))
		Expect(middle.Heal()).To(Succeed())
		await(held, beRunning(), haveItsPod(held))
		awaitOn(hub, seedOf(far), HaveField("Annotations", Not(HaveKey(seedbed.FailoverAnnotation))))
		Eventually(tombstones).Should(BeEmpty())
	})
})
