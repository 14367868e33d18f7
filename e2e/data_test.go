package e2e

import (
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

const oneVolume = `storage: {volumes: [{size: 1Mi, targetPath: /data}]}`

func pvcOn(spoke *devfleet.Cluster, name string) *corev1.PersistentVolumeClaim {
	GinkgoHelper()
	return awaitOn(spoke, &corev1.PersistentVolumeClaim{ObjectMeta: named(name)})
}

// expectKept checks that each PVC still has the same UID, and is not being deleted.
func expectKept(spoke *devfleet.Cluster, pvcs ...*corev1.PersistentVolumeClaim) {
	GinkgoHelper()
	for _, pvc := range pvcs {
		Expect(fetch(spoke, pvc)()).To(And(HaveField("UID", pvc.UID), HaveField("DeletionTimestamp", BeNil())))
	}
}

func havePVC(pvc *corev1.PersistentVolumeClaim) types.GomegaMatcher {
	return HaveField("Status.VolumeClaims", HaveKeyWithValue(pvc.Name, pvc.UID))
}

// beInterrupted matches a Sandbox that was interrupted, and that its owner can now resume.
func beInterrupted(reason string, words ...string) types.GomegaMatcher {
	return And(bePaused(), HaveField("Spec.Paused", true), haveCondition("Interrupted", "True", reason, words...))
}

func awaitEvent(reason, words string) {
	GinkgoHelper()
	Eventually(func() ([]corev1.Event, error) {
		events := &corev1.EventList{}
		err := hub.Client.List(ctx, events, client.InNamespace(namespace))
		return events.Items, err
	}).Should(ContainElement(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(words)))))
}

func deletions() []seedbed.DataDeletionSpec {
	GinkgoHelper()
	records := &seedbed.DataDeletionList{}
	Expect(hub.Client.List(ctx, records, client.InNamespace(namespace))).To(Succeed())
	var specs []seedbed.DataDeletionSpec
	for _, record := range records.Items {
		specs = append(specs, record.Spec)
	}
	return specs
}

func recording(name, data, cause string) types.GomegaMatcher {
	return And(HaveField("Name", name), HaveField("Data", ContainSubstring(data)), HaveField("Cause", ContainSubstring(cause)))
}

// refuseOnNode writes the status that a kubelet writes when it does not admit a Pod.
func refuseOnNode(sandbox *agents.Sandbox) (refused *corev1.Pod) {
	GinkgoHelper()
	refused = awaitOn(near, podOf(sandbox), HaveField("Status.ContainerStatuses", Not(BeEmpty())))
	Expect(near.Client.Status().Patch(ctx, refused, mergePatch(
		`{"status":{"phase":"Failed","reason":"OutOfmemory","message":"no memory left","conditions":null,"containerStatuses":null}}`))).To(Succeed())
	return refused
}

func crdOf(name string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// forceCRDAway deletes a CRD, with the annotation that lets an admin bypass its protection.
func forceCRDAway(cluster *devfleet.Cluster, name string) {
	GinkgoHelper()
	patch(cluster, crdOf(name), `{"metadata":{"annotations":{%q:""}}}`, seedbed.AllowDeletionAnnotation)
	Expect(cluster.Client.Delete(ctx, crdOf(name))).To(Succeed())
}

var _ = Describe("A Sandbox with PVCs", func() {
	It("is paused by an eviction, and resumes on the same PVC only when asked", Label("containers"), func() {
		sandbox := run("box", on(near), withPVC)
		pvc := pvcOn(near, "data-box")
		for range 2 {
			Expect(near.Client.SubResource("eviction").Create(ctx, podOf(sandbox), &policyv1.Eviction{})).To(Succeed())
			await(sandbox, beInterrupted("PodLost", "evicted"), HaveField("Status.Message", ContainSubstring("PVCs are kept")))
			Consistently(names, time.Second).WithArguments(near, &corev1.PodList{}).Should(BeEmpty())
			harness.Success(cli("resume", "box", "-n", namespace))
			await(sandbox, beRunning(), havePVC(pvc), lackCondition("Interrupted"), lackCondition("DataLost"))
		}
		awaitEvent("Interrupted", "evicted")
	})

	It("comes back paused, on the same PVC, if its copy is deleted on the spoke", func() {
		sandbox := run("box", on(near), withPVC)
		pvc := pvcOn(near, "data-box")
		await(sandbox, havePVC(pvc))
		Expect(near.Client.Delete(ctx, sandbox.DeepCopy(), client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
		await(sandbox, beInterrupted("CopyLost"))
		setPaused(sandbox, false)
		await(sandbox, beRunning(), havePVC(pvc), lackCondition("DataLost"))
	})

	It("permanently reports a PVC that was deleted on the spoke", func() {
		sandbox := run("box", on(near), withPVC)
		pvc := pvcOn(near, "data-box")
		setPaused(sandbox, true)
		await(sandbox, bePaused(), havePVC(pvc))
		remove(near, pvc)
		setPaused(sandbox, false)
		await(sandbox, beRunning(), haveCondition("DataLost", "True", "VolumeDeleted", "data-box", string(pvc.UID)))
		awaitEvent("DataLost", string(pvc.UID))
	})

	It("deletes its PVC when it is deleted, also if it had finished and lost its copy", func() {
		sandbox := await(apply("box", on(near), withPVC, exiting("0")), inPhase("Succeeded"))
		remove(near, sandbox.DeepCopy())
		expectKept(near, pvcOn(near, "data-box"))
		remove(hub, sandbox)
		expectNothingLeft(near)
		Expect(deletions()).To(BeEmpty(), "its owner asked for that")
	})

	It("is only paused by a deadline that has been extended on the hub", func() {
		sandbox := run("box", on(near), withPVC)
		pvc := pvcOn(near, "data-box")
		kept := in(time.Hour)
		setTimer(sandbox, "shutdownTime", kept)
		await(sandbox, beRunning(), HaveField("Generation", int64(2)))
		// The copy gets the earlier deadline, as if the extension had not reached it.
		patch(near, sandbox, `{"spec":{"shutdownTime":%q}}`, time.Now().UTC().Format(time.RFC3339))
		await(sandbox, beInterrupted("Expired"))
		setTimer(sandbox, "shutdownTime", in(2*time.Hour))
		setPaused(sandbox, false)
		await(sandbox, beRunning(), havePVC(pvc))
	})

	It("is kept after its timed pause for as long as its annotation says, also once it is resumed", func() {
		sandbox := run("box", on(near), withPVC, withAnnotation(agents.ReservePausedAnnotation, "48h"))
		pvc, due := pvcOn(near, "data-box"), in(0).UTC().Format(time.RFC3339)
		patch(hub, sandbox, `{"spec":{"pauseTime":%q,"shutdownTime":%[1]q}}`, due)
		await(sandbox, bePaused(), haveCondition("DeadlineExtended", "True", "SetOnSpoke"), haveCondition("Ready", "False", "Paused", "spec.pauseTime"), lackCondition("SpecApplied"))
		Expect(awaitOn(near, sandbox).Spec.ShutdownTime.Time).To(BeTemporally("~", time.Now().Add(48*time.Hour), time.Hour))

		patch(hub, sandbox, `{"spec":{"pauseTime":null}}`)
		await(sandbox, beRunning(), havePVC(pvc))
		Consistently(fetch(hub, sandbox)).Should(And(beRunning(), HaveField("DeletionTimestamp", BeNil())))

		By("being deleted at a time that its owner then sets")
		setTimer(sandbox, "shutdownTime", in(-time.Hour))
		awaitGone(hub, sandbox)
		expectNothingLeft(near)
	})

	It("is kept for exactly as long if an eviction has paused it before its timer", func() {
		sandbox := run("box", on(near), withPVC, withAnnotation(agents.ReservePausedAnnotation, "4s"))
		Expect(near.Client.SubResource("eviction").Create(ctx, podOf(sandbox), &policyv1.Eviction{})).To(Succeed())
		await(sandbox, beInterrupted("PodLost"))
		patch(hub, sandbox, `{"spec":{"pauseTime":%q,"shutdownTime":%[1]q}}`, in(0).UTC().Format(time.RFC3339))
		await(sandbox, haveCondition("DeadlineExtended", "True", "SetOnSpoke"))
		awaitGone(hub, sandbox)
	})

	It("leaves a DataDeletion when it expires", func() {
		annotateNamespace(seedbed.KeepFinishedAnnotation, "0s")
		paused, plain := run("paused", on(near), withPVC), run("plain", on(near))
		setPaused(paused, true)
		await(paused, bePaused())
		for _, sandbox := range []*agents.Sandbox{paused, plain} {
			setTimer(sandbox, "shutdownTime", in(0))
		}
		apply("finished", on(near), withPVC, exiting("0"))
		Eventually(names).WithArguments(hub, &agents.SandboxList{}).Should(BeEmpty())
		expectNothingLeft(near)
		Expect(deletions()).To(ConsistOf(recording("paused", "data-paused", "shutdownTime"), recording("finished", "data-finished", "keep-finished")))
		Expect(asTenant().List(ctx, &seedbed.DataDeletionList{}, client.InNamespace(namespace))).To(Succeed())
		awaitEvent("DataDeleted", "data-paused")
	})

	It("shares its PVCs with no other Sandbox, and says which Pod blocks its deletion", func() {
		mountIt := func(d *draft) {
			d.pod.Spec.Volumes = []corev1.Volume{{Name: "theirs", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-box"}}}}
		}
		owner := run("box", on(near), withPVC)
		await(apply("other", on(near), mountIt), haveCondition("Dispatched", "False", "ReferenceRefused", "data-box"))

		admins := awaitOn(near, create(near, &corev1.Pod{ObjectMeta: named("admins"), Spec: newDraft("admins", mountIt).pod.Spec}), HaveField("Spec.NodeName", Not(BeEmpty())))
		Expect(hub.Client.Delete(ctx, owner)).To(Succeed())
		await(owner, haveCondition("Withdrawn", "False", "CopyRemains", "PVC data-box", "Pod admins"))
		remove(near, admins)
		awaitGone(hub, owner)
	})
})

var _ = Describe("A Pod that its node", Label("local"), func() {
	slow := withPodAnnotation(devfleet.WaitingAnnotation, "ContainerCreating")

	It("refuses is replaced", func() {
		sandbox := apply("box", on(near), slow)
		refused := refuseOnNode(sandbox)
		awaitOn(near, refused, HaveField("UID", Not(Equal(refused.UID))))
		patch(hub, sandbox, `{"spec":{"template":{"metadata":{"annotations":null}}}}`)
		await(sandbox, beRunning())
	})

	It("refuses at a resume leaves the Sandbox paused", func() {
		sandbox := await(apply("box", on(near), withPVC, slow, func(d *draft) { d.Spec.Paused = true }), bePaused())
		setPaused(sandbox, false)
		refuseOnNode(sandbox)
		await(sandbox, beInterrupted("PodRefused", "OutOfmemory"))
		patch(hub, sandbox, `{"spec":{"paused":false,"template":{"metadata":{"annotations":null}}}}`)
		await(sandbox, beRunning())
	})

	It("stops during its shutdown has not succeeded", func() {
		sandbox := run("box", on(near), running("sleep inf"))
		Expect(near.Client.Status().Patch(ctx, podOf(sandbox), mergePatch(
			`{"status":{"phase":"Succeeded","conditions":[{"type":"DisruptionTarget","status":"True","reason":"TerminationByKubelet"}]}}`))).To(Succeed())
		await(sandbox, inPhase("Failed"), haveCondition("Ready", "False", "PodLost", "TerminationByKubelet"))
	})
})

var _ = Describe("An application with PVCs", func() {
	// pvcsOf returns the name of the PVC at each mount path of the component's only Pod.
	pvcsOf := func(component string) map[string]string {
		pvcs, pods := map[string]string{}, livePods(component)
		Expect(pods).To(HaveLen(1))
		for _, mount := range pods[0].Spec.Containers[0].VolumeMounts {
			for _, volume := range pods[0].Spec.Volumes {
				if volume.Name == mount.Name && volume.PersistentVolumeClaim != nil {
					pvcs[mount.MountPath] = volume.PersistentVolumeClaim.ClaimName
				}
			}
		}
		return pvcs
	}

	It("keeps each PVC at its mount path when volumes are removed and reordered", func() {
		with := func(paths ...string) erda.Spec {
			volumes := ""
			for _, path := range paths {
				volumes += `{size: 1Mi, targetPath: ` + path + `},`
			}
			return erdaSpec(component("web", `storage: {volumes: [`+volumes+`]}`), component("db", "workload: Stateful", `storage: {volumes: [`+volumes+`]}`))
		}
		app := awaitOn(hub, create(hub, &erda.Erda{ObjectMeta: onSpoke("app", near), Spec: with("/cache", "/data")}), beReady())
		replaceSpec(app, with("/data"))
		awaitOn(hub, app, beReady(), haveCondition("DataKept", "True", "ClaimsUnused", "pvc-web-0,volume-db-0-db-0"))
		Expect(pvcsOf("web")).To(Equal(map[string]string{"/data": "pvc-web-1"}))
		Expect(pvcsOf("db")).To(Equal(map[string]string{"/data": "volume-db-1-db-0"}))
		awaitEvent("DataKept", "pvc-web-0")

		replaceSpec(app, with("/new", "/data", "/cache"))
		awaitOn(hub, app, beReady(), lackCondition("DataKept"), lackCondition("DataLost"))
		Expect(pvcsOf("web")).To(Equal(map[string]string{"/cache": "pvc-web-0", "/data": "pvc-web-1", "/new": "pvc-web-2"}))
		Expect(pvcsOf("db")).To(Equal(map[string]string{"/cache": "volume-db-0-db-0", "/data": "volume-db-1-db-0", "/new": "volume-db-2-db-0"}))
	})

	It("keeps its PVCs if its copy is deleted on the spoke, and reports a PVC that is deleted there", func() {
		app := awaitOn(hub, deploy("app", component("web", oneVolume), component("db", "workload: Stateful", oneVolume)), beReady())
		web, db, first := pvcOn(near, "pvc-web-0"), pvcOn(near, "volume-db-0-db-0"), awaitOn(near, app)
		Expect(near.Client.Delete(ctx, first)).To(Succeed())
		awaitOn(near, app, HaveField("UID", Not(Equal(first.UID))), beReady())
		expectKept(near, web, db)
		awaitOn(hub, app, beReady(), havePVC(web), havePVC(db), lackCondition("DataLost"))

		Expect(near.Client.Delete(ctx, web)).To(Succeed())
		Expect(near.Client.Delete(ctx, &livePods("web")[0])).To(Succeed())
		awaitOn(hub, app, beReady(), haveCondition("DataLost", "True", "VolumeDeleted", "pvc-web-0", string(web.UID)))
		removeWhole(app)
	})

	It("lets Kubernetes delete a Job only once its result is recorded", func() {
		spec := erdaSpec()
		spec.Jobs = *decode[[]erda.Job](`[{name: once, type: PreJob, imageInfo: {image: "` + image + `"}, command: ["true"]}]`)
		adoptNamespace(near)
		stopRefusing := refuseWhile(near, "pods", "no Pods yet")
		app := create(hub, &erda.Erda{ObjectMeta: onSpoke("app", near), Spec: spec})
		job := awaitOn(near, &batchv1.Job{ObjectMeta: named("app-prejob-once")})
		Expect(job.Spec.TTLSecondsAfterFinished).To(BeNil())
		stopRefusing()
		awaitOn(near, job, HaveField("Spec.TTLSecondsAfterFinished", HaveValue(BeEquivalentTo(600))))
		Expect(fetch(near, app)()).To(HaveField("Status.Jobs", HaveKeyWithValue("once", seedbed.StateCompleted)))
	})
})

var _ = Describe("A deletion that must not delete the copy", func() {
	It("is refused if it is the deletion of a CRD", func() {
		for _, cluster := range []*devfleet.Cluster{hub, near} {
			Expect(cluster.Client.Delete(ctx, crdOf("sandboxes.agents.kruise.io"), client.DryRunAll)).To(MatchError(ContainSubstring(seedbed.AllowDeletionAnnotation)))
		}
	})

	It("leaves an orphan that can be adopted if it asks for that, even while the hub is down", disruptive, func() {
		sandbox, app := run("box", on(near), withPVC), awaitOn(hub, deploy("app", component("web", oneVolume)), beReady())
		pvcs, pods := []*corev1.PersistentVolumeClaim{pvcOn(near, "data-box"), pvcOn(near, "pvc-web-0")}, podUIDs()
		kill(hub)
		for _, obj := range []client.Object{sandbox, app} {
			Expect(hub.Client.Delete(ctx, obj, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		}
		Consistently(fetch(hub, sandbox), time.Second).Should(HaveField("Finalizers", ContainElement(metav1.FinalizerOrphanDependents)))
		restart(hub)
		awaitGone(hub, sandbox)
		awaitGone(hub, app)

		awaitGateway()
		harness.Success(cli("orphans", near.Name, "--all", "--adopt"))
		await(sandbox, beRunning())
		awaitOn(hub, app, beReady())
		expectKept(near, pvcs...)
		Expect(podUIDs()).To(Equal(pods))
		deleteSandboxes()
		removeWhole(app)
	})
})

var _ = Describe("A workload that an admin creates with another workload's binding", func() {
	createTwin := func(original client.Object, name string) client.Object {
		twin := original.DeepCopyObject().(client.Object)
		twin.SetName(name)
		twin.SetUID("")
		twin.SetResourceVersion("")
		Expect(hub.Client.Create(ctx, twin)).To(Succeed())
		return twin
	}

	It("runs as a new Sandbox, and its deletion keeps the other workload's PVC", func() {
		original := run("box", on(near), withPVC)
		pvc := pvcOn(near, "data-box")
		original = await(original, havePVC(pvc))
		createTwin(original, "twin")
		remove(hub, await(newSandbox("twin"), beRunning()))
		remove(hub, createTwin(original, "deleted-at-once"))
		expectKept(near, pvc)
		await(original, beRunning(), lackCondition("DataLost"))
	})

	It("takes over no object of an application", func() {
		original := awaitOn(hub, deploy("app", component("web", oneVolume)), beReady())
		pvc, pods := pvcOn(near, "pvc-web-0"), podUIDs()
		twin := createTwin(original, "twin")
		awaitOn(hub, twin, HaveField("Annotations", Not(HaveKeyWithValue(seedbed.BindingAnnotation, ContainSubstring(pvc.Labels[seedbed.BindingIDLabel])))))
		remove(hub, twin)
		expectKept(near, pvc)
		Expect(podUIDs()).To(Equal(pods))
	})
})

var _ = Describe("A Sandbox whose copy is deleted before the hub has learned of its PVC", disruptive, func() {
	It("comes back paused, on its PVC", func() {
		run("first", on(near)) // The hub needs a running seedlet to get access to the namespace.
		kill(near)
		sandbox := await(apply("box", on(near), withPVC), haveCondition("Dispatched", "True", "Delivered"))
		kill(hub)
		restart(near)
		pvc := pvcOn(near, "data-box")
		remove(near, sandbox.DeepCopy())
		restart(hub)
		await(sandbox, beInterrupted("CopyLost"), havePVC(pvc))
	})
})

var _ = Describe("A restored Sandbox whose copy is gone", disruptive, func() {
	It("comes back paused, on its PVC", func() {
		sandbox, file := run("box", on(near), withPVC), filepath.Join(GinkgoT().TempDir(), "hub.backup")
		pvc := pvcOn(near, "data-box")
		await(sandbox, havePVC(pvc))
		harness.Success(cli("backup", file))
		Expect(hub.Client.Delete(ctx, sandbox, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		awaitGone(hub, sandbox)
		remove(near, sandbox.DeepCopy())
		harness.Success(cli("restore", file))
		await(sandbox, beInterrupted("CopyLost"))
		setPaused(sandbox, false)
		await(sandbox, beRunning(), havePVC(pvc), lackCondition("DataLost"))
	})
})

var _ = Describe("A PVC that has outlived its copy and its workload", disruptive, func() {
	It("is an orphan, which an admin can delete", func() {
		sandbox := run("box", on(near), withPVC)
		pvc := pvcOn(near, "data-box")
		Expect(hub.Client.Delete(ctx, sandbox, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		awaitGone(hub, sandbox)
		awaitGateway()
		Expect(cli("orphans")).To(MatchRegexp(`^SEED.*\n.* box +Sandbox .*\n$`))

		remove(near, sandbox.DeepCopy())
		Expect(cli("orphans")).To(MatchRegexp(`^SEED.*\n.* data-box +PersistentVolumeClaim +Bound .*\n$`))
		Expect(cli("orphans", "--all", "--adopt")).To(ContainSubstring("cannot be adopted"))
		expectKept(near, pvc)
		harness.Success(cli("orphans", near.Name, namespace+"/data-box", "--delete"))
		awaitGone(near, pvc)
		Eventually(deletions).Should(ConsistOf(recording("data-box", "volumes", "orphans --delete")))
		Eventually(tombstones).Should(BeEmpty())
	})
})

var _ = Describe("An unsupported label or annotation of OpenKruise", func() {
	It("is reported", func() {
		sandbox := run("box", withAnnotation("agents.kruise.io/cleanup-enabled", "true"))
		Expect(sandbox).To(haveCondition("SpecApplied", "False", "NotSupported", "agents.kruise.io/cleanup-enabled"))
	})
})
