package e2e

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var _ = Describe("A namespace that the hub creates on a spoke", func() {
	It("is isolated before its first Pod, and follows the policy of the hub's namespace", func() {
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

	It("names the sidecar that violates its Pod security level", func() {
		configureRuntime(near, seedbed.SystemNamespace, namespace,
			`{"csiSidecar":[{"name":"mounter","image":"`+image+`","command":["sleep","inf"],"restartPolicy":"Always","securityContext":{"privileged":true}}]}`)
		sandbox := apply("box", on(near), withRuntime(namespace))
		await(sandbox, haveCondition("Ready", "False", "PodCreateFailed", "the sidecar "+namespace, "privileged", levelLabel))
		setLevel(hub, "privileged")
		await(sandbox, beRunning())
	})

	It("names the warden when that violates its Pod security level", func() {
		setLevel(hub, "restricted")
		const strict = `command: [sleep, inf], image: "` + image + `", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsUser: `
		twoUsers := boxWith(`{securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, containers: [{name: a, `+strict+`1}}, {name: b, `+strict+`2}}]}`, keeping("memory"))
		sandbox := awaitOn(hub, createAs(asTenant(), twoUsers), haveCondition("Ready", "False", "PodCreateFailed", "with the warden", "restricted", levelLabel))
		setLevel(hub, "baseline")
		awaitOn(hub, sandbox, beRunning())
	})

	It("differs from an adopted namespace, where only Seedbed's Pods are isolated, and the admin's rules take precedence", func() {
		adoptNamespace(near)
		pod := awaitOn(near, podOf(run("box", on(near))))
		Expect(awaitOn(near, ownNamespace()).Labels).NotTo(HaveKey(levelLabel))
		policy := awaitOn(near, &networkingv1.NetworkPolicy{ObjectMeta: named("seedbed-isolation")}, HaveField("Spec.Egress", Not(BeEmpty())))
		Expect(policy.Spec.PodSelector.MatchExpressions).To(ConsistOf(HaveField("Key", BeKeyOf(pod.Labels)), HaveField("Key", seedbed.NetworkKey)))

		admins := create(near, &networkingv1.NetworkPolicy{ObjectMeta: named("no-egress"), Spec: networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{"Egress"}}})
		awaitOn(near, policy, HaveField("Spec.Egress", BeEmpty()))
		Eventually(names).WithArguments(near, &networkingv1.NetworkPolicyList{}).Should(ConsistOf("no-egress", "seedbed-isolation", "seedbed-isolation-rules", "seedbed-isolation-ingress-1"))
		remove(near, admins)
		Eventually(names).WithArguments(near, &networkingv1.NetworkPolicyList{}).Should(ConsistOf("seedbed-isolation", "seedbed-isolation-ipv6", "seedbed-isolation-rules"))
	})
})

var _ = Describe("A hostile spoke", func() {
	It("changes nothing of another Seed's workload by forging its copy", func() {
		sandbox := run("box", on(near))
		forged := awaitOn(near, sandbox)
		forged.ResourceVersion, forged.Finalizers, forged.Spec.Paused = "", nil, true
		adoptNamespace(far)
		awaitOn(far, create(far, forged), inPhase(agents.SandboxPaused))
		Consistently(fetch(hub, sandbox)).Should(HaveField("ResourceVersion", sandbox.ResourceVersion))
	})

	It("causes only few and small writes on the hub with a huge status that changes continuously", disruptive, Label("local"), func() {
		sandbox := run("box", on(near))
		kill(near)
		began, before := time.Now(), len(writesBySeedbed(hub))
		// The changes must end well before the hub notices the dead seedlet, and replaces the message.
		changes := 0
		for changes < 300 && time.Since(began) < 10*time.Second {
			changes++
			Expect(near.Client.Status().Patch(ctx, sandbox.DeepCopy(), mergePatch(`{"status":{"message":"%d %s"}}`, changes, strings.Repeat("x", 50_000)))).To(Succeed())
		}
		await(sandbox, HaveField("Status.Message", And(HavePrefix("%d ", changes), HaveLen(1024))))
		Expect(len(writesBySeedbed(hub)) - before).To(BeNumerically("<=", 21+time.Since(began).Seconds()))
	})
})
