package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var _ = Describe("The Sandbox that a claim gets", func() {
	It("has the present template, or the claim says that it does not", func() {
		set := stock(3)
		patch(hub, set, `{"spec":{"scaleStrategy":{"maxUnavailable":0},"template":{"metadata":{"annotations":{"example.com/edition":"2"}}}}}`)
		awaitOn(hub, set, HaveField("Status.ObservedGeneration", int64(2)))
		Expect(got(createClaim("new", ``, ""), beServed(), lackCondition("UpToDate"))).To(ConsistOf(HaveField("Annotations", HaveKey("example.com/edition"))))
		Expect(got(createClaim("old", `createOnNoStock: false`, ""), beServed(), haveCondition("UpToDate", "False", "Outdated", "earlier revision"))).To(HaveLen(1))
	})

	It("has started with the present data of a Secret", func() {
		secret := create(hub, newSecret("key", "first"))
		set := stock(2, func(d *draft) {
			d.pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{*decode[corev1.EnvFromSource](`secretRef: {name: key}`)}
		})
		before := members()
		patch(hub, set, `{"spec":{"updateStrategy":{"maxUnavailable":0}}}`)
		awaitOn(hub, set, beStocked())
		patch(hub, secret, `{"stringData":{"rotated":"yes"}}`)
		awaitOn(hub, set, haveCondition("Ready", "False", "Updating"))
		got(createClaim("old", `replicas: 1`, ""), beServed(), haveCondition("UpToDate", "False", "Outdated", "Secret key"))

		patch(hub, set, `{"spec":{"updateStrategy":null}}`)
		awaitOn(hub, set, beStocked())
		Expect(members()).To(HaveEach(HaveField("Name", Not(BeElementOf(before[0].Name, before[1].Name)))))
	})

	It("is not a member that its spoke shows as used", func() {
		stock(1)
		used := members()[0]
		patch(spokeOf(used), used.DeepCopy(), `{"metadata":{"annotations":{%q:null}}}`, seedbed.SpareAnnotation)
		// Once the hub's watch of the spoke shows a later change, it has shown that change too.
		run("later", on(spokeOf(used)))
		Expect(claimOne(``).Name).NotTo(Equal(used.Name))
	})

	It("comes from another Seed once one has failed to pull the image", func() {
		liked := prefer(near)
		await(apply("first", liked, withAbsentImage), beOn(near), inPhase(agents.SandboxPending), haveCondition("Ready", "False", "StartContainerFailed"))
		awaitOn(hub, seedOf(near), HaveField("Status.StartFailures", ContainElement(HaveField("Reason", "ImagePullFailed"))))
		Expect(await(apply("retry", liked, withAbsentImage), haveCondition("Placed", "True", "Bound"))).NotTo(beOn(near))
		Expect(run("other-image", liked)).To(beOn(near))
	})
})

var _ = Describe("A pool or a claim that is too large for its quota", func() {
	It("creates only a few Sandboxes that cannot be placed", func() {
		impose(`maxWorkloads: 1`)
		awaitOn(hub, create(hub, newPool(300)), haveCondition("Ready", "False", "OverQuota"))
		awaitOn(hub, createClaim("many", `replicas: 300, claimTimeout: 1h`, ""), haveCondition("Completed", "False", "OverQuota"))
		Consistently(func() (int, error) {
			all, err := names(hub, &agents.SandboxList{})
			return len(all), err
		}).Should(BeNumerically("<=", 30))
	})
})
