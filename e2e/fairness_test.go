package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var _ = Describe("A tenant's use of resources", func() {
	It("includes a Pod that is still stopping after its Sandbox has finished", func() {
		impose(`maxWorkloads: 1`)
		first := run("first", on(near))
		second := await(apply("second"), beOverQuota())
		patch(near, podOf(first), `{"metadata":{"finalizers":["seedbed.test/hold"]}}`)
		// With a long grace period, a real container keeps running too.
		Expect(near.Client.Delete(ctx, podOf(first), client.GracePeriodSeconds(600))).To(Succeed())
		await(first, inPhase(agents.SandboxFailed))
		Consistently(fetch(hub, second)).Should(beOverQuota())

		Expect(near.Client.Delete(ctx, podOf(first), client.GracePeriodSeconds(0))).To(Succeed())
		patch(near, podOf(first), `{"metadata":{"finalizers":null}}`)
		await(second, beRunning())
		await(first, lackCondition("PodStopping"))
	})

	It("cannot evade a quota by omitting the request for a capped resource", func() {
		impose(`hard: {cpu: 0}`)
		await(apply("box"), beOverQuota("resources.requests.cpu"))
		awaitOn(hub, deploy("app", component("web")), beOverQuota("resources.requests.cpu"))
	})

	It("includes PVCs for as long as they exist", func() {
		quota := impose(`hard: {requests.storage: 2Mi}`)
		renamed := func(d *draft) { d.claims[0].Name, d.pod.Spec.Containers[0].VolumeMounts[0].Name = "other", "other" }
		first := run("first", withPVC)
		setPaused(first, true)
		await(first, bePaused())
		patch(hub, first, `{"spec":{"volumeClaimTemplates":[%s]}}`, newSandbox("first", withPVC, renamed).Spec.VolumeClaimTemplates[0].Raw)
		patch(hub, first, `{"spec":{"template":%s}}`, newSandbox("first", withPVC, renamed).Spec.Template.Raw)
		awaitOn(hub, quota, HaveField("Status.Used", HaveKeyWithValue(corev1.ResourceRequestsStorage, BeComparableTo(resource.MustParse("2Mi")))))

		second := await(apply("second", withPVC), beOverQuota("2Mi requests.storage"))
		run("plain")
		remove(hub, first)
		await(second, beRunning())
	})

	It("ends on the spoke even if its namespace is finalized by force", disruptive, func() {
		sandbox, gone := run("box", on(near)), ownNamespace()
		// A paused Seed keeps the copy until the hub's namespace is gone.
		unpause := `{"metadata":{"annotations":{"` + seedbed.SkipReconcilingAnnotation + `":null}}}`
		patchForSpec(hub, seedOf(near), `{"metadata":{"annotations":{"`+seedbed.SkipReconcilingAnnotation+`":""}}}`, unpause)
		awaitOn(hub, seedOf(near), seedInPhase(seedbed.SeedPhasePaused))
		Expect(hub.Client.Delete(ctx, sandbox)).To(Succeed())
		await(sandbox, haveCondition("Withdrawn", "False", "SeedPaused"))
		Expect(hub.Client.Delete(ctx, gone)).To(Succeed())
		Eventually(func() error {
			if err := hub.Client.Get(ctx, client.ObjectKeyFromObject(gone), gone); err != nil {
				return err
			}
			gone.Spec.Finalizers = nil
			return fmt.Errorf("not yet gone: %w", hub.Client.SubResource("finalize").Update(ctx, gone))
		}).Should(MatchError(ContainSubstring("not found")))
		// An API server accepts no write to an object whose namespace does not exist. So the Sandbox disappears only once the
		// namespace is back.
		DeferCleanup(func() {
			Expect(hub.Client.Create(ctx, ownNamespace())).To(Succeed())
		})

		patch(hub, seedOf(near), "%s", unpause)
		awaitGone(near, sandbox)
		Expect(fetch(hub, sandbox)()).To(HaveField("Finalizers", ContainElement(seedbed.BindingFinalizer)))
	})
})
