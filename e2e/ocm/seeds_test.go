package ocm

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
	"github.com/seedbed-dev/seedbed/e2e/internal/workagent"
)

func cli(args ...string) (string, error) {
	return harness.Run(ctx, binary, append(args, "--kubeconfig", hub.Kubeconfig)...)
}

func policy(spec string) {
	GinkgoHelper()
	create(hub, `{apiVersion: seedbed.dev/v1alpha1, kind: PlacementPolicy, metadata: {name: named}, spec: {%s}}`, spec)
}

const byPolicy = seedbed.PlacementAnnotation + ": named"

var _ = Describe("The Seed of a ManagedCluster", func() {
	It("follows the ManagedCluster, keeps the admin's edits, and shows the seedlet's report", func() {
		cluster := &clusterv1.ManagedCluster{ObjectMeta: in("", walled.Name)}
		own := await(hub, seed(walled.Name),
			HaveField("Labels", And(HaveKeyWithValue("region", "eu"), HaveKeyWithValue("claim.seedbed.dev/platform.open-cluster-management.io", "Other"))),
			HaveField("Status.Nodes.Groups", Not(BeEmpty())))
		patch(hub, own, `{metadata: {labels: {region: mine}}, spec: {location: Oslo, datacenters: {default: {noProxy: example.com}}}}`)
		patch(hub, cluster, `{metadata: {labels: {region: us, tier: gold}}, spec: {taints: [{key: busy, effect: NoSelect, timeAdded: "2026-01-01T00:00:00Z"}]}}`)
		await(hub, own, HaveField("Labels", And(HaveKeyWithValue("region", "mine"), HaveKeyWithValue("tier", "gold"))), HaveField("Spec.Location", "Oslo"))
		await(walled, &seedbed.Seedlet{ObjectMeta: in("", "default")}, HaveField("Spec.Datacenters", HaveKeyWithValue("default", HaveField("NoProxy", "example.com"))))

		obj := await(hub, sandbox.apply("it", on(walled)), haveCondition("Placed", "False", "", "untolerated taint"))
		patch(hub, cluster, `spec: {taints: null}`)
		await(hub, obj, beReady())
	})

	It("is not created if the selector excludes the cluster, and installs nothing in a cluster that is already a Seed", func() {
		startAgent(dialled, "twin")
		workagent.Register(ctx, hub, "twin", `{}`)
		Consistently(gone(hub, seed("twin"))).Should(BeTrue())
		cluster := &clusterv1.ManagedCluster{ObjectMeta: in("", "twin")}
		patch(hub, cluster, `metadata: {labels: {seedbed.dev/enabled: "true"}}`)
		await(hub, seed("twin"), haveSeedReason("KubeconfigValid", "DuplicateCluster"))
		Expect(gone(hub, &workv1.ManifestWork{ObjectMeta: in("twin", "seedbed-install")})()).To(BeTrue())

		remove(hub, cluster)
		remove(hub, seed("twin"))
		Eventually(gone(hub, &workv1.ManifestWork{ObjectMeta: in("twin", "seedbed-look")})).Should(BeTrue())
		Expect(fetch(hub, seed(dialled.Name))()).To(beHealthy())
	})

	It("can be drained", func() {
		harness.Success(cli("cordon", tunnelled.Name))
		DeferCleanup(func() { harness.Success(cli("uncordon", tunnelled.Name)) })
		policy(`preferred: [{weight: 1, selector: {matchLabels: {seedbed.dev/transport: ocm}}}]`)
		obj := await(hub, sandbox.apply("it", byPolicy), beReady(), beOn(walled))
		DeferCleanup(func() { harness.Success(cli("uncordon", walled.Name)) })
		harness.Success(cli("drain", walled.Name, "--move"))
		await(hub, obj, beReady(), beOn(dialled))
		Expect(pods(walled)).To(BeEmpty())

		By("and can take what is drained from another")
		harness.Success(cli("uncordon", walled.Name))
		DeferCleanup(func() { harness.Success(cli("uncordon", dialled.Name)) })
		harness.Success(cli("drain", dialled.Name, "--move"))
		await(hub, obj, beReady(), beOn(walled))
	})
})

var _ = It("An OCM Placement narrows where new work goes, and never evicts", func() {
	decide := func(page, cluster string) {
		decision := create(hub, `{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: PlacementDecision, metadata: {name: %s, labels: {cluster.open-cluster-management.io/placement: near}}}`, page)
		Expect(hub.Client.Status().Patch(ctx, decision, merge(`status: {decisions: [{clusterName: %s, reason: ""}]}`, cluster))).To(Succeed())
	}
	policy(`ocmPlacement: near`)
	obj := await(hub, sandbox.apply("it", byPolicy), haveCondition("Placed", "False", "PolicyMissing", "OCM Placement near"))
	create(hub, `{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: near}, spec: {}}`)
	decide("one", "elsewhere")
	await(hub, obj, haveCondition("Placed", "False", "", "3 are not selected by the OCM Placement"))
	decide("two", walled.Name)
	await(hub, obj, beReady(), beOn(walled))

	remove(hub, decode(`{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: PlacementDecision, metadata: {name: two, namespace: `+namespace+`}}`))
	decide("three", dialled.Name)
	Eventually(func() (string, error) {
		return cli("explain", "-n", namespace, "-f", harness.WriteFile("new.yaml", fmt.Sprintf(sandbox.manifest, "new", byPolicy)))
	}).
		Should(ContainSubstring("not selected by the OCM Placement"))
	patch(hub, obj, "%s", sandbox.change)
	await(hub, obj, beReady(), beOn(walled))
})
