package e2e

import (
	"errors"
	"path/filepath"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// newPool returns a pool whose members have those options.
func newPool(replicas int32, options ...option) *agents.SandboxSet {
	GinkgoHelper()
	model := newSandbox("warm", options...)
	return &agents.SandboxSet{ObjectMeta: model.ObjectMeta, Spec: agents.SandboxSetSpec{
		Replicas: replicas, TemplateRef: model.Spec.TemplateRef,
		SandboxTemplateSpec: agents.SandboxTemplateSpec{Blueprint: model.Spec.Blueprint, Runtimes: model.Spec.Runtimes, PersistentContents: model.Spec.PersistentContents},
	}}
}

// stock creates the spec's pool, and returns it once it is full.
func stock(replicas int32, options ...option) *agents.SandboxSet {
	GinkgoHelper()
	return awaitOn(hub, create(hub, newPool(replicas, options...)), beStocked())
}

func beStocked() gomegatypes.GomegaMatcher {
	return And(haveCondition("Ready", "True", "Stocked"), Satisfy(func(set *agents.SandboxSet) bool {
		return set.Status.ObservedGeneration == set.Generation && set.Status.Replicas == set.Spec.Replicas && set.Status.UpdatedAvailableReplicas == set.Spec.Replicas
	}))
}

// members lists the pool's unclaimed Sandboxes that are not being deleted.
func members() (spares []*agents.Sandbox) {
	GinkgoHelper()
	list := &agents.SandboxList{}
	Expect(hub.Client.List(ctx, list, client.InNamespace(namespace), client.MatchingLabels{agents.ClaimedLabel: "false"})).To(Succeed())
	for _, member := range list.Items {
		if member.DeletionTimestamp == nil {
			spares = append(spares, &member)
		}
	}
	return spares
}

func beEvictable(may bool) gomegatypes.GomegaMatcher {
	return HaveField("Annotations", HaveKeyWithValue("cluster-autoscaler.kubernetes.io/safe-to-evict", strconv.FormatBool(may)))
}

var _ = Describe("A SandboxSet", func() {
	It("spreads its members, scales through its subresource, and deletes them when it is deleted", func() {
		spokes := int32(len(fleet.Spokes()))
		set, tenant := newPool(2*spokes), asTenant()
		Expect(tenant.Create(ctx, set)).To(Succeed())
		set = awaitOn(hub, set, beStocked())
		Expect(set.Status.AvailableBySeed).To(And(HaveLen(int(spokes)), HaveEach(int32(2))))
		Expect(members()).To(HaveEach(And(beRunning(), HaveField("Labels", HaveKeyWithValue(agents.TemplateHashLabel, set.Status.UpdateRevision)))))

		scale := &autoscalingv1.Scale{}
		Expect(tenant.SubResource("scale").Get(ctx, set, scale)).To(Succeed())
		Expect(scale.Status).To(Equal(autoscalingv1.ScaleStatus{Replicas: 2 * spokes, Selector: agents.ClaimedLabel + "=false," + agents.PoolLabel + "=warm"}))
		scale.ResourceVersion, scale.Spec.Replicas = "", 1
		Expect(tenant.SubResource("scale").Update(ctx, set, client.WithSubResourceBody(scale))).To(Succeed())
		awaitOn(hub, set, HaveField("Spec.Replicas", int32(1)), beStocked())
		Expect(members()).To(HaveLen(1))

		taken := claimOne(``)
		awaitOn(hub, set, beStocked())
		remove(hub, set)
		Eventually(names).WithArguments(hub, &agents.SandboxList{}).Should(ConsistOf(taken.Name))
	})

	It("saves its inline template as a SandboxTemplate, which goes with it", func() {
		set := awaitOn(hub, create(hub, newPool(0)), HaveField("Status.CurrentRevision", Not(BeEmpty())))
		Expect(set.Status.CurrentRevision).To(Equal("warm-" + set.Status.UpdateRevision))
		run("box", from("", set.Status.CurrentRevision))

		By("keeping the ten newest, and a tenant's own")
		create(hub, newSandboxTemplate("own"))
		for i := range 11 {
			patch(hub, set, `{"spec":{"template":{"metadata":{"labels":{"edition":"%d"}}}}}`, i)
			set = awaitOn(hub, set, HaveField("Status.CurrentRevision", Not(BeElementOf("", set.Status.CurrentRevision))))
		}
		Eventually(names).WithArguments(hub, &agents.SandboxTemplateList{}).Should(And(HaveLen(11), ContainElements("own", set.Status.CurrentRevision)))
		remove(hub, set)
		Eventually(names).WithArguments(hub, &agents.SandboxTemplateList{}).Should(ConsistOf("own"))
	})

	It("replaces its members within maxUnavailable, and keeps the rest if the new ones do not start", func() {
		create(hub, newSandboxTemplate("t"))
		set := stock(4, from("", "t"))
		patch(hub, set, `{"spec":{"updateStrategy":{"maxUnavailable":1}}}`)
		retemplate := func(options ...option) {
			template := awaitOn(hub, newSandboxTemplate("t"))
			template.Spec.Template = newSandbox("t", options...).Spec.Template
			Expect(hub.Client.Update(ctx, template)).To(Succeed())
		}
		awaitOn(hub, set, beStocked())
		retemplate(withAbsentImage)
		awaitOn(hub, set, haveCondition("Ready", "False", "StartContainerFailed", "ErrImageNeverPull"))
		Consistently(fetch(hub, set)).Should(HaveField("Status", And(HaveField("Replicas", int32(4)), HaveField("AvailableReplicas", int32(3)), HaveField("UpdatedReplicas", int32(1)))))

		retemplate(withPodAnnotation("example.com/edition", "2"))
		Eventually(func() *agents.SandboxSet {
			now := awaitOn(hub, set)
			Expect(now.Status.AvailableReplicas).To(BeNumerically(">=", 3))
			return now
		}).Should(beStocked())
		Expect(members()).To(HaveEach(HaveField("Annotations", HaveKeyWithValue("example.com/edition", "2"))))
	})

	It("backs off when its members keep exiting", func() {
		set := create(hub, newPool(1, exiting("1")))
		Eventually(members).Should(ConsistOf(HaveField("Annotations", HaveKeyWithValue(seedbed.FailuresAnnotation, "2"))))
		awaitOn(hub, set, haveCondition("Ready", "False", "BackingOff", "will be replaced at"), HaveField("Status.AvailableReplicas", BeZero()))
	})

	It("refills only after waiting workloads have been placed", func() {
		impose(`maxWorkloads: 1`)
		first := run("first")
		set := awaitOn(hub, create(hub, newPool(1)), haveCondition("Ready", "False", "OverQuota"))
		later := await(apply("later"), beOverQuota())
		remove(hub, first)
		remove(hub, await(later, beRunning()))
		awaitOn(hub, set, beStocked())
	})

	It("says what is wrong with its template, and what its namespace refuses", func() {
		set := awaitOn(hub, create(hub, newPool(1, from("", "t"))), haveCondition("Ready", "False", "TemplateMissing"))
		Expect(members()).To(BeEmpty())
		create(hub, newSandboxTemplate("t", func(d *draft) { d.pod.Spec.HostIPC = true }))
		awaitOn(hub, set, haveCondition("Ready", "False", "NotAllowed", "host namespaces"))
	})

	It("keeps its members through a mistyped quantity", func() {
		set := stock(2)
		before := members()
		patch(hub, set, `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"x","resources":{"requests":{"memory":"1GB"}}}]}}}}`)
		awaitOn(hub, set, haveCondition("Ready", "False", "InvalidSpec", "requests.memory"), HaveField("Status.AvailableReplicas", int32(2)))
		Expect(claimOne(`createOnNoStock: false`).Name).To(BeElementOf(before[0].Name, before[1].Name))
	})

	It("replaces members on a drained or unreachable Seed, but not during a failover hold", disruptive, Label("local"), prioritySlow, func() {
		middle := fleet.Spokes()[1]
		set := stock(3)
		Expect(cli("drain", middle.Name, "--move", "--dry-run")).To(ContainSubstring("delete it: SandboxSet " + set.Name))
		cordon(middle)
		awaitOn(hub, set, beStocked(), HaveField("Status.AvailableBySeed", Not(HaveKey(middle.Name))))
		Eventually(names).WithArguments(middle, &agents.SandboxList{}).Should(BeEmpty())
		uncordon(middle)

		refuse(middle)
		refuse(far)
		awaitOn(hub, set, haveCondition("Ready", "False", "FailoverHeld", far.Name))
		Expect(members()).To(HaveLen(3))
		Expect(middle.Heal()).To(Succeed())
		awaitOn(hub, set, beStocked(), HaveField("Status.AvailableBySeed", Not(HaveKey(far.Name))))

		By("not counting the members again that it had replaced before the hold began")
		patch(hub, set, `{"spec":{"replicas":4}}`)
		awaitOn(hub, set, beStocked(), HaveField("Status.AvailableBySeed", HaveKey(middle.Name)))
		refuse(middle)
		awaitOn(hub, set, haveCondition("Ready", "False", "FailoverHeld", middle.Name))
		harness.Success(cli("failover", middle.Name))
		awaitOn(hub, set, beStocked(), HaveField("Status.AvailableBySeed", HaveLen(1)))
		Expect(errors.Join(far.Heal(), middle.Heal())).To(Succeed())
		Eventually(members).Should(HaveLen(4))
	})

	It("hands out no member from before a restore, and no claim acts again", disruptive, Label("local"), func() {
		set, file := stock(3), filepath.Join(GinkgoT().TempDir(), "hub.backup")
		before := claimOne(``)
		waiting := awaitOn(hub, createClaim("waiting", `createOnNoStock: false, claimTimeout: 1h`, "no=such"), haveCondition("Completed", "False", "NoStock"))
		Eventually(members).Should(And(HaveLen(3), HaveEach(beRunning())))
		harness.Success(cli("backup", file))
		patch(hub, set, `{"spec":{"scaleStrategy":{"maxUnavailable":0}}}`)
		awaitOn(hub, set, beStocked())
		since := claimOne(``)
		awaitOn(spokeOf(since), podOf(since), beEvictable(false))
		unclaimed := members()

		useSpareHub()
		harness.Success(cli("restore", file))
		awaitOn(hub, waiting, haveCondition("Completed", "True", "Restored"))
		for _, used := range []*agents.Sandbox{before, since} {
			await(used, inPhase("Running"), HaveField("Labels", HaveKeyWithValue(agents.ClaimedLabel, "true")), HaveField("OwnerReferences", BeEmpty()))
		}
		await(since, haveItsPod(since))
		// A claim that never reached the spoke may have taken any of these members.
		for _, member := range unclaimed {
			awaitGone(spokeOf(member), member)
		}
		awaitOn(hub, set, beStocked())
		Expect(members()).To(And(HaveLen(3), HaveEach(HaveField("Name", Not(BeElementOf(since.Name, unclaimed[0].Name, unclaimed[1].Name))))))
		remove(hub, set)
		deleteSandboxes()
	})
})
