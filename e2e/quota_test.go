package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func newQuota(spec string) *seedbed.FleetQuota {
	GinkgoHelper()
	return &seedbed.FleetQuota{ObjectMeta: named("cap"), Spec: *decode[seedbed.FleetQuotaSpec](spec)}
}

// impose creates a quota, and waits until the hub has read it.
func impose(spec string) *seedbed.FleetQuota {
	GinkgoHelper()
	return awaitOn(hub, create(hub, newQuota(spec)), HaveField("Status.ObservedGeneration", int64(1)))
}

func useCPU(amount string) types.GomegaMatcher {
	return HaveField("Status.Used", HaveKeyWithValue(corev1.ResourceCPU, BeComparableTo(resource.MustParse(amount))))
}

func beOverQuota(words ...string) types.GomegaMatcher {
	return haveCondition("Placed", "False", "OverQuota", words...)
}

var _ = Describe("A FleetQuota", func() {
	small := withResources(`requests: {cpu: 10m}`)

	It("caps a namespace across Seeds, shows its use, and stops nothing when lowered", Label("recent"), func() {
		quota := impose(`hard: {cpu: 20m}`)
		first, second := run("first", on(near), small), run("second", on(far), small)
		third := await(apply("third", small), beOverQuota("FleetQuota cap", "20m cpu"))
		awaitOn(hub, quota, HaveField("Status.Workloads", int64(2)), useCPU("20m"))
		setPaused(first, true)
		await(third, beRunning())

		patch(hub, quota, `{"spec":{"hard":{"cpu":"0"}}}`)
		change(second, withResources(`requests: {cpu: 20m}`))
		await(second, haveCondition("Admitted", "False", "OverQuota", "allows 0 cpu"), haveCondition("Ready", "True", agents.ReasonPodReady))
		setPaused(third, true)
		await(third, bePaused())
		remove(hub, quota)
		await(second, beUpdated(), haveItsPod(second))
	})

	It("caps the number of workloads and their priority", func() {
		quota := impose(`{maxWorkloads: 1, maxPriority: 5}`)
		urgent := await(apply("urgent", withPriority(6)), beOverQuota("priority of at most 5"))
		run("first", withPriority(5))
		second := await(apply("second"), beOverQuota("1 workloads"))
		patch(hub, quota, `{"spec":{"maxWorkloads":2,"maxPriority":6}}`)
		await(urgent, beRunning())
		Expect(fetch(hub, second)()).To(beOverQuota())
	})

	DescribeTable("is refused", func(spec, complaint string) {
		Expect(hub.Client.Create(ctx, newQuota(spec))).To(MatchError(ContainSubstring(complaint)))
	},
		Entry("with a negative quantity", `hard: {memory: -1Gi}`, "must not be negative"),
		Entry("with a ResourceQuota's key", `hard: {requests.cpu: 1}`, "resource names of a container's requests"),
	)
})
