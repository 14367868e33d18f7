package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var _ = Describe("Placement", disruptive, func() {
	It("spreads a burst evenly", func() {
		const each = 10
		var sandboxes []*agents.Sandbox
		for i := range each * len(fleet.Spokes()) {
			sandboxes = append(sandboxes, apply(fmt.Sprintf("box-%d", i), func(d *draft) { d.Spec.Paused = true }))
		}
		for _, sandbox := range sandboxes {
			await(sandbox, bePaused())
		}
		for _, spoke := range fleet.Spokes() {
			Expect(names(spoke, &agents.SandboxList{})).To(HaveLen(each))
		}
	})

	It("waits, saying why, until a Seed matches the selector", func() {
		sandbox := await(apply("box", selecting("region in (north)")), inPhase(agents.SandboxPending),
			haveCondition("Placed", "False", "NoSeedFits", fmt.Sprintf("0/%[1]d Seeds are available: %[1]d do not match", len(fleet.Spokes()))))
		awaitOn(hub, theFleet(), HaveField("Status.Waiting", map[string]int64{"NoSeedFits": 1}))

		patchForSpec(hub, seedOf(far), `{"metadata":{"labels":{"region":"north"}}}`, `{"metadata":{"labels":{"region":null}}}`)
		await(sandbox, beRunning(), HaveField("Labels", HaveKeyWithValue(seedbed.SeedLabel, far.Name)), HaveField("Status.Message", ""))
	})

	It("names a malformed selector", func() {
		await(apply("box", selecting("region in north")), haveCondition("Placed", "False", "InvalidSelector", seedbed.SeedSelectorAnnotation))
	})

	It("gives Pods their datacenter's settings, and respects its maxWorkloads", func() {
		declare(near, `{"small":{"maxWorkloads":1,"httpProxy":"http://proxy.test:3128","nodeSelector":{"kubernetes.io/os":"linux"}}}`)
		first := run("first", selecting(seedbed.DatacenterLabel+"=small"))
		Expect(awaitOn(near, podOf(first)).Spec).To(And(
			HaveField("NodeSelector", HaveKeyWithValue("kubernetes.io/os", "linux")),
			HaveField("Containers", ContainElement(HaveField("Env", ContainElement(corev1.EnvVar{Name: "HTTPS_PROXY", Value: "http://proxy.test:3128"})))),
		))

		second := await(apply("second", selecting(seedbed.DatacenterLabel+"=small")), haveCondition("Placed", "False", "NoSeedFits", "1 has reached maxWorkloads"))
		remove(hub, first)
		await(second, beRunning())
	})
})
