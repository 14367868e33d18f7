package e2e

import (
	"bytes"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var _ = Describe("A Sandbox applied on the hub", func() {
	It("runs on a spoke, pauses, resumes, and leaves nothing behind", disruptive, func() {
		sandbox := run("box", withPVC)
		spoke := spokeOf(sandbox)
		pod := awaitOn(spoke, podOf(sandbox))
		claim := awaitOn(spoke, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "data-box"}})
		Expect(sandbox).To(And(haveCondition("Placed", "True", "Bound", spoke.Name), haveCondition("Dispatched", "True", "Delivered")))
		Expect(pod.Annotations).To(And(HaveKeyWithValue("karpenter.sh/do-not-disrupt", "true"), HaveKeyWithValue("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")))
		Expect(pod.Status.PodIP).NotTo(BeEmpty())
		Expect(sandbox.Status.PodInfo).To(Equal(agents.PodInfo{NodeName: pod.Spec.NodeName, PodIP: pod.Status.PodIP, PodUID: pod.UID}))
		Expect(sandbox.Status).To(And(HaveField("NodeName", pod.Spec.NodeName), HaveField("SandboxIP", pod.Status.PodIP)))

		By("being counted on its Seed and on the Fleet")
		counted := HaveField("Status.Totals", And(HaveField("Workloads", int64(1)), HaveField("Summary", HaveKeyWithValue("Sandbox", And(
			HaveField("Phases", map[string]int64{"Running": 1}),
			HaveField("Conditions", HaveKeyWithValue("Ready", seedbed.ConditionCounts{True: 1})),
		)))))
		awaitOn(hub, seedOf(spoke), counted, HaveField("Status.Datacenters", HaveKeyWithValue("default", HaveField("Workloads", int64(1)))))
		awaitOn(hub, theFleet(), counted, HaveField("Status.Seeds.Total", int64(len(fleet.Spokes()))))

		By("pausing")
		setPaused(sandbox, true)
		await(sandbox, bePaused(), haveCondition("Ready", "False", "Paused"), HaveField("Status.SandboxIP", ""))
		Expect(names(spoke, &corev1.PodList{})).To(BeEmpty())

		By("resuming with a new Pod and the same PVC")
		setPaused(sandbox, false)
		resumed := await(sandbox, beRunning(), haveCondition("SandboxResumed", "True", "CreatePod"), lackCondition("SandboxPaused"))
		Expect(resumed.Status.PodInfo.PodUID).NotTo(Equal(pod.UID))
		Expect(fetch(spoke, claim)()).To(HaveField("UID", claim.UID))

		By("being deleted")
		remove(hub, sandbox)
		expectNothingLeft(spoke)
		awaitOn(hub, seedOf(spoke), HaveField("Status.Workloads", int64(0)), HaveField("Status.Summary", BeEmpty()))
	})

	It("starts no Pod if it is created paused", func() {
		sandbox := await(apply("box", func(d *draft) { d.Spec.Paused = true }), bePaused())
		Expect(names(spokeOf(sandbox), &corev1.PodList{})).To(BeEmpty())
	})

	It("stays Terminating, and says why, until its Pod is gone", func() {
		sandbox := run("box", on(near))
		patch(near, podOf(sandbox), `{"metadata":{"finalizers":["seedbed.test/hold"]}}`)
		Expect(hub.Client.Delete(ctx, sandbox)).To(Succeed())
		awaitOn(near, sandbox, inPhase(agents.SandboxTerminating))
		await(sandbox, inPhase(agents.SandboxTerminating), haveCondition("Withdrawn", "False", "CopyRemains", near.Name))

		By("waiting for the Pod even if the copy's finalizer is removed by force")
		patch(near, awaitOn(near, sandbox), `{"metadata":{"finalizers":null}}`)
		await(sandbox, haveCondition("Withdrawn", "False", "CopyRemains", "Pod box is still there"))

		patch(near, podOf(sandbox), `{"metadata":{"finalizers":null}}`)
		awaitGone(hub, sandbox)
	})

	It("is deleted with its namespace, and the spoke's namespace stays", func() {
		sandbox := run("box", on(near), withPVC)
		own := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
		Expect(hub.Client.Delete(ctx, own)).To(Succeed())
		awaitGone(hub, sandbox)
		expectNothingLeft(near)
		Expect(fetch(near, own)()).To(HaveField("Status.Phase", corev1.NamespaceActive))
	})

	DescribeTable("finishes permanently with its Pod", Label("containers"), func(exitCode string, phase agents.SandboxPhase, message string) {
		sandbox := await(apply("box", exiting(exitCode)),
			inPhase(phase), haveCondition("Ready", "False", string(phase), message))

		By("not running again once its Pod and its copy are removed")
		remove(spokeOf(sandbox), sandbox.DeepCopy())
		patch(hub, sandbox, `{"metadata":{"labels":{"touched":"yes"}}}`)
		Consistently(names).WithArguments(spokeOf(sandbox), &agents.SandboxList{}).Should(BeEmpty())
		Expect(fetch(hub, sandbox)()).To(And(inPhase(phase), HaveField("Status.Message", ContainSubstring(message))))
	},
		Entry("which succeeds", "0", agents.SandboxSucceeded, "code 0"),
		Entry("which fails", "3", agents.SandboxFailed, "main exited with code 3"),
	)

	It("fails if its Pod is deleted", Label("containers"), func() {
		sandbox := run("box", on(near))
		remove(near, podOf(sandbox))
		await(sandbox, inPhase(agents.SandboxFailed), haveCondition("Ready", "False", "PodLost"))
		Consistently(names).WithArguments(near, &corev1.PodList{}).Should(BeEmpty())
	})

	It("fails, and is not recreated, if its copy is deleted while the hub is down", disruptive, func() {
		sandbox := run("box", on(near))
		kill(hub)
		remove(near, sandbox.DeepCopy())
		restart(hub)
		await(sandbox, inPhase(agents.SandboxFailed), haveCondition("Ready", "False", "CopyLost"))
		Consistently(names).WithArguments(near, &agents.SandboxList{}).Should(BeEmpty())
	})

	It("is not reported as lost while its Pod still exists", func() {
		sandbox := run("box", on(near))
		id := awaitOn(near, sandbox).Labels[seedbed.FleetLabel]
		patch(near, sandbox, `{"metadata":{"labels":{%q:null}}}`, seedbed.FleetLabel)
		await(sandbox, inPhase(agents.SandboxRunning), haveCondition("Ready", "Unknown", "CopyUnreadable", "Pod box is still there"))
		patch(near, sandbox, `{"metadata":{"labels":{%q:%q}}}`, seedbed.FleetLabel, id)
		await(sandbox, beRunning())
	})

	It("says that a change to a PVC template is not applied", func() {
		sandbox := await(run("box", withPVC), lackCondition("SpecApplied"))
		patch(hub, sandbox, `{"spec":{"volumeClaimTemplates":[%s,%s]}}`,
			bytes.Replace(sandbox.Spec.VolumeClaimTemplates[0].Raw, []byte("1Mi"), []byte("2Mi"), 1),
			bytes.Replace(sandbox.Spec.VolumeClaimTemplates[0].Raw, []byte(`"data"`), []byte(`"more"`), 1))
		await(sandbox, beRunning(), haveCondition("SpecApplied", "False", "NotSupported", "data-box and more-box"))
	})

	It("says why its Pod does not start", func() {
		await(apply("pull", withAbsentImage),
			inPhase(agents.SandboxPending), haveCondition("Ready", "False", "StartContainerFailed", "main", "ErrImageNeverPull"))
		// A toleration may open nodes that the hub does not see, so the hub lets the spoke try.
		grant(seedbed.AllowAnnotation, "tolerations")
		await(apply("fit", func(d *draft) {
			d.pod.Spec.NodeSelector, d.pod.Spec.Tolerations = map[string]string{"no": "such"}, []corev1.Toleration{{Key: "any", Operator: corev1.TolerationOpExists}}
		}),
			inPhase(agents.SandboxPending), haveCondition("Ready", "False", "Unschedulable"))
	})

	It("has its labels and later fields forwarded, but not those of deployment tools", func() {
		sandbox := run("box", on(near), withLaterFields, func(d *draft) {
			d.Spec.UpgradePolicy.Type = "CheckpointRestore"
			d.Labels = map[string]string{"team": "a", "old": "yes", "app.kubernetes.io/instance": "argo-app"}
			d.Spec.PauseTime = &metav1.Time{Time: time.Now().Add(time.Hour)}
		})
		Expect(awaitOn(near, sandbox).Spec).To(Equal(sandbox.Spec))
		Expect(sandbox).To(haveCondition("SpecApplied", "False", "NotSupported", "spec.upgradePolicy", "spec.lifecycle", "spec.pauseStrategy"))

		patch(near, sandbox, `{"metadata":{"labels":{"spokes-own":"yes"}}}`)
		patch(hub, sandbox, `{"metadata":{"labels":{"team":"b","old":null}},"spec":{"lifecycle":null}}`)
		awaitOn(near, sandbox, HaveField("Spec.Lifecycle", BeNil()), HaveField("Labels", And(
			HaveKeyWithValue("team", "b"), HaveKey("spokes-own"), Not(HaveKey("old")), Not(HaveKey("app.kubernetes.io/instance")))))
	})

	It("works with names of the longest legal length", func() {
		namespace = (namespace + strings.Repeat("n", 63))[:63]
		Expect(hub.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})).To(Succeed())
		sandbox := await(apply(strings.Repeat("x", 253), withPVC, selecting("long=names")), haveCondition("Placed", "False", "NoSeedFits"))
		events := &corev1.EventList{}
		Eventually(names).WithArguments(hub, events).ShouldNot(BeEmpty())

		patch(hub, sandbox, `{"metadata":{"annotations":null}}`)
		sandbox = await(sandbox, beRunning())
		remove(hub, sandbox)
		expectNothingLeft(spokeOf(sandbox))
	})

	It("shows its Seed in kubectl's table", func() {
		sandbox := run("box")
		table := &metav1.Table{}
		Expect(discovery.NewDiscoveryClientForConfigOrDie(hub.Config).RESTClient().Get().
			AbsPath("/apis/agents.kruise.io/v1alpha1/namespaces", namespace, "sandboxes").
			SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").Do(ctx).Into(table)).To(Succeed())
		Expect(table.Rows).To(HaveExactElements(HaveField("Cells", ContainElements("box", "Running", sandbox.Labels[seedbed.SeedLabel]))))
	})

	It("is never placed twice if its binding is stripped", disruptive, func() {
		sandbox := run("box", on(near))
		replaced := newSandbox("box")
		replaced.ResourceVersion = sandbox.ResourceVersion
		Expect(hub.Client.Update(ctx, replaced)).To(MatchError(ContainSubstring("not replace")))

		By("with the admission policy that prevents this turned off")
		patchForSpec(hub, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "seedbed-binding"}},
			`{"spec":{"validationActions":["Audit"]}}`, `{"spec":{"validationActions":["Deny"]}}`)
		Eventually(hub.Client.Update).WithArguments(ctx, replaced).Should(Succeed())
		await(sandbox, haveCondition("Placed", "False", "BindingLost"), haveCondition("Ready", "Unknown", "BindingLost"))

		By("continuing once the binding is restored")
		patch(hub, sandbox, `{"metadata":{"labels":{%q:%q,%q:"default"},"annotations":{%q:%q}}}`,
			seedbed.SeedLabel, near.Name, seedbed.DatacenterLabel, seedbed.BindingAnnotation, sandbox.Annotations[seedbed.BindingAnnotation])
		await(sandbox, beRunning(), HaveField("Status.PodInfo", awaitOn(near, sandbox).Status.PodInfo))
	})
})
