package ocm

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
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

func workNamed(prefix string) OmegaMatcher { return HaveField("Name", HavePrefix(prefix)) }

var _ = Describe("Through the work agent", func() {
	It("a Sandbox that has expired or was deleted never runs again, even if its Parcel is recreated", func() {
		expiring, deleted := sandbox.apply("expiring", on(walled)), sandbox.apply("deleted", on(walled))
		await(hub, deleted, beReady())
		patch(hub, await(hub, expiring, beReady()), `spec: {shutdownTime: %q}`, time.Now().Add(5*time.Second).Format(time.RFC3339))
		await(walled, expiring, HaveField("Object", HaveKeyWithValue("spec", HaveKey("shutdownTime"))))

		killHub()
		remove(walled, deleted)
		remove(walled, await(walled, expiring, haveCondition("Ready", "False", "Expired", "")))
		Expect(walled.Client.DeleteAllOf(ctx, &seedbed.Parcel{})).To(Succeed())
		Eventually(agent.Resync).WithArguments(ctx).Should(Succeed())
		restartHub()
		await(hub, deleted, haveCondition("Ready", "False", "CopyLost", ""))
		Eventually(gone(hub, expiring)).Should(BeTrue())
		Consistently(pods).WithArguments(walled).Should(BeEmpty())
		Eventually(works).ShouldNot(ContainElement(HaveField("Spec.Workload.Manifests", ContainElement(HaveField("Raw", ContainSubstring(`"expiring"`))))))
	})

	It("a Sandbox that starts and is deleted between two receipts does not run again", func() {
		await(hub, sandbox.apply("first", on(walled)), beReady())
		agent.Mute(true)
		DeferCleanup(agent.Mute, false)
		obj := sandbox.apply("brief", on(walled))
		remove(walled, await(walled, obj, beReady()))
		agent.Mute(false)
		await(hub, obj, haveCondition("Ready", "False", "CopyLost", ""))
		Expect(walled.Client.DeleteAllOf(ctx, &seedbed.Parcel{})).To(Succeed())
		Eventually(agent.Resync).WithArguments(ctx).Should(Succeed())
		Consistently(gone(walled, obj)).Should(BeTrue())
	})

	It("status claims no more than has happened, and health follows the heartbeat while OCM still sees no fault", func() {
		obj := await(hub, sandbox.apply("it", on(walled)), beReady())
		pauseAgent()
		patch(hub, obj, "%s", sandbox.change)
		await(hub, obj, haveCondition("Dispatched", "False", "UpdatePending", "work agent"), Not(beReady()))
		await(hub, seed(walled.Name), haveSeedReason("ResourcesReconciled", "SeedletSilent"), haveSeedReason("Reachable", "ManagedClusterAvailable"))
		await(hub, obj, HaveField("Object", HaveKeyWithValue("status", HaveKeyWithValue("conditions", ContainElement(HaveKeyWithValue("reason", "SeedletSilent"))))))
		agent.Pause(false)
		await(hub, obj, beReady())
	})

	It("a workload that is deleted before it arrives leaves nothing behind", func() {
		await(hub, sandbox.apply("first", on(walled)), beReady())
		pauseAgent()
		obj := await(hub, sandbox.apply("it", on(walled)), haveCondition("Dispatched", "False", "InTransit", "work agent"))
		Expect(hub.Client.Delete(ctx, obj)).To(Succeed())
		await(hub, obj, haveCondition("Withdrawn", "False", "InTransit", ""))
		agent.Pause(false)
		Eventually(gone(hub, obj)).Should(BeTrue())
		Consistently(gone(walled, obj)).Should(BeTrue())
	})

	It("a settled workload costs no write", func() {
		await(hub, erda.apply("it", on(walled)), beReady())
		versions := func() (all []string) {
			list, err := works()
			Expect(list, err).To(ContainElement(workNamed("seedbed-erda-")))
			for _, work := range list {
				if strings.Contains(string(work.Spec.Workload.Manifests[0].Raw), namespace) {
					all = append(all, work.ResourceVersion)
				}
			}
			return all
		}
		Eventually(func() []string {
			before := versions()
			<-time.After(3 * time.Second)
			return append(before, versions()...)
		}).Should(Satisfy(func(all []string) bool {
			return strings.Join(all[:len(all)/2], " ") == strings.Join(all[len(all)/2:], " ")
		}))
	})

	It("a ManagedCluster that is removed with all its works loses nothing", func() {
		obj, orphan := await(hub, sandbox.apply("it", on(walled)), beReady()), await(hub, sandbox.apply("orphan", on(walled)), beReady())
		running, err := pods(walled)
		Expect(running, err).To(HaveLen(2))

		remove(hub, decode(`{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: walled}}`))
		await(hub, seed(walled.Name), haveSeedReason("Reachable", "ManagedClusterMissing"))
		await(hub, obj, haveCondition("Ready", "Unknown", "SeedUnreachable", "ManagedClusterMissing"))
		Expect(hub.Client.DeleteAllOf(ctx, &workv1.ManifestWork{}, client.InNamespace(walled.Name))).To(Succeed())
		Eventually(works).Should(BeEmpty())
		killHub()
		patch(hub, orphan, `metadata: {finalizers: null}`)
		remove(hub, orphan)
		restartHub()

		register(walled.Name, `{seedbed.dev/enabled: "true", region: eu}`)
		await(hub, obj, beReady())
		await(hub, seed(walled.Name), HaveField("Status.Orphans", BeEquivalentTo(1)))
		Expect(pods(walled)).To(ConsistOf(bePod(running[0]), bePod(running[1])))
		remove(walled, orphan)
	})

	It("a workload that is too large for a ManifestWork is refused with the cause, until it is smaller", func() {
		key := &corev1.Secret{ObjectMeta: named("key"), Data: map[string][]byte{"K": make([]byte, 600<<10)}}
		Expect(hub.Client.Create(ctx, key)).To(Succeed())
		obj := await(hub, sandbox.apply("it", on(walled)), haveCondition("Dispatched", "False", "SpokeRefused", "exceeds the 512000 limit"))
		patch(hub, key, `stringData: {K: small}`)
		await(hub, obj, beReady())
	})

	It("a ManifestWork that the agent cannot apply is reported with the cause, until it can", func() {
		await(hub, sandbox.apply("first", on(walled)), beReady())
		role := await(walled, &rbacv1.ClusterRole{ObjectMeta: in("", "seedbed-work-agent")})
		patch(walled, role, `rules: [{apiGroups: [seedbed.dev], resources: [parcels], verbs: [get, update]}]`)
		Eventually(func() error {
			return agent.Spoke.Create(ctx, decode(`{apiVersion: seedbed.dev/v1alpha1, kind: Parcel, metadata: {name: a}}`), client.DryRunAll)
		}).
			Should(MatchError(ContainSubstring("forbidden")))
		obj := await(hub, sandbox.apply("it", on(walled)), haveCondition("Dispatched", "False", "SpokeRefused", "cannot create resource"))
		Eventually(agent.Resync).WithArguments(ctx).Should(Succeed())
		await(hub, obj, beReady())
	})
})
