package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var _ = Describe("A hub whose etcd is restored from a snapshot", disruptive, Label("local"), func() {
	It("deletes, reverts, moves and hands out nothing because of the outdated data", func() {
		middle := fleet.Spokes()[1]
		set, empty := stock(2, on(near)), newPool(0, on(near))
		empty.Name = "empty"
		create(hub, empty)
		kept, updated, drained := run("kept", on(near), withPVC), run("updated", on(near)), run("drained", prefer(far), withPVC)
		moved, app := run("moved", prefer(middle)), awaitOn(hub, deploy("app", component("web")), beReady())
		sealed := run("sealed", on(near))
		placed := await(apply("placed", withAnnotation(seedbed.PlacementAnnotation, "later")), haveCondition("Placed", "False", "PolicyMissing"))

		By("taking a snapshot that contains requests which never take effect")
		kill(hub)
		setTimer(kept, "shutdownTime", in(0))
		patch(hub, seedOf(far), `{"spec":{"unschedulable":true,"drain":"MoveAndDeleteData"}}`)
		DeferCleanup(uncordon, far)
		create(hub, newPolicy("later", `{}`))
		unserved := newClaim("unserved", ``, "")
		unserved.Spec.TemplateName = empty.Name
		create(hub, unserved)
		rollBack, err := hub.Snapshot(ctx)
		Expect(err).NotTo(HaveOccurred())
		setTimer(kept, "shutdownTime", in(time.Hour))
		uncordon(far)
		restart(hub)

		By("making changes after the snapshot")
		patch(hub, set, `{"spec":{"scaleStrategy":{"maxUnavailable":0}}}`)
		awaitOn(hub, set, beStocked())
		first := claimOne(``)
		awaitOn(near, podOf(first), beEvictable(false))
		newImage := HaveField("Spec.Containers", ConsistOf(HaveField("Image", "busybox:2")))
		change(updated, func(d *draft) { d.pod.Spec.Containers[0].Image = "busybox:2" })
		awaitOn(near, podOf(updated), newImage)
		setEgress(sealed, "none")
		await(sealed, beUnder("none"))
		setTimer(drained, "shutdownTime", in(time.Hour))
		replaceSpec(app, erdaSpec(component("web", "replicas: 2")))
		harness.Success(cli("drain", middle.Name, "--move"))
		uncordon(middle)
		awaitOn(hub, app, beReady())
		kept, drained, moved, placed = await(kept, beRunning()), await(drained, beRunning()), await(moved, beRunning()), await(placed, beRunning())
		unclaimed, madeToOrder, newer := members()[0], got(unserved, beServed())[0], run("newer", on(far))

		Expect(rollBack(ctx)).To(Succeed())
		heldBack := haveCondition("Admitted", "False", "ChangedSinceBackup")
		await(kept, heldBack, haveCondition("DeadlineExtended", "True", "SetOnSpoke"), haveItsPod(kept))
		await(updated, heldBack)
		await(sealed, heldBack, beUnder("none"))
		awaitOn(hub, app, heldBack)
		await(drained, heldBack, beOn(far), haveItsPod(drained))
		awaitOn(hub, seedOf(far), HaveField("Spec.Drain", BeEmpty()))
		for _, sandbox := range []*agents.Sandbox{moved, placed} {
			await(sandbox, beRunning(), haveItsPod(sandbox))
		}
		await(first, HaveField("Labels", HaveKey(seedbed.RetiredLabel)), haveItsPod(first))
		awaitGone(hub, unclaimed)
		Expect(claimOne(``).Name).NotTo(BeElementOf(first.Name, unclaimed.Name))
		Expect(fetch(near, podOf(updated))()).To(newImage)
		Expect(livePods("web")).To(HaveLen(2))

		By("running nothing twice that was created after the snapshot")
		Expect(got(unserved, beServed())[0].Name).NotTo(Equal(madeToOrder.Name))
		awaitGateway()
		harness.Success(cli("orphans", near.Name, namespace+"/"+madeToOrder.Name, "--adopt"))
		await(madeToOrder, beRunning(), haveItsPod(madeToOrder))
		await(apply(newer.Name, prefer(near)), beRunning(), haveItsPod(newer))

		By("keeping the later deadline through the owner's next change")
		setPaused(kept, true)
		await(kept, bePaused(), lackCondition("Admitted"))
		Consistently(names).WithArguments(near, &corev1.PersistentVolumeClaimList{}).Should(ContainElement("data-kept"))
		expectRuleToOutlastChange(sealed)
		remove(hub, set)
	})
})
