package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// useSpareHub makes a new, empty cluster the hub. When the spec ends, the old hub takes its spokes back.
func useSpareHub() (old *devfleet.Cluster) {
	GinkgoHelper()
	spare, stop, err := fleet.StartSpareHub(ctx)
	Expect(err).NotTo(HaveOccurred())
	old, hub = hub, spare
	DeferCleanup(func() {
		hub = old
		Expect(stop()).To(Succeed())
		for _, spoke := range fleet.Spokes() {
			rejoin(spoke)
		}
	})
	return old
}

// podUIDs lists the spec's Pods on all spokes.
func podUIDs() (uids []string) {
	GinkgoHelper()
	for _, spoke := range fleet.Spokes() {
		pods := &corev1.PodList{}
		Expect(spoke.Client.List(ctx, pods, client.InNamespace(namespace))).To(Succeed())
		for _, pod := range pods.Items {
			uids = append(uids, pod.Name+" "+string(pod.UID))
		}
	}
	return uids
}

var _ = Describe("A hub that is restored into a new cluster", disruptive, Label("local"), func() {
	It("adopts running copies, restarts nothing, runs nothing twice, and reports unknown copies", prioritySlow, func() {
		middle, file := fleet.Spokes()[1], filepath.Join(GinkgoT().TempDir(), "hub.backup")
		create(hub, newSecret("login", "x"))
		rotated := create(hub, newSecret("rotated", "old"))
		reader := run("reader", on(near), mounting("rotated"))
		create(hub, newSandboxTemplate("t"))
		edited := create(hub, newSandboxTemplate("edited"))
		waiting := func(name string) *agents.Sandbox {
			return await(apply(name, withAnnotation(seedbed.PlacementAnnotation, "later")), haveCondition("Placed", "False", "PolicyMissing"))
		}
		kept := []*agents.Sandbox{run("kept", on(near), mounting("login")), run("templated", on(near), from("", "t")), run("fenced", failing("fenced", `mode: Fenced`))}
		app := awaitOn(hub, deploy("app", component("web")), beReady())
		moved, resumed, deleted := run("moved", prefer(middle)), await(apply("resumed", on(near), func(d *draft) { d.Spec.Paused = true }), bePaused()), run("deleted", on(near))
		done, placed, unplaced := await(apply("done", on(near), exiting("0")), inPhase("Succeeded")), waiting("placed"), await(apply("unplaced", selecting("no=such")), beUnplaced())
		denied, sealed := await(apply("denied", selecting("no=such")), beUnplaced()), run("sealed", on(near))
		harness.Success(cli("backup", file))

		By("making changes after the backup")
		harness.Success(cli("drain", middle.Name, "--move"))
		harness.Success(cli("uncordon", middle.Name))
		setPaused(resumed, false)
		setEgress(sealed, "none")
		await(sealed, beUnder("none"))
		Expect(hub.Client.Update(ctx, newSecret("rotated", "new"))).To(Succeed())
		awaitOn(near, rotated, hold("new"))
		for _, sandbox := range []*agents.Sandbox{placed, denied} {
			patch(hub, sandbox, `{"metadata":{"annotations":{%q:null,%q:"seedbed.dev/seed=%s"}}}`, seedbed.PlacementAnnotation, seedbed.SeedSelectorAnnotation, near.Name)
		}
		moved, placed = await(moved, beRunning(), Not(beOn(middle))), await(placed, beRunning())
		await(resumed, beRunning())
		await(denied, beRunning())
		grant(seedbed.DefaultLifetimeAnnotation, "2h")
		remove(hub, deleted)
		adopted, unwanted := run("adopted", on(near)), run("unwanted", on(near))
		otherImage := func(d *draft) { d.pod.Spec.Containers[0].Image = "busybox:2" }
		edited.Spec = newSandboxTemplate(edited.Name, otherImage).Spec
		Expect(hub.Client.Update(ctx, edited)).To(Succeed())
		reapplied, fromEdited := run("reapplied", on(near)), run("from-edited", on(near), from("", edited.Name))
		pods := podUIDs()

		By("refusing a truncated backup")
		old := useSpareHub()
		whole, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		Expect(harness.Failure(cli("restore", harness.WriteFile("short", string(whole[:len(whole)-1]))))).To(ContainSubstring("cut short"))
		Expect(names(hub, &agents.SandboxList{})).To(BeEmpty())

		By("restoring, with one credential expired")
		remove(middle, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seedbed-hub-access"}})
		awaitOn(old, seedOf(middle), beInvalid("CredentialRejected"))
		Expect(cli("restore", file)).To(MatchRegexp(`Seed %s is Invalid: .*seedbed join`, middle.Name))
		awaitOn(old, seedOf(near), beInvalid("OtherHub"))
		for _, sandbox := range []*agents.Sandbox{kept[0], kept[1], moved} {
			await(sandbox, beRunning(), haveItsPod(sandbox))
		}
		awaitOn(hub, app, beReady())
		await(done, inPhase("Succeeded"))
		await(resumed, inPhase("Running"), haveCondition("Admitted", "False", "ChangedSinceBackup"))
		await(sealed, haveCondition("Admitted", "False", "ChangedSinceBackup"))
		expectRuleToOutlastChange(sealed)
		await(denied, haveCondition("Placed", "False", "CopyContested", "seed selector"))
		for _, sandbox := range []*agents.Sandbox{unplaced, deleted, kept[2]} {
			await(sandbox, haveCondition("Placed", "False", "Restoring", middle.Name))
		}
		await(reader, haveCondition("Dispatched", "False", "UpdatePending", "Secret rotated was changed after the backup"))
		Expect(fetch(near, rotated)()).To(hold("new"))
		Expect(hub.Client.Update(ctx, newSecret("rotated", "newer"))).To(Succeed())
		awaitOn(near, rotated, hold("newer"))
		fresh := run("fresh", on(near))
		remove(hub, fresh)

		grant(seedbed.DefaultLifetimeAnnotation, "1h")
		rejoin(middle)
		await(unplaced, beUnplaced())
		await(deleted, inPhase("Failed"))
		await(kept[2], beRunning(), haveItsPod(kept[2]))
		create(hub, newPolicy("later", `{}`))
		await(placed, beRunning(), haveItsPod(placed))
		setPaused(resumed, false)
		await(resumed, beRunning(), lackCondition("Admitted"))
		Expect(cli("restore", file)).To(ContainSubstring("Restored 0 objects"))

		By("adopting the orphan of a workload that is applied again, but not that of another workload with its name")
		await(apply(reapplied.Name, prefer(far)), beRunning(), haveItsPod(reapplied), HaveField("Spec.ShutdownTime", reapplied.Spec.ShutdownTime))
		await(apply(fromEdited.Name, from("", edited.Name)), inPhase("Running"), haveItsPod(fromEdited), haveCondition("Admitted", "False", "ChangedSinceBackup"))
		Expect(awaitOn(near, podOf(fromEdited)).Spec.Containers[0].Image).To(Equal("busybox:2"))
		sameName := apply(unwanted.Name, on(near), otherImage)
		await(sameName, haveCondition("Dispatched", "False", "NameTaken", "seedbed orphans"))
		Expect(harness.Failure(cli("orphans", near.Name, namespace+"/unwanted", "--adopt"))).To(ContainSubstring("another workload on the hub has its name"))
		remove(hub, sameName)

		By("listing, adopting and deleting orphans")
		Expect(cli("orphans")).To(MatchRegexp(`^SEED.*\n.* adopted +Sandbox +Running.*\n.* denied .*\n.* unwanted .*\n$`))
		awaitOn(hub, seedOf(near), HaveField("Status.Orphans", int64(3)))
		harness.Success(cli("orphans", near.Name, namespace+"/adopted", "--adopt"))
		await(adopted, beRunning(), haveItsPod(adopted))
		Expect(podUIDs()).To(Equal(pods))
		harness.Success(cli("orphans", near.Name, "--all", "--delete"))
		awaitGone(near, unwanted)
		awaitOn(hub, seedOf(near), HaveField("Status.Orphans", int64(0)))
		await(denied, beUnplaced())
		deleteSandboxes()
	})

	It("keeps the API keys, and the secret from which sandboxes' IDs, tokens and envVars are derived", func() {
		file, secret := filepath.Join(GinkgoT().TempDir(), "hub.backup"), &corev1.Secret{ObjectMeta: inSystem(seedbed.EdgeName)}
		edge := newEdgeClient()
		stock(0, withAgent, on(near))
		sandbox := behind(edge.Create(ctx, `{"templateID":"warm","envVars":{"A":"b"}}`))
		key, saved := awaitOn(hub, &seedbed.APIKey{ObjectMeta: named("spec")}), awaitOn(hub, secret).Data["key"]
		harness.Success(cli("backup", file))

		useSpareHub()
		awaitOn(hub, secret, HaveField("Data", HaveKeyWithValue("key", Not(Equal(saved)))))
		harness.Success(cli("restore", file))
		awaitOn(hub, key, HaveField("Spec", key.Spec))
		await(sandbox, beRunning(), haveItsPod(sandbox), HaveField("Labels", HaveKeyWithValue(seedbed.IDPrefixLabel, sandbox.Labels[seedbed.IDPrefixLabel])),
			HaveField("Annotations", HaveKeyWithValue(seedbed.EnvAnnotation, sandbox.Annotations[seedbed.EnvAnnotation])))
		Consistently(fetch(hub, secret)).Should(HaveField("Data", HaveKeyWithValue("key", saved)))
		deleteSandboxes()
	})

	It("from Git, with no bindings, finds each workload's copy before it places any", func() {
		sandbox := run("box", prefer(far), withEgress("none"))
		seeds, secrets := &seedbed.SeedList{}, map[string]*corev1.Secret{}
		Expect(hub.Client.List(ctx, seeds)).To(Succeed())
		for _, seed := range seeds.Items {
			secrets[seed.Name] = awaitOn(hub, secretOf(seed.Name))
		}
		useSpareHub()
		refuse(far)
		Expect(hub.Client.Create(ctx, ownNamespace())).To(Succeed())
		apply("box")
		for _, seed := range seeds.Items {
			Expect(hub.Client.Create(ctx, &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: seed.Name}, Spec: seed.Spec})).To(Succeed())
		}
		for name, secret := range secrets {
			Expect(hub.Client.Create(ctx, &corev1.Secret{ObjectMeta: secretOf(name).ObjectMeta, Data: secret.Data})).To(Succeed())
		}
		awaitHealthy(near)
		await(sandbox, haveCondition("Placed", "False", "Restoring", far.Name))
		Expect(far.Heal()).To(Succeed())
		await(sandbox, beRunning(), beOn(far), haveItsPod(sandbox))
		await(sandbox, beUnder("none"), HaveField("Annotations", HaveKeyWithValue(seedbed.EgressAnnotation, "none"))) // Git does not have the rule.
		Expect(podUIDs()).To(HaveLen(1))

		By("leaving the copy as an orphan when the hub's CRD is deleted by force")
		forceCRDAway(hub, "sandboxes.agents.kruise.io")
		awaitGone(hub, crdOf("sandboxes.agents.kruise.io"))
		Expect(fetch(far, sandbox)()).To(And(HaveField("DeletionTimestamp", BeNil()), haveItsPod(sandbox)))
	})

	It("refuses another fleet's backup before anything changes", func() {
		var file bytes.Buffer
		packed := gzip.NewWriter(&file)
		_, _ = fmt.Fprintf(packed, `{"seedbedBackup":1,"fleetID":"theirs","objects":[{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":%q,"name":"x"}}]}`, namespace)
		Expect(packed.Close()).To(Succeed())
		Expect(harness.Failure(cli("restore", harness.WriteFile("theirs", file.String())))).To(ContainSubstring("--fleet-id theirs"))
		Expect(names(hub, &corev1.SecretList{})).To(BeEmpty())
	})
})
