package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

const levelLabel = "pod-security.kubernetes.io/enforce"

func ownNamespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
}

// grant annotates the spec's namespace, as the hub's admin.
func grant(annotation, value string) {
	GinkgoHelper()
	patch(hub, ownNamespace(), `{"metadata":{"annotations":{%q:%q}}}`, annotation, value)
}

func setLevel(cluster *devfleet.Cluster, level string) {
	GinkgoHelper()
	patch(cluster, ownNamespace(), `{"metadata":{"labels":{%q:%q}}}`, levelLabel, level)
}

// asTenant returns a client with the shipped tenant role, in the spec's namespace alone.
func asTenant() client.Client {
	GinkgoHelper()
	create(hub, &rbacv1.RoleBinding{
		ObjectMeta: named("tenant"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "seedbed-tenant"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: namespace}},
	})
	Eventually(may).WithArguments(hub, namespace, "create erdas.core.erda.cloud").Should(BeTrue())
	config := rest.CopyConfig(hub.Config)
	config.Impersonate.UserName = namespace
	tenant, err := client.New(config, client.Options{Scheme: hub.Client.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	return tenant
}

// maker returns a workload for the spoke near.
type maker func() client.Object

// boxWith lays a Pod spec over that of a Sandbox.
func boxWith(pod string, options ...option) maker {
	return func() client.Object {
		overlay := func(d *draft) { Expect(yaml.UnmarshalStrict([]byte(pod), &d.pod.Spec)).To(Succeed()) }
		return newSandbox("it", append([]option{on(near), overlay}, options...)...)
	}
}

func erdaWith(fields ...string) maker {
	return func() client.Object {
		return &erda.Erda{ObjectMeta: onSpoke("it", near), Spec: erdaSpec(component("it", fields...))}
	}
}

func podSpecWith(container, resources string) maker {
	return func() client.Object {
		return &seedbed.PodSpecApp{ObjectMeta: onSpoke("it", near), Spec: seedbed.PodSpecAppSpec{PodSpec: fmt.Sprintf(
			"version: 3\ncontainers: [{name: it, image: %q, command: [sh, -c, 'trap exit TERM; sleep inf & wait'], %s}]\nkubernetesResources: {%s}", image, container, resources)}}
	}
}

func createAs(tenant client.Client, workload maker) client.Object {
	GinkgoHelper()
	obj := workload()
	Expect(tenant.Create(ctx, obj)).To(Succeed())
	DeferCleanup(func() { remove(hub, obj) })
	return obj
}

func haveReady() gomegatypes.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", "Ready"), HaveField("Status", metav1.ConditionTrue))))
}

var _ = Describe("P9, a tenant", func() {
	const ingress = `ingressResources: [{name: door, %s spec: {rules: [{host: a.example.com}]}}]`
	allow := func(word string) func() { return func() { grant(seedbed.AllowAnnotation, word) } }
	privileged, hosts := func() { setLevel(hub, "privileged") }, func() { grant(seedbed.AllowHostsAnnotation, "*.example.com") }

	DescribeTable("is refused, by field and grant, until an admin allows it", func(workload maker, give func(), words ...string) {
		obj := awaitOn(hub, createAs(asTenant(), workload), haveCondition("Placed", "False", "NotAllowed", words...))
		give()
		awaitOn(hub, obj, haveReady())
	},
		Entry("a Sandbox's hostPath", boxWith(`volumes: [{name: v, hostPath: {path: /tmp}}]`), privileged, "spec.template", "hostPath", levelLabel),
		Entry("an Erda's", erdaWith(`storage: {volumes: [{sourcePath: /tmp, targetPath: /t}]}`), privileged, "components[0]", "baseline forbids hostPath"),
		Entry("a pod spec's", podSpecWith(`volumeConfig: [{name: v, mountPath: /t, hostPath: {path: /tmp}}]`, ``), privileged, "Deployment it", "hostPath"),
		Entry("a nodeName", func() client.Object {
			nodes := &corev1.NodeList{}
			Expect(near.Client.List(ctx, nodes)).To(Succeed())
			return boxWith(`nodeName: ` + nodes.Items[0].Name)()
		}, allow("nodeName"), "spec.nodeName", "add nodeName"),
		Entry("a Sandbox's system priority", boxWith(`priorityClassName: system-cluster-critical`), allow("systemPriority"), "spec.priorityClassName"),
		Entry("a pod spec's", podSpecWith(``, `pod: {priorityClassName: system-cluster-critical}`), allow("systemPriority"), "add systemPriority"),
		Entry("externalIPs", podSpecWith(``, `services: [{name: more, spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}}]`), allow("externalIPs"), "services[0]", "spec.externalIPs"),
		Entry("an Erda's host", erdaWith(`network: {serviceDiscovery: [{port: 80, domain: a.example.com}]}`), hosts, "a.example.com", seedbed.AllowHostsAnnotation),
		Entry("a pod spec's", podSpecWith(``, fmt.Sprintf(ingress, "")), hosts, "ingressResources[0]", "a.example.com"),
		Entry("an Erda's snippet", erdaWith(`network: {serviceDiscovery: [{port: 80, domain: a.example.com}]}, annotations: {erda.erda.cloud/ingress-annotations: "a.io/server-snippet: x"}`),
			func() { hosts(); allow("ingressSnippets")() }, "a.io/server-snippet"),
		Entry("a pod spec's", podSpecWith(``, fmt.Sprintf(ingress, "annotations: {a.io/server-snippet: x},")), func() { hosts(); allow("ingressSnippets")() }, "add ingressSnippets"),
		Entry("a token Secret", podSpecWith(``, `secrets: [{name: s, type: kubernetes.io/service-account-token, annotations: {kubernetes.io/service-account.name: default}}]`),
			allow("tokenSecrets"), "secrets[0]", "add tokenSecrets"),
	)

	It("is refused a claim's volumeName, also through a template", func() {
		tenant := asTenant()
		Expect(tenant.Create(ctx, newSandboxTemplate("t", withClaim, func(d *draft) { d.claims[0].Spec.VolumeName = "theirs" }))).To(Succeed())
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
		Eventually(func() (client.Object, error) { // until the hub has seen the grant go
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

		By("nor can it forge, change or drop the binding")
		theHubs, twin := MatchError(Or(ContainSubstring("the hub's to set"), ContainSubstring("drop the workload's binding"))), before()
		twin.SetName("twin")
		twin.SetLabels(obj.GetLabels())
		Expect(tenant.Create(ctx, twin)).To(theHubs)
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
		Entry("a claim", boxWith(`volumes: [{name: v, persistentVolumeClaim: {claimName: theirs}}]`),
			decode[corev1.PersistentVolumeClaim](`spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}`)),
		Entry("the default account's token", boxWith(`automountServiceAccountToken: true`), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}),
		Entry("a Secret, for an Erda", erdaWith(`envFrom: [{secretRef: {name: theirs}}]`), &corev1.Secret{}),
		Entry("an account, for an Erda", erdaWith(`annotations: {erda.erda.cloud/component-service-account: theirs}`), &corev1.ServiceAccount{}),
		Entry("a ConfigMap, for a pod spec", podSpecWith(`envConfig: {all: {config-map: {name: theirs}}}`, ``), &corev1.ConfigMap{}),
	)

	It("gets no token unless it asks", func() {
		mountsToken := HaveField("Spec.Volumes", ContainElement(HaveField("Name", HavePrefix("kube-api-access"))))
		awaitOn(hub, deploy("app", component("web")), beReady())
		Expect(livePods("web")[0]).NotTo(mountsToken)
		Expect(awaitOn(near, podOf(run("plain", on(near))))).NotTo(mountsToken)
		Expect(awaitOn(near, podOf(run("asks", on(near), func(d *draft) { d.pod.Spec.AutomountServiceAccountToken = new(true) })))).To(mountsToken)
	})

	It("cannot edit or resume its way into a datacenter that has been closed to it", Serial, func() {
		tenant := asTenant()
		sandbox, app := run("box", on(near), keeping("memory")), awaitOn(hub, createAs(tenant, erdaWith()), beReady())
		declare(near, `{"default":{"namespaceSelector":{"matchLabels":{"vip":"yes"}}}}`)
		Expect(tenant.Patch(ctx, sandbox, mergePatch(`{"spec":{"paused":true}}`))).To(Succeed())
		await(sandbox, beFrozen())
		Expect(tenant.Patch(ctx, sandbox, mergePatch(`{"spec":{"paused":false}}`))).To(Succeed())
		Expect(tenant.Patch(ctx, erdaWith("envs: [{name: A}]")(), client.MergeFrom(erdaWith()()))).To(Succeed())
		for _, obj := range []client.Object{sandbox, app} {
			awaitOn(hub, obj, haveCondition("Admitted", "False", "NotAllowed", "namespaceSelector"))
		}
		patch(hub, ownNamespace(), `{"metadata":{"labels":{"vip":"yes"}}}`)
		await(sandbox, beRunning())
		awaitOn(hub, app, beReady())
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

var _ = Describe("A namespace that the hub makes", func() {
	It("is guarded before its first Pod, and follows the hub's", func() {
		pod, policy := awaitOn(near, podOf(run("box", on(near)))), &networkingv1.NetworkPolicy{ObjectMeta: named("seedbed-isolation")}
		Expect(fetch(near, ownNamespace())()).To(HaveField("Labels", HaveKeyWithValue(levelLabel, "baseline")))
		Expect(resourceversion.CompareResourceVersion(awaitOn(near, policy).ResourceVersion, pod.ResourceVersion)).To(Equal(-1))

		setLevel(hub, "restricted")
		grant(seedbed.AllowEgressAnnotation, "10.1.2.3/16")
		awaitOn(near, ownNamespace(), HaveField("Labels", HaveKeyWithValue(levelLabel, "restricted")))
		opened := HaveField("Spec.Egress", ContainElement(HaveField("To", ContainElement(networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: "10.1.0.0/16"}}))))
		Expect(near.Client.Delete(ctx, awaitOn(near, policy, opened))).To(Succeed())
		awaitOn(near, policy, opened)
	})

	It("names the sidecar that breaks its level", func() {
		configureRuntime(near, seedbed.SystemNamespace, namespace,
			`{"csiSidecar":[{"name":"mounter","image":"`+image+`","command":["sleep","inf"],"restartPolicy":"Always","securityContext":{"privileged":true}}]}`)
		sandbox := apply("box", on(near), withRuntime(namespace))
		await(sandbox, haveCondition("Ready", "False", "PodCreateFailed", "the sidecar "+namespace, "privileged", levelLabel))
		setLevel(hub, "privileged")
		await(sandbox, beRunning())
	})

	It("is not one that was adopted, which stays as its admin has it", func() {
		adoptNamespace(near)
		run("box", on(near))
		Expect(awaitOn(near, ownNamespace()).Labels).NotTo(HaveKey(levelLabel))
		Expect(names(near, &networkingv1.NetworkPolicyList{})).To(BeEmpty())
	})
})

var _ = Describe("P9, a spoke", func() {
	It("changes nothing of another Seed's workload by forging its copy", func() {
		sandbox := run("box", on(near))
		forged := awaitOn(near, sandbox)
		forged.ResourceVersion, forged.Finalizers, forged.Spec.Paused = "", nil, true
		adoptNamespace(far)
		awaitOn(far, create(far, forged), inPhase(agents.SandboxPaused))
		Consistently(fetch(hub, sandbox)).Should(HaveField("ResourceVersion", sandbox.ResourceVersion))
	})

	It("causes few and small writes on the hub with a status that is huge, and changes without end", Serial, Label("local"), func() {
		sandbox := run("box", on(near))
		kill(near)
		began, before := time.Now(), len(writesBySeedbed(hub))
		for i := range 300 {
			Expect(near.Client.Status().Patch(ctx, sandbox.DeepCopy(), mergePatch(`{"status":{"message":"%d %s"}}`, i, strings.Repeat("x", 50_000)))).To(Succeed())
		}
		await(sandbox, HaveField("Status.Message", And(HavePrefix("299 "), HaveLen(1024))))
		Expect(len(writesBySeedbed(hub)) - before).To(BeNumerically("<=", 21+time.Since(began).Seconds()))
	})
})
