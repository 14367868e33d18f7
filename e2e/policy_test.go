package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

func newPolicy(name, spec string) *seedbed.PlacementPolicy {
	GinkgoHelper()
	return &seedbed.PlacementPolicy{ObjectMeta: named(name), Spec: *decode[seedbed.PlacementPolicySpec](spec)}
}

// prefer sends the spec's Sandboxes to that spoke, if they fit there.
func prefer(spoke *devfleet.Cluster) option {
	GinkgoHelper()
	create(hub, newPolicy(spoke.Name, `preferred: [{weight: 1, selector: {matchLabels: {seedbed.dev/seed: `+spoke.Name+`}}}]`))
	return withAnnotation(seedbed.PlacementAnnotation, spoke.Name)
}

var _ = Describe("A PlacementPolicy", func() {
	It("is awaited if missing, is explained if malformed, and moves nothing when edited", func() {
		sandbox := await(apply("box", withAnnotation(seedbed.PlacementAnnotation, "mine")), haveCondition("Placed", "False", "PolicyMissing", "mine"))
		policy := create(hub, newPolicy("mine", `required: {matchExpressions: [{key: a, operator: Near}]}`))
		await(sandbox, haveCondition("Placed", "False", "InvalidPolicy", "spec.required", "Near"))

		const require = `{"spec":{"required":{"matchExpressions":null,"matchLabels":{"seedbed.dev/seed":%q}}}}`
		patch(hub, policy, require, far.Name)
		sandbox = await(sandbox, beRunning(), beOn(far))
		patch(hub, policy, require, near.Name)
		Consistently(fetch(hub, sandbox)).Should(HaveField("ResourceVersion", sandbox.ResourceVersion))
		remove(hub, policy)
		setPaused(sandbox, true)
		await(sandbox, bePaused())
		setPaused(sandbox, false)
		await(sandbox, beRunning(), beOn(far))
	})

	It("applies by default if it is named default, tolerates taints, and packs workloads", disruptive, func() {
		patchForSpec(hub, seedOf(far), `{"spec":{"taints":[{"key":"spot","effect":"NoSchedule"}]}}`, `{"spec":{"taints":null}}`)
		first := await(apply("first", on(far)), beUnplaced("1 has an untolerated taint"))
		create(hub, newPolicy("default", `{strategy: Pack, tolerations: [{key: spot, operator: Exists}]}`))
		await(first, beRunning())
		offer(near, 10)
		offer(far, 10)
		run("second", on(far), needing(1))
		for _, name := range []string{"third", "fourth"} {
			Expect(run(name, needing(1))).To(beOn(far))
		}
	})

	It("opens no datacenter that is closed to its namespace", disruptive, func() {
		declare(far, `{"vault":{"provider":"aws","namespaceSelector":{"matchLabels":{"trusted":"yes"}}}}`)
		create(hub, newPolicy("default", `required: {matchLabels: {seedbed.dev/provider: aws}}`))
		sandbox := await(apply("box"), beUnplaced("1 has a namespaceSelector that excludes this namespace"))
		patch(hub, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata":{"labels":{"trusted":"yes"}}}`)
		await(sandbox, beRunning(), beOn(far))
	})
})
