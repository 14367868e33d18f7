package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	gomegatypes "github.com/onsi/gomega/types"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// newClaim returns a claim on the spec's pool, with those additional fields.
func newClaim(name, fields, selector string) *agents.SandboxClaim {
	GinkgoHelper()
	claim := &agents.SandboxClaim{ObjectMeta: named(name), Spec: *decode[agents.SandboxClaimSpec]("{templateName: warm, " + fields + "}")}
	claim.Annotations = map[string]string{seedbed.SeedSelectorAnnotation: selector}
	return claim
}

func createClaim(name, fields, selector string) *agents.SandboxClaim {
	GinkgoHelper()
	return create(hub, newClaim(name, fields, selector))
}

func beServed() gomegatypes.GomegaMatcher {
	return And(HaveField("Status.Phase", agents.ClaimCompleted), haveCondition("Completed", "True", "AllReplicasClaimed", "Successfully claimed"))
}

// got waits until the claim matches, and returns the Sandboxes that it names.
func got(claim *agents.SandboxClaim, matchers ...gomegatypes.GomegaMatcher) (sandboxes []*agents.Sandbox) {
	GinkgoHelper()
	claim = awaitOn(hub, claim, matchers...)
	Expect(claim.Status.Sandboxes).To(HaveLen(int(claim.Status.ClaimedReplicas)))
	for _, name := range claim.Status.Sandboxes {
		sandboxes = append(sandboxes, await(&agents.Sandbox{ObjectMeta: named(name)}))
	}
	return sandboxes
}

func claimOne(fields string) *agents.Sandbox {
	GinkgoHelper()
	return got(createClaim("one-"+rand.String(5), fields, ""), beServed())[0]
}

var _ = Describe("A SandboxClaim", func() {
	It("takes a ready member on the Seed that it selects, marks it as claimed, and is deleted after its TTL", func() {
		set := stock(int32(len(fleet.Spokes())))
		member := members()[slices.IndexFunc(members(), func(m *agents.Sandbox) bool { return spokeOf(m) == far })]
		pod, end := awaitOn(far, podOf(member), beEvictable(true)), metav1.NewTime(time.Now().Add(time.Hour)).Rfc3339Copy()
		claim := newClaim("mine", `labels: {team: a}, annotations: {note: b}, envVars: {A: b}`, seedbed.SeedLabel+"="+far.Name)
		claim.Spec.ShutdownTime = &end
		Expect(asTenant().Create(ctx, claim)).To(Succeed())

		Expect(got(claim, beServed(), haveCondition("SpecApplied", "False", "NotSupported", "spec.envVars"))).To(ConsistOf(And(
			HaveField("UID", member.UID), HaveField("OwnerReferences", BeEmpty()), HaveField("Spec.ShutdownTime.Time", BeTemporally("==", end.Time)),
			HaveField("Labels", And(HaveKeyWithValue("team", "a"), HaveKeyWithValue(agents.ClaimNameLabel, "mine"))),
			HaveField("Annotations", And(HaveKeyWithValue("note", "b"), HaveKeyWithValue(agents.OwnerAnnotation, string(claim.UID)))),
		)))
		awaitOn(far, pod, HaveField("UID", pod.UID), HaveField("Labels", HaveKeyWithValue("team", "a")), beEvictable(false))
		Eventually(members).Should(And(HaveLen(int(set.Spec.Replicas)), HaveEach(beRunning())))
		Eventually(hub.Metrics).WithArguments(ctx).Should(ContainSubstring(`seedbed_pool_claims_total{namespace=%q,pool="warm",result="hit"} 1`, namespace))

		patch(hub, claim, `{"spec":{"ttlAfterCompleted":"1s"}}`)
		awaitGone(hub, claim)
		await(member, beRunning())
	})

	It("costs two writes, and waits for no spoke", disruptive, Label("local"), func() {
		create(hub, newSandboxTemplate("t"))
		set := stock(1, on(near), from("", "t"))
		patch(hub, set, `{"spec":{"scaleStrategy":{"maxUnavailable":0}}}`)
		awaitOn(hub, set, beStocked())
		refuseWhile(near, "sandboxes", "not today")
		before := len(writesBySeedbed(hub))
		taken := got(createClaim("mine", ``, ""), beServed())[0]
		writes := func() []string {
			return slices.DeleteFunc(writesBySeedbed(hub)[before:], func(write string) bool {
				return strings.Contains(write, "sandboxsets") || strings.Contains(write, "sandboxes/status") || strings.Contains(write, "events")
			})
		}
		Eventually(writes).Should(HaveLen(2))
		Consistently(writes).Should(ConsistOf("seedbed-hub: patch sandboxes "+taken.Name, "seedbed-hub: update sandboxclaims/status mine"))
	})

	It("starts a Sandbox at high priority when the pool is empty, and gives it its namespace's lifetime", func() {
		grant(seedbed.DefaultLifetimeAnnotation, "1h")
		stock(1)
		Expect(members()).To(ConsistOf(HaveField("Spec.ShutdownTime", BeNil())))
		Expect(got(createClaim("two", `replicas: 2`, ""), beServed())).To(And(
			HaveEach(HaveField("Spec.ShutdownTime", Not(BeNil()))), HaveEach(HaveField("OwnerReferences", BeEmpty())),
			ContainElement(HaveField("Annotations", HaveKeyWithValue(agents.PriorityAnnotation, "1000"))),
		))
	})

	It("deletes its unready Sandboxes when it is deleted, and respects a quota's maxPriority", func() {
		impose(`{maxWorkloads: 1, maxPriority: 7}`)
		stock(0)
		claim := createClaim("three", `replicas: 3, claimTimeout: 1h`, "")
		kept := got(claim, HaveField("Status.ClaimedReplicas", int32(1)))[0]
		Expect(kept.Annotations).To(HaveKeyWithValue(agents.PriorityAnnotation, "7"))
		Eventually(names).WithArguments(hub, &agents.SandboxList{}).Should(HaveLen(3))
		remove(hub, claim)
		Eventually(names).WithArguments(hub, &agents.SandboxList{}).Should(ConsistOf(kept.Name))
		Expect(hub.Metrics(ctx)).To(ContainSubstring(`seedbed_pool_claims_total{namespace=%q,pool="warm",result="miss"} 1`, namespace))
	})

	It("removes the unclaimed mark from its Sandbox's copy, even if the rest of the change is refused", func() {
		setLevel(hub, "privileged")
		stock(1, func(d *draft) { d.pod.Spec.HostIPC = true })
		member := members()[0]
		setLevel(hub, "baseline")
		claimOne(``)
		await(member, haveCondition("Admitted", "False", "NotAllowed"))
		awaitOn(spokeOf(member), member, HaveField("Annotations", Not(HaveKey(seedbed.SpareAnnotation))))
	})

	It("updates its Sandbox in place, and waits for that", Label("recent"), func() {
		create(hub, newSandboxTemplate("t", withResources(`requests: {cpu: 10m}`)))
		stock(1, from("", "t"))
		member := members()[0]
		Expect(claimOne(`inplaceUpdate: {resources: {requests: {cpu: 20m}}}`)).To(And(beRunning(), haveItsPod(member)))
		Expect(awaitOn(spokeOf(member), podOf(member)).Spec.Containers[0].Resources.Requests.Cpu().String()).To(Equal("20m"))
	})

	It("changes its Sandbox's image in the same Pod", Label("local"), func() {
		stock(1)
		member := members()[0]
		Expect(claimOne(`inplaceUpdate: {image: other}`)).To(And(beRunning(), haveItsPod(member)))
		Expect(awaitOn(spokeOf(member), podOf(member)).Spec.Containers[0].Image).To(Equal("other"))
	})

	DescribeTable("gets its Sandbox at the old size and with the new image if the resize cannot be done", Label("containers"), func(resources, cause string) {
		stock(1, on(near), withResources(`requests: {cpu: 10m, memory: 32Mi}`))
		member, claim := members()[0], createClaim("large", `claimTimeout: 1h, waitReadyTimeout: 1h, inplaceUpdate: {image: "`+imageAlias+`", resources: `+resources+`}`, "")
		taken := got(claim, beServed(), haveCondition("Resized", "False", "Infeasible", "infeasible", cause), HaveField("Status.FailedReplicas", BeZero()))[0]
		Expect(taken).To(And(beRunning(), haveItsPod(member), haveCondition("InplaceUpdate", "False", "Failed", "infeasible", cause)))
		container := awaitOn(near, podOf(member)).Spec.Containers[0]
		Expect([]string{container.Image, container.Resources.Requests.Cpu().String()}).To(Equal([]string{imageAlias, "10m"}))

		change(taken, withResources(`requests: {cpu: 10m, memory: 32Mi}`))
		await(taken, beUpdated(), lackCondition("Resized"))
	},
		Entry("because no node is that large", `{requests: {cpu: 1000}}`, "cpu"),
		Entry("because the QoS class would change", `{requests: {cpu: 20m}, limits: {cpu: 20m, memory: 32Mi}}`, "QoS"),
	)

	It("gives up on Sandboxes that do not start, and keeps them if asked to", func() {
		create(hub, newPool(0, withAbsentImage))
		Expect(got(createClaim("doomed", `reserveFailedSandbox: true, waitReadyTimeout: 1s`, ""), haveCondition("Completed", "True", "SetupFailed", "3 did not become ready"))).To(BeEmpty())
		kept := &agents.SandboxList{}
		Expect(hub.Client.List(ctx, kept, client.InNamespace(namespace))).To(Succeed())
		Expect(kept.Items).To(And(HaveLen(3), HaveEach(HaveField("Labels", HaveKey(agents.ReservedFailedLabel)))))
	})

	It("beyond its quota says so, keeps what it got, and leaves nothing waiting", func() {
		impose(`maxWorkloads: 1`)
		stock(1)
		claim := awaitOn(hub, createClaim("two", `replicas: 2, claimTimeout: 1h`, ""), haveCondition("Completed", "False", "OverQuota", "FleetQuota cap"))
		patch(hub, claim, `{"spec":{"claimTimeout":"1s"}}`)
		Expect(got(claim, haveCondition("Completed", "True", "TimeoutReached", "timeout", "claimed 1/2", "FleetQuota"), haveCondition("TimedOut", "True", "ClaimTimeoutReached"))).To(HaveLen(1))
		Eventually(func() ([]agents.Sandbox, error) {
			list := &agents.SandboxList{}
			err := hub.Client.List(ctx, list, client.InNamespace(namespace), client.HasLabels{agents.ClaimNameLabel})
			return list.Items, err
		}).Should(HaveLen(1))
	})

	It("waits on an empty pool if it may not create, and completes at once if the pool is missing or its spec is invalid", func() {
		awaitOn(hub, createClaim("early", ``, ""), haveCondition("Completed", "True", "SandboxSetNotFound", "not found", "named warm"))
		set := stock(0)
		awaitOn(hub, createClaim("sly", `labels: {seedbed.dev/seed: x}`, ""), haveCondition("Completed", "True", "InvalidSpec", "spec.labels[seedbed.dev/seed]"))
		awaitOn(hub, createClaim("stale", `shutdownTime: "2020-01-01T00:00:00Z"`, ""), haveCondition("Completed", "True", "InvalidSpec", "spec.shutdownTime has passed"))
		awaitOn(hub, createClaim("vague", `annotations: {`+agents.PriorityAnnotation+`: high}`, ""), haveCondition("Completed", "True", "InvalidSpec", "decimal integer"))
		awaitOn(hub, createClaim("odd", `inplaceUpdate: {resources: {requests: {cpu: 2, memory: -1}, limits: {cpu: 1}}}`, ""),
			haveCondition("Completed", "True", "InvalidSpec", "more than its limit", "must not be negative"))
		Expect(names(hub, &agents.SandboxList{})).To(BeEmpty())
		claim := awaitOn(hub, createClaim("patient", `createOnNoStock: false, claimTimeout: 1h`, ""), haveCondition("Completed", "False", "NoStock"))
		patch(hub, set, `{"spec":{"replicas":1}}`)
		Expect(got(claim, beServed())).To(HaveLen(1))
	})

	It("among 300 on a pool of 200 shares no Sandbox and leaks none, with the hub killed and a Seed cut off", disruptive, Label("local"), prioritySlow, func() {
		set := create(hub, newPool(200))
		Eventually(fetch(hub, set)).WithPolling(time.Second).Should(beStocked())
		patch(hub, set, `{"spec":{"scaleStrategy":{"maxUnavailable":0}}}`)
		awaitOn(hub, set, beStocked())
		DeferCleanup(hub.Client.DeleteAllOf, ctx, &agents.SandboxClaim{}, client.InNamespace(namespace))

		By("killing the hub when it has taken Sandboxes that no claim names yet")
		var reports atomic.Int32
		alive, died := context.WithCancel(ctx)
		DeferCleanup(died)
		intercept(hub, func(_ context.Context, req admission.Request) admission.Response {
			if req.Resource.Resource == "sandboxclaims" && req.SubResource == "status" && reports.Add(1) > 40 {
				<-alive.Done()
				return admission.Denied("the hub died first")
			}
			return admission.Allowed("")
		})
		var claiming sync.WaitGroup
		for i := range 300 {
			claiming.Go(func() {
				defer GinkgoRecover()
				Expect(hub.Client.Create(ctx, newClaim(fmt.Sprint("claim-", i), `createOnNoStock: false, claimTimeout: 1h, waitReadyTimeout: 1h`, ""))).To(Succeed())
			})
		}
		Eventually(reports.Load).Should(BeNumerically(">=", 40+namespaceWorkers))
		kill(hub)
		died()
		remove(hub, &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
		claiming.Wait()
		cut(far)
		restart(hub)
		Eventually(members).WithPolling(time.Second).Should(HaveEach(beOn(far)))
		Expect(far.Heal()).To(Succeed())

		claims, sandboxes, owners := &agents.SandboxClaimList{}, &agents.SandboxList{}, map[string]string{}
		Eventually(func() (reasons map[string]int, err error) {
			reasons, err = map[string]int{}, hub.Client.List(ctx, claims, client.InNamespace(namespace))
			for _, claim := range claims.Items {
				reasons[ptr.Deref(meta.FindStatusCondition(claim.Status.Conditions, "Completed"), metav1.Condition{}).Reason]++
			}
			return reasons, err
		}).WithPolling(time.Second).Should(Equal(map[string]int{"AllReplicasClaimed": 200, "NoStock": 100}))
		for _, claim := range claims.Items {
			for _, name := range claim.Status.Sandboxes {
				Expect(owners).NotTo(HaveKey(name))
				owners[name] = string(claim.UID)
			}
		}
		Expect(hub.Client.List(ctx, sandboxes, client.InNamespace(namespace))).To(Succeed())
		Expect(sandboxes.Items).To(HaveLen(200))
		for _, sandbox := range sandboxes.Items {
			Expect(owners).To(HaveKeyWithValue(sandbox.Name, sandbox.Annotations[agents.OwnerAnnotation]))
		}
	})
})

var _ = Describe("seedbed run --from-pool", func() {
	It("takes a Sandbox, leaves no claim, and says why if it cannot", func() {
		tenant := newUser("seedbed-tenant")
		Expect(harness.Failure(tenant.run("run", "--from-pool", "warm"))).To(ContainSubstring("no SandboxSet named warm"))
		Expect(harness.Failure(tenant.run("run", "--from-pool", "warm", "--env", "A=b"))).To(ContainSubstring("--env cannot be used with --from-pool"))
		stock(1)
		member := members()[0]
		Expect(tenant.run("run", "--from-pool", "warm", "--ttl", "1h")).To(ContainSubstring(member.Name + " is Running"))
		await(member, HaveField("Spec.ShutdownTime", Not(BeNil())))
		Expect(names(hub, &agents.SandboxClaimList{})).To(BeEmpty())
	})

	It("runs a command in a member's container, and exits with the command's exit code", Label("kind"), func() {
		awaitGateway()
		stock(1)
		member := members()[0]
		Expect(shell(member, "echo warm >/mark")).Error().NotTo(HaveOccurred())
		session := newUser("seedbed-tenant").start(nil, "run", "--from-pool", "warm", "--rm", "--", "sh", "-c", "cat /mark; exit 3")
		Eventually(session).Should(gexec.Exit(3))
		Expect(session.Out).To(gbytes.Say("warm"))
		awaitGone(hub, member)
	})
})
