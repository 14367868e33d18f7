package ocm

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
	"github.com/seedbed-dev/seedbed/e2e/internal/workagent"
)

func pauseAgent() {
	agent.Pause(true)
	DeferCleanup(agent.Pause, false)
}

// killHub kills the hub, and restarts it when the spec ends, even after a failure.
func killHub() {
	GinkgoHelper()
	Expect(hub.Kill(ctx)).To(Succeed())
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			restartHub()
		}
	})
}

func haveTheUsualWorks() OmegaMatcher {
	return ConsistOf(HaveField("Name", "seedbed-look"), HaveField("Name", "seedbed-install"), HaveField("Name", "seedbed-link"))
}

var _ = Describe("With Open Cluster Management", func() {
	It("a workload needs no work agent and no ManifestWork, and its status follows the spoke at once", func() {
		Eventually(works).Should(haveTheUsualWorks())
		before, err := works()
		Expect(err).NotTo(HaveOccurred())
		pauseAgent()
		obj := await(hub, sandbox.apply("it", on(walled)), beReady())
		remove(walled, await(walled, obj))
		await(hub, obj, haveCondition("Ready", "False", "CopyLost", ""))
		Expect(works()).To(Equal(before))
	})

	It("a Secret that is too large for a ManifestWork is delivered", func() {
		key := &corev1.Secret{ObjectMeta: named("key"), Data: map[string][]byte{"K": make([]byte, 600<<10)}}
		Expect(hub.Client.Create(ctx, key)).To(Succeed())
		await(hub, sandbox.apply("it", on(walled)), beReady())
	})

	It("a ManagedCluster that is removed with all its works loses nothing", func() {
		obj, orphan := await(hub, sandbox.apply("it", on(walled)), beReady()), await(hub, sandbox.apply("orphan", on(walled)), beReady())
		running, err := pods(walled)
		Expect(running, err).To(HaveLen(2))
		seedlet := await(walled, &appsv1.Deployment{ObjectMeta: in("seedbed-system", "seedbed-seedlet")})

		remove(hub, decode(`{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: walled}}`))
		await(hub, seed(walled.Name), haveSeedReason("Reachable", "ManagedClusterMissing"))
		await(hub, obj, haveCondition("Ready", "Unknown", "SeedUnreachable", "ManagedClusterMissing"))
		Expect(hub.Client.DeleteAllOf(ctx, &workv1.ManifestWork{}, client.InNamespace(walled.Name))).To(Succeed())
		Eventually(works).Should(BeEmpty())
		killHub()
		patch(hub, orphan, `metadata: {finalizers: null}`)
		remove(hub, orphan)
		restartHub()

		workagent.Register(ctx, hub, walled.Name, `{seedbed.dev/enabled: "true", region: eu}`)
		await(hub, obj, beReady())
		await(hub, seed(walled.Name), HaveField("Status.Orphans", BeEquivalentTo(1)))
		Eventually(works).Should(haveTheUsualWorks())
		Expect(pods(walled)).To(ConsistOf(bePod(running[0]), bePod(running[1])))
		Expect(await(walled, seedlet).GetUID()).To(Equal(seedlet.GetUID()))
		Eventually(cli).WithArguments("orphans", walled.Name, "--all", "--delete").Should(ContainSubstring("orphan"))
		Eventually(gone(walled, orphan)).Should(BeTrue())
	})

	It("what leaves the seedlet's chart leaves the spoke", func() {
		powers := []client.Object{&rbacv1.ClusterRoleBinding{ObjectMeta: in("", "seedbed-application-powers")}, &rbacv1.ClusterRole{ObjectMeta: in("", "seedbed-application-powers")}}
		own := await(walled, &rbacv1.ClusterRole{ObjectMeta: in("", "seedbed-seedlet")})
		restartHub(`--ocm-seedlet-values={"applications":{"trustedNamespaces":["operators"]}}`)
		await(hub, seed(walled.Name), HaveField("Status.Capabilities.TrustedNamespaces", ConsistOf("operators")))
		Eventually(works).Should(haveTheUsualWorks())
		await(walled, powers[1], HaveField("Rules", Not(BeEmpty())))

		restartHub()
		await(hub, seed(walled.Name), HaveField("Status.Capabilities.TrustedNamespaces", BeEmpty()))
		for _, obj := range powers {
			Eventually(gone(walled, obj)).Should(BeTrue())
		}
		Eventually(works).Should(haveTheUsualWorks())
		Expect(await(walled, own).GetUID()).To(Equal(own.GetUID()))
	})

	It("a revoked link credential is replaced, and until then the Seed says what the work agent cannot do", func() {
		secret := await(walled, &corev1.Secret{ObjectMeta: in("seedbed-system", "seedbed-link")})
		binding := await(walled, &rbacv1.ClusterRoleBinding{ObjectMeta: in("", "work-admin")})
		const restore = `subjects: [{kind: User, name: work-agent}]`
		patch(walled, binding, `subjects: null`)
		DeferCleanup(func() { patch(walled, binding, restore) })
		Eventually(func() error { return agent.Spoke.Get(ctx, client.ObjectKeyFromObject(secret), &corev1.Secret{}) }).Should(MatchError(ContainSubstring("forbidden")))
		harness.Success(cli("token", "revoke", walled.Name))
		await(hub, seed(walled.Name), haveSeedReason("Reachable", "WorkRefused"), HaveField("Status.Message", ContainSubstring("forbidden")))

		patch(walled, binding, restore)
		await(hub, seed(walled.Name), beHealthy())
		Expect(await(walled, secret)).NotTo(HaveField("Data", secret.(*corev1.Secret).Data))
	})

	It("the Seed is Healthy soon after its seedlet starts, with no help from the work agent", func() {
		Expect(walled.Kill(ctx)).To(Succeed())
		await(hub, seed(walled.Name), haveSeedReason("Reachable", "LinkDown"))
		pauseAgent()
		Expect(walled.Restart(ctx)).To(Succeed())
		started := time.Now()
		await(hub, seed(walled.Name), beHealthy())
		AddReportEntry("From the seedlet's start to a Healthy Seed", time.Since(started).Round(100*time.Millisecond))
	})
})
