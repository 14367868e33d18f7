package ocm

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/devfleet"
)

var _ = DescribeTableSubtree("A workload", func(cluster **devfleet.Cluster) {
	var spoke *devfleet.Cluster
	BeforeEach(func() { spoke = *cluster })
	kinds := []TableEntry{Entry("a Sandbox", sandbox), Entry("an Erda", erda), Entry("a PodSpecApp", podSpec)}

	DescribeTable("runs, changes and is deleted, together with its references", func(k kind) {
		obj, key := await(hub, k.apply("it", on(spoke)), beReady(), beOn(spoke)), &corev1.Secret{ObjectMeta: named("key")}
		await(spoke, key, HaveField("Data", HaveKeyWithValue("K", BeEquivalentTo("one"))))
		await(spoke, &corev1.Namespace{ObjectMeta: in("", namespace)}, HaveField("Labels", HaveKeyWithValue("pod-security.kubernetes.io/enforce", "baseline")))

		patch(hub, obj, "%s", k.change)
		await(hub, obj, beReady())
		Eventually(pods).WithArguments(spoke).Should(ConsistOf(HaveField("Spec.Containers", ConsistOf(HaveField("Image", "app:2")))))
		patch(hub, key, `stringData: {K: two}`)
		await(spoke, key, HaveField("Data", HaveKeyWithValue("K", BeEquivalentTo("two"))))

		remove(hub, obj)
		Expect(gone(spoke, obj)()).To(BeTrue())
		Expect(pods(spoke)).To(BeEmpty())
		Eventually(gone(spoke, key)).Should(BeTrue())
	}, kinds)

	DescribeTable("leaves an unrelated object of the same name alone", func(k kind) {
		create(spoke, `{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {seedbed.dev/adopted: "true"}}}`, namespace)
		foreign := create(spoke, k.manifest, "it", "")
		remove(hub, await(hub, k.apply("it", on(spoke)), haveCondition("Dispatched", "False", "NameTaken", "not this workload's copy")))
		await(spoke, foreign, HaveField("GetResourceVersion()", foreign.GetResourceVersion()))
	}, kinds)

	DescribeTable("is recreated if its copy is deleted", func(k kind) {
		obj := await(hub, k.apply("it", on(spoke)), beReady())
		first := await(spoke, obj)
		Expect(spoke.Client.Delete(ctx, first)).To(Succeed())
		await(spoke, obj, HaveField("GetUID()", Not(Equal(first.GetUID()))), beReady())
	}, kinds[1:])

	It("keeps its PVC if its copy is deleted, and deletes the PVC when it is deleted itself", func() {
		obj := await(hub, sandbox.apply("it", on(spoke)), beReady())
		patch(hub, obj, `spec: {paused: true, volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Mi}}}}]}`)
		await(hub, obj, haveCondition("SandboxPaused", "True", "", ""))
		patch(hub, obj, `spec: {paused: false}`)
		await(hub, obj, beReady())
		claim := await(spoke, &corev1.PersistentVolumeClaim{ObjectMeta: named("data-it")})

		Expect(spoke.Client.Delete(ctx, await(spoke, obj))).To(Succeed())
		await(hub, obj, haveCondition("Interrupted", "True", "CopyLost", ""))
		patch(hub, obj, `spec: {paused: false}`)
		await(hub, obj, beReady())
		Expect(await(spoke, claim).GetUID()).To(Equal(claim.GetUID()))
		remove(hub, obj)
		Expect(gone(spoke, claim)()).To(BeTrue())
	})

	It("can be Fenced, and has its log read through the hub", func() {
		policy(`failover: {mode: Fenced}`)
		await(hub, sandbox.apply("it", on(spoke)+", "+byPolicy), beReady())
		Eventually(cli).WithArguments("logs", "-n", namespace, "it").Should(ContainSubstring("simulated"))
	})

	It("pauses and resumes", func() {
		obj := await(hub, sandbox.apply("it", on(spoke)), beReady())
		patch(hub, obj, `spec: {paused: true}`)
		await(hub, obj, haveCondition("SandboxPaused", "True", "", ""))
		Expect(pods(spoke)).To(BeEmpty())
		patch(hub, obj, `spec: {paused: false}`)
		await(hub, obj, beReady())
	})

	It("shares a Secret, which is deleted with its last user or with the hub's Secret", func() {
		first, second, key := sandbox.apply("first", on(spoke)), podSpec.apply("second", on(spoke)), &corev1.Secret{ObjectMeta: named("key")}
		await(hub, second, beReady())
		remove(hub, await(hub, first, beReady()))
		Consistently(gone(spoke, key)).Should(BeFalse())
		remove(hub, key)
		Eventually(gone(spoke, key)).Should(BeTrue())
	})

	It("does not use the spoke's own Secret", func() {
		create(spoke, `{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {seedbed.dev/adopted: "true"}}}`, namespace)
		theirs := create(spoke, `{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {K: theirs}}`)
		remove(hub, await(hub, sandbox.apply("it", on(spoke)), haveCondition("Dispatched", "False", "ReferenceRefused", "its own Secret key")))
		Consistently(fetch(spoke, theirs)).Should(HaveField("GetResourceVersion()", theirs.GetResourceVersion()))
	})
}, Entry("on a direct Seed", &dialled), Entry("on a tunnelled Seed", &tunnelled), Entry("on an OCM Seed", &walled))
