package e2e

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// These specs act as OpenKruise's controller themselves.
var _ = Describe("A spoke with an external runtime", disruptive, func() {
	report := func(sandbox *agents.Sandbox, phase agents.SandboxPhase) {
		GinkgoHelper()
		Expect(far.Client.Status().Patch(ctx, sandbox.DeepCopy(), mergePatch(`{"status":{"phase":%q,"observedGeneration":%d}}`, phase, awaitOn(far, sandbox).Generation))).To(Succeed())
		await(sandbox, inPhase(phase), beCurrent())
	}

	It("gets a Sandbox that its controller understands, and keeps what that controller writes", func() {
		useExternalRuntime(far)
		declare(far, `{"default":{"nodeSelector":{"kubernetes.io/os":"linux"}}}`)
		Expect(client.IgnoreAlreadyExists(far.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "sandbox-system"}}))).To(Succeed())
		configureRuntime(far, "sandbox-system", "csi", `{}`)
		await(apply("freezing", on(far), keeping("memory")), haveCondition("Placed", "False", "NoSeedFits", "cannot freeze Pods to keep spec.persistentContents"))

		create(hub, newSandboxTemplate("t"))
		sandbox := apply("box", on(far), from("", "t"), withAnnotation(agents.InjectCSIPluginAnnotation, "true"),
			withAnnotation(agents.ReservePausedAnnotation, "48h"), withAnnotation(agents.GuardHashAnnotation, "exported"), withLaterFields,
			func(d *draft) { d.Spec.PauseTime, d.Spec.ShutdownTime = in(time.Hour), in(2*time.Hour) })
		sent := awaitOn(far, sandbox)
		Expect(sent.Annotations).NotTo(HaveKey(agents.GuardHashAnnotation))
		Expect(sent.Spec).To(And(HaveField("TemplateRef", BeNil()), HaveField("Runtimes", []agents.Runtime{{Name: "csi"}}),
			HaveField("UpgradePolicy", sandbox.Spec.UpgradePolicy), HaveField("Lifecycle", sandbox.Spec.Lifecycle), HaveField("PauseStrategy", sandbox.Spec.PauseStrategy)))
		Expect(sent.Spec.PodTemplate()).To(And(HaveField("Annotations", HaveKey("karpenter.sh/do-not-disrupt")), HaveField("Spec.NodeSelector", HaveKey("kubernetes.io/os"))))
		report(sandbox, "Running")

		By("writing what that controller's timer, hash guard and bulk upgrade write")
		patch(far, sandbox, `{"metadata": {"finalizers": ["agents.kruise.io/sandbox"], "labels": {"agents.kruise.io/update-ops": "ops"},
			"annotations": {"sandbox.agents.kruise.io/hash-immutable-part": "abc", "agents.kruise.io/runtime-tls-port": "1"}},
			"spec": {"paused": true, "pauseTime": "2040-01-01T00:00:00Z", "shutdownTime": "2040-01-01T00:00:00Z",
			"upgradePolicy": {"type": "CheckpointRestore"}, "template": {"metadata": {"labels": {"upgraded": "yes"}}}}}`)
		written := awaitOn(far, sandbox)
		report(sandbox, "Paused")
		patch(hub, sandbox, `{"metadata":{"labels":{"touched":"yes"}},"spec":{"pauseStrategy":null}}`)
		written.Spec.PauseStrategy, written.Labels["touched"] = nil, "yes"
		Expect(awaitOn(far, sandbox, HaveField("Spec.PauseStrategy", BeNil()))).To(And(
			HaveField("Spec", written.Spec), HaveField("Labels", written.Labels), HaveField("Finalizers", written.Finalizers),
			HaveField("Annotations", And(HaveKey("sandbox.agents.kruise.io/hash-immutable-part"), HaveKey("agents.kruise.io/runtime-tls-port")))))

		By("resuming when the tenant clears pauseTime")
		patch(hub, sandbox, `{"spec":{"pauseTime":null}}`)
		awaitOn(far, sandbox, HaveField("Spec.Paused", false), HaveField("Spec.PauseTime", BeNil()), HaveField("Spec.ShutdownTime", written.Spec.ShutdownTime))

		await(sandbox, haveCondition("DeadlineExtended", "True", "SetOnSpoke", "2040-01-01"))

		By("holding back a freeze")
		patch(hub, sandbox, `{"spec":{"persistentContents":["ip"]}}`)
		await(sandbox, haveCondition("Admitted", "False", "SeedUnable", "spec.persistentContents"))

		By("not recreating a Sandbox that the controller deletes")
		patch(far, sandbox, `{"metadata":{"finalizers":null}}`)
		remove(far, sandbox.DeepCopy())
		await(sandbox, inPhase("Failed"), haveCondition("Ready", "False", "CopyLost"))
		Consistently(names).WithArguments(far, &agents.SandboxList{}).Should(BeEmpty())
	})

	It("is judged by its Pod where that controller says too little, and gets nothing that would harm it", Label("local"), func() {
		useExternalRuntime(far)
		declare(far, `{"default":{"startTimeout":"1s"}}`)
		adoptNamespace(far)
		DeferCleanup(deleteSandboxes) // The seedlet must not take these Sandboxes over.
		// startPod creates a copy's Pod as that controller does, and writes no status.
		startPod := func(sandbox *agents.Sandbox) {
			GinkgoHelper()
			sent := awaitOn(far, sandbox)
			template, err := sent.Spec.PodTemplate()
			Expect(err).NotTo(HaveOccurred())
			pod := &corev1.Pod{ObjectMeta: named(sent.Name), Spec: template.Spec}
			pod.Labels, pod.Annotations = template.Labels, template.Annotations
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(sent, agents.GroupVersion.WithKind(agents.SandboxKind))}
			Expect(far.Client.Create(ctx, pod)).To(Succeed())
		}

		By("moving a Pod that no node can take, and not one that is slow to start")
		preferred := prefer(far)
		slow, stuck := apply("slow", preferred, withAbsentImage), apply("stuck", preferred, withPVC)
		await(slow, haveCondition("Ready", "False", "PodPending", "controller to create the Pod"))
		startPod(slow)
		Expect(awaitOn(far, stuck).Spec.ClaimTemplates()).To(ConsistOf(HaveField("Spec.AccessModes", ConsistOf(corev1.ReadWriteOnce))))
		template, _ := awaitOn(far, stuck).Spec.PodTemplate()
		template.Spec.Volumes = *decode[[]corev1.Volume](`[{name: data, persistentVolumeClaim: {claimName: missing}}]`)
		raw, _ := json.Marshal(template)
		patch(far, stuck, `{"spec":{"template":%s}}`, raw)
		startPod(stuck)
		await(stuck, Not(beOn(far)), beRunning())
		await(slow, beOn(far), HaveField("Status.NodeName", Not(BeEmpty())), haveCondition("Ready", "False", "StartContainerFailed", "ErrImageNeverPull"))

		By("waiting while the spoke has a PVC of its own with that name")
		foreign := newDraft("", withPVC).claims[0]
		foreign.ObjectMeta, foreign.Spec.AccessModes = named("data-taken"), []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		create(far, &foreign)
		taken := await(apply("taken", on(far), withPVC), haveCondition("Dispatched", "False", "NameTaken", "PVC data-taken"))
		Expect(names(far, &agents.SandboxList{})).NotTo(ContainElement("taken"))
		remove(far, &foreign)
		awaitOn(far, taken)

		By("keeping a datacenter's new settings from a running Pod")
		sandbox := apply("box", on(far), recreating)
		startPod(sandbox)
		report(sandbox, "Running")
		before := awaitOn(far, sandbox)
		patch(hub, seedOf(far), `{"spec":{"datacenters":{"default":{"tolerations":[{"key":"new","operator":"Exists"}]}}}}`)
		awaitHealthy(far)
		patch(hub, sandbox, `{"metadata":{"labels":{"touched":"yes"}},"spec":{"upgradePolicy":null}}`)
		Expect(awaitOn(far, sandbox, HaveField("Labels", HaveKey("touched"))).Spec.Template).To(Equal(before.Spec.Template))

		By("saying that a change was not applied, although that controller reports success")
		change(sandbox, func(d *draft) { d.pod.Spec.Containers[0].Image = "other:2" })
		sent := awaitOn(far, sandbox, HaveField("Spec.Template.Raw", ContainSubstring("other:2")))
		Expect(sent.Spec.PodTemplate()).To(HaveField("Spec.Tolerations", BeEmpty()))
		Expect(far.Client.Status().Patch(ctx, sandbox.DeepCopy(), mergePatch(`{"status":{"observedGeneration":%d,"conditions":[
			{"type":"InplaceUpdate","status":"True","reason":"Succeeded","message":"","lastTransitionTime":"2030-01-01T00:00:00Z"}]}}`, sent.Generation))).To(Succeed())
		await(sandbox, beCurrent(), haveCondition("InplaceUpdate", "False", "Failed", "still has the image "+image))
	})
})
