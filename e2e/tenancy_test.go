package e2e

import (
	"cmp"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var _ = Describe("A tenant", func() {
	const ingress = `ingressResources: [{name: door, %s spec: {rules: [{host: a.example.com}]}}]`
	allow := func(word string) func() { return func() { grant(seedbed.AllowAnnotation, word) } }
	privileged, hosts := func() { setLevel(hub, "privileged") }, func() { grant(seedbed.AllowHostsAnnotation, "*.example.com") }

	DescribeTable("is refused, with the field and the permission named, until an admin allows it", func(workload maker, give func(), words ...string) {
		obj := awaitOn(hub, createAs(asTenant(), workload), haveCondition("Placed", "False", "NotAllowed", words...))
		give()
		awaitOn(hub, obj, haveReady())
	},
		Entry("a Sandbox's hostPath", boxWith(`volumes: [{name: v, hostPath: {path: /tmp}}]`), privileged, "spec.template", "hostPath", levelLabel),
		Entry("an Erda's hostPath", erdaWith(`storage: {volumes: [{sourcePath: /tmp, targetPath: /t}]}`), privileged, "components[0]", "baseline forbids hostPath"),
		Entry("a pod spec's hostPath", podSpecWith(`volumeConfig: [{name: v, mountPath: /t, hostPath: {path: /tmp}}]`, ``), privileged, "Deployment it", "hostPath"),
		Entry("a nodeName", func() client.Object {
			nodes := &corev1.NodeList{}
			Expect(near.Client.List(ctx, nodes)).To(Succeed())
			return boxWith(`nodeName: ` + nodes.Items[0].Name)()
		}, allow("nodeName"), "spec.nodeName", "add nodeName"),
		Entry("a Sandbox's system priority", boxWith(`priorityClassName: system-cluster-critical`), allow("systemPriority"), "spec.priorityClassName"),
		Entry("a pod spec's system priority", podSpecWith(``, `pod: {priorityClassName: system-cluster-critical}`), allow("systemPriority"), "add systemPriority"),
		Entry("externalIPs", podSpecWith(``, `services: [{name: more, spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}}]`), allow("externalIPs"), "services[0]", "spec.externalIPs"),
		Entry("an Erda's host", erdaWith(`network: {serviceDiscovery: [{port: 80, domain: a.example.com}]}`), hosts, "a.example.com", seedbed.AllowHostsAnnotation),
		Entry("a pod spec's host", podSpecWith(``, fmt.Sprintf(ingress, "")), hosts, "ingressResources[0]", "a.example.com"),
		Entry("an Erda's snippet", erdaWith(`network: {serviceDiscovery: [{port: 80, domain: a.example.com}]}, annotations: {erda.erda.cloud/ingress-annotations: "a.io/server-snippet: x"}`),
			func() { hosts(); allow("ingressSnippets")() }, "a.io/server-snippet"),
		Entry("a pod spec's snippet", podSpecWith(``, fmt.Sprintf(ingress, "annotations: {a.io/server-snippet: x},")), func() { hosts(); allow("ingressSnippets")() }, "add ingressSnippets"),
		Entry("a token Secret", podSpecWith(``, `secrets: [{name: s, type: kubernetes.io/service-account-token, annotations: {kubernetes.io/service-account.name: default}}]`),
			allow("tokenSecrets"), "secrets[0]", "add tokenSecrets"),
	)

	It("is refused a resource claim for devices", Label("recent"), func() {
		sandbox := createAs(asTenant(), boxWith(`resourceClaims: [{name: gpu, resourceClaimName: theirs}]`))
		awaitOn(hub, sandbox, haveCondition("Placed", "False", "NotAllowed", "spec.resourceClaims", "add resourceClaims"))
		allow("resourceClaims")()
		awaitOn(near, &corev1.Pod{ObjectMeta: named(sandbox.GetName())}, HaveField("Spec.ResourceClaims", HaveLen(1)))
	})

	It("is refused a PVC's volumeName, also through a template", func() {
		tenant := asTenant()
		Expect(tenant.Create(ctx, newSandboxTemplate("t", withPVC, func(d *draft) { d.claims[0].Spec.VolumeName = "theirs" }))).To(Succeed())
		obj := awaitOn(hub, createAs(tenant, boxWith(`{}`, from("", "t"))), haveCondition("Placed", "False", "NotAllowed", "template t", "volumeClaimTemplates[0]: spec.volumeName"))
		allow("volumeName")()
		awaitOn(near, &corev1.PersistentVolumeClaim{ObjectMeta: named("data-" + obj.GetName())}, HaveField("Spec.VolumeName", "theirs"))
	})

	It("tolerates no more than its datacenter does, at placement or later", func() {
		tenant := asTenant()
		sandbox := awaitOn(hub, createAs(tenant, boxWith(`tolerations: [{key: gpu, operator: Exists}]`)), beUnplaced("tolerates gpu", "add tolerations"))
		allow("tolerations")()
		awaitOn(hub, sandbox, haveReady())
		allow("")()
		Eventually(func() (client.Object, error) { // Retry until the hub has seen that the permission is removed.
			Expect(tenant.Patch(ctx, sandbox, mergePatch(`{"spec":{"shutdownTime":%q}}`, time.Now().Add(time.Hour).Format(time.RFC3339)))).To(Succeed())
			return fetch(hub, sandbox)()
		}).Should(haveCondition("Admitted", "False", "NotAllowed", "tolerates gpu"))
	})

	DescribeTable("keeps what was admitted when a change is refused", func(before, after maker) {
		tenant := asTenant()
		obj := awaitOn(hub, createAs(tenant, before), haveReady())
		pods := livePods("it")
		Expect(tenant.Patch(ctx, after(), client.MergeFrom(before()))).To(Succeed())
		awaitOn(hub, obj, haveCondition("Admitted", "False", "NotAllowed", "host namespaces"), haveReady())
		Expect(livePods("it")).To(ConsistOf(HaveField("UID", pods[0].UID)))

		By("refusing to let the tenant forge, change or remove the binding")
		theHubs, twin := MatchError(Or(ContainSubstring("the hub's to set"), ContainSubstring("drop the workload's binding"))), before()
		twin.SetName("twin")
		for _, part := range []metav1.ObjectMeta{
			{Labels: map[string]string{seedbed.SeedLabel: near.Name}}, {Labels: map[string]string{seedbed.DatacenterLabel: "default"}},
			{Annotations: map[string]string{seedbed.BindingAnnotation: "{}"}}, {Finalizers: []string{seedbed.BindingFinalizer}},
		} {
			twin.SetLabels(part.Labels)
			twin.SetAnnotations(part.Annotations)
			twin.SetFinalizers(part.Finalizers)
			Expect(tenant.Create(ctx, twin)).To(theHubs)
		}
		for _, change := range []string{`"finalizers":null`, `"labels":{"seedbed.dev/datacenter":"other"}`, `"annotations":{"seedbed.dev/binding":"{}"}`, `"annotations":null`} {
			Expect(tenant.Patch(ctx, obj, mergePatch(`{"metadata":{%s}}`, change))).To(theHubs, change)
		}
		Expect(tenant.Delete(ctx, obj)).To(Succeed())
	},
		Entry("of a Sandbox", boxWith(`{}`), boxWith(`hostNetwork: true`)),
		Entry("of an Erda", erdaWith(), erdaWith(`network: {type: host}`)),
		Entry("of a pod spec", podSpecWith(``, ``), podSpecWith(``, `pod: {hostNetwork: true}`)),
	)

	DescribeTable("uses a spoke's own object only once its admin has labelled it", func(workload maker, own client.Object) {
		adoptNamespace(near)
		own.SetNamespace(namespace)
		own.SetName(cmp.Or(own.GetName(), "theirs"))
		Expect(client.IgnoreAlreadyExists(near.Client.Create(ctx, own))).To(Succeed())
		obj := awaitOn(hub, createAs(asTenant(), workload), haveCondition("Dispatched", "False", "ReferenceRefused", own.GetName(), seedbed.AdoptedLabel))
		patch(near, own, `{"metadata":{"labels":{%q:"true"}}}`, seedbed.AdoptedLabel)
		remove(hub, awaitOn(hub, obj, haveReady()))
		Expect(awaitOn(near, own).GetDeletionTimestamp()).To(BeNil())
	},
		Entry("a PVC", boxWith(`volumes: [{name: v, persistentVolumeClaim: {claimName: theirs}}]`),
			decode[corev1.PersistentVolumeClaim](`spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}`)),
		Entry("the default account's token", boxWith(`automountServiceAccountToken: true`), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}),
		Entry("a Secret", boxWith(`{}`, mounting("theirs")), &corev1.Secret{}),
		Entry("a ConfigMap", boxWith(`{}`, withEnvFrom("theirs", false)), &corev1.ConfigMap{}),
		Entry("an account", boxWith(`serviceAccountName: theirs`), &corev1.ServiceAccount{}),
		Entry("a ConfigMap, for an Erda", erdaWith(`envFrom: [{configMapRef: {name: theirs}}]`), &corev1.ConfigMap{}),
		Entry("a Secret, for a pod spec", podSpecWith(`envConfig: {all: {secret: {name: theirs}}}`, ``), &corev1.Secret{}),
		Entry("a Secret, for an Erda", erdaWith(`envFrom: [{secretRef: {name: theirs}}]`), &corev1.Secret{}),
		Entry("an account, for an Erda", erdaWith(`annotations: {erda.erda.cloud/component-service-account: theirs}`), &corev1.ServiceAccount{}),
		Entry("a ConfigMap, for a pod spec", podSpecWith(`envConfig: {all: {config-map: {name: theirs}}}`, ``), &corev1.ConfigMap{}),
	)

	DescribeTable("gets no token unless it asks", func(plain, asking maker) {
		create(hub, &corev1.ServiceAccount{ObjectMeta: named("robot")})
		tenant := asTenant()
		obj := awaitOn(hub, createAs(tenant, plain), haveReady())
		Expect(livePods("it")).To(ConsistOf(Not(mountToken())))
		remove(hub, obj)
		awaitOn(hub, createAs(tenant, asking), haveReady())
		Expect(livePods("it")).To(ConsistOf(mountToken()))
	},
		Entry("for a Sandbox", boxWith(`serviceAccountName: robot`), boxWith(`automountServiceAccountToken: true`)),
		Entry("for an Erda", erdaWith(), erdaWith(`annotations: {erda.erda.cloud/component-service-account: robot}`)),
	)

	It("gets a token for a pod spec only with an account, which needs the spoke's trust", disruptive, func() {
		tenant := asTenant()
		app := awaitOn(hub, createAs(tenant, podSpecWith(``, ``)), haveReady())
		Expect(livePods("it")).To(ConsistOf(Not(mountToken())))
		patchAs(tenant, app, `{"spec":{"podSpec":%q}}`, app.(*seedbed.PodSpecApp).Spec.PodSpec+"\nserviceAccount: {roles: [{rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}]}")
		awaitOn(hub, app, haveCondition("Admitted", "False", "SeedUnable", "applications.trustedNamespaces"))
		DeferCleanup(trustOnNear, "null")
		trustOnNear("{" + namespace + "}")
		Eventually(livePods).WithArguments("it").Should(ConsistOf(mountToken()))
		remove(hub, app)
	})

	DescribeTable("cannot grow past a quota", func(before, after maker) {
		tenant, quota := asTenant(), impose(`hard: {cpu: 10m}`)
		obj := awaitOn(hub, createAs(tenant, before), haveReady())
		Expect(tenant.Patch(ctx, after(), client.MergeFrom(before()))).To(Succeed())
		awaitOn(hub, obj, haveCondition("Admitted", "False", "OverQuota", "FleetQuota cap"))
		Expect(awaitOn(near, obj).GetGeneration()).To(BeEquivalentTo(1))
		Expect(tenant.Patch(ctx, quota.DeepCopy(), mergePatch(`{"spec":{"hard":{"cpu":"20m"}}}`))).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
		patch(hub, quota, `{"spec":{"hard":{"cpu":"20m"}}}`)
		awaitOn(hub, quota, useCPU("20m"))
		awaitOn(near, obj, HaveField("Generation", int64(2)))
	},
		Entry("by resizing a Sandbox", boxWith(`{}`, withResources(`requests: {cpu: 10m}`)), boxWith(`{}`, withResources(`requests: {cpu: 20m}`))),
		Entry("by resizing an Erda", resized(erdaWith(), 1, "10m"), resized(erdaWith(), 1, "20m")),
		Entry("by resizing a pod spec", resized(podSpecWith(``, ``), 1, "10m"), resized(podSpecWith(``, ``), 1, "20m")),
		Entry("by scaling an Erda", resized(erdaWith(), 1, "10m"), resized(erdaWith(), 2, "10m")),
		Entry("by scaling a pod spec", resized(podSpecWith(``, ``), 1, "10m"), resized(podSpecWith(``, ``), 2, "10m")),
	)

	It("cannot resume past a quota", func() {
		tenant, quota, small := asTenant(), impose(`hard: {cpu: 10m}`), withResources(`requests: {cpu: 10m}`)
		sandbox := awaitOn(hub, createAs(tenant, boxWith(`{}`, small)), beRunning())
		patchAs(tenant, sandbox, `{"spec":{"paused":true}}`)
		run("other", small)
		patchAs(tenant, sandbox, `{"spec":{"paused":false}}`)
		awaitOn(hub, sandbox, haveCondition("Admitted", "False", "OverQuota"))
		Expect(livePods("it")).To(BeEmpty())
		patch(hub, quota, `{"spec":{"hard":{"cpu":"20m"}}}`)
		awaitOn(hub, sandbox, beRunning())
	})

	It("cannot edit or resume its way into a datacenter that has been closed to it", disruptive, func() {
		tenant := asTenant()
		sandbox := run("box", on(near), keeping("memory"))
		app := awaitOn(hub, createAs(tenant, func() client.Object {
			return &erda.Erda{ObjectMeta: onSpoke("app", near), Spec: erdaSpec(component("web"))}
		}), beReady())
		podSpec := awaitOn(hub, createAs(tenant, podSpecWith(``, ``)), beReady())
		declare(near, `{"default":{"namespaceSelector":{"matchLabels":{"vip":"yes"}}}}`)
		patchAs(tenant, sandbox, `{"spec":{"paused":true}}`)
		await(sandbox, beFrozen())
		patchAs(tenant, sandbox, `{"spec":{"paused":false}}`)
		patchAs(tenant, podSpec, `{"spec":{"replicas":2}}`)
		Expect(tenant.Patch(ctx, app, jsonPatch(`[{"op":"add","path":"/spec/applications/0/components/0/envs","value":[{"name":"A"}]}]`))).To(Succeed())
		for _, obj := range []client.Object{sandbox, app, podSpec} {
			awaitOn(hub, obj, haveCondition("Admitted", "False", "NotAllowed", "namespaceSelector"))
		}
		patch(hub, ownNamespace(), `{"metadata":{"labels":{"vip":"yes"}}}`)
		await(sandbox, beRunning())
		awaitOn(hub, app, beReady())
		awaitOn(hub, podSpec, beReady())
	})

	It("cannot get past a quota by a wide surge, or by shrinking Pods that are never replaced", func() {
		quota := impose(`hard: {cpu: 40m}`)
		awaitOn(hub, applyPodSpec(site+"service: {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 9}}}", "--requests", "cpu=10m"), beOverQuota())
		kept := site + "service: {updateStrategy: {type: OnDelete}}"
		awaitOn(hub, applyPodSpec(kept, "--workload", "stateful", "--requests", "cpu=40m"), beReady())
		app := awaitOn(hub, applyPodSpec(kept, "--workload", "stateful", "--requests", "cpu=10m"), beReady(), haveCondition("RolledOut", "False", "Deploying"))
		awaitOn(hub, quota, useCPU("40m"))
		Expect(near.Client.Delete(ctx, &livePods("site")[0])).To(Succeed())
		awaitOn(hub, app, haveCondition("RolledOut", "True", "Complete"))
		awaitOn(hub, quota, useCPU("10m"))
	})
})
