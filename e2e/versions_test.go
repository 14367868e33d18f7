package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
)

// mixedVersions gives the hub and far Kubernetes 1.30, and near 1.34. "make versions" sets SEEDBED_KUBERNETES to it.
const mixedVersions = "1.30,1.34,1.30"

var _ = Describe("A fleet that mixes Kubernetes versions", Label("local", "mixed"), func() {
	It("reports each version, and places a Pod only where its fields work", func() {
		Expect(discovery.NewDiscoveryClientForConfigOrDie(hub.Config).ServerVersion()).To(HaveField("GitVersion", HavePrefix("v1.30.")))
		awaitOn(hub, seedOf(near), HaveField("Status.Versions.Cluster", HavePrefix("v1.34.")), HaveField("Status.Capabilities.PodFields", ContainElement("hostUsers")))
		awaitOn(hub, seedOf(far), HaveField("Status.Versions.Cluster", HavePrefix("v1.30.")))

		ownUsers := func(d *draft) { d.pod.Spec.HostUsers = new(false) }
		Expect(run("new", ownUsers, prefer(far))).To(beOn(near))
		await(apply("old", ownUsers, on(far)), beUnplaced("the Pod field hostUsers"))
		Expect(cli("doctor")).To(And(ContainSubstring("Seed "+far.Name+" lacks the Pod field(s) hostUsers"), Not(ContainSubstring("Seed "+near.Name+" lacks"))))
	})

	It("says that the old spoke cannot resize a Pod, and gives a claim there its Sandbox at the old size", func() {
		stock(1, on(far), withResources(`requests: {cpu: 10m}`))
		Expect(claimOne(`inplaceUpdate: {resources: {requests: {cpu: 20m}}}`)).To(And(beRunning(), haveCondition("Resized", "False", "Infeasible", "needs Kubernetes 1.33")))
	})

	It("moves workloads of every kind from the new spoke to an old one", disruptive, func() {
		preferred := prefer(near)
		sandbox := run("box", preferred)
		app := awaitOn(hub, create(hub, &erda.Erda{ObjectMeta: newDraft("app", preferred).ObjectMeta, Spec: erdaSpec(component("web"))}), beReady(), beOn(near))
		startDrain(near, "--move")
		await(sandbox, Not(beOn(near)), beRunning())
		awaitOn(hub, app, Not(beOn(near)), beReady())
	})
})
