package e2e

import (
	"encoding/json"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// manifest writes an object of OpenKruise's API group to a file, and returns its path.
func manifest(obj client.Object, kind string) string {
	GinkgoHelper()
	obj.GetObjectKind().SetGroupVersionKind(agents.GroupVersion.WithKind(kind))
	data, err := json.Marshal(obj)
	Expect(err).NotTo(HaveOccurred())
	return harness.WriteFile("manifest.json", string(data))
}

var _ = Describe("The command line, given typical mistakes and input,", func() {
	It("changes nothing on a spoke that is mistaken for the hub", func() {
		adoptNamespace(near)
		file := manifest(newSandbox("box"), agents.SandboxKind)
		for _, args := range [][]string{{"apply", "-f", file}, {"delete", "-f", file}, {"run", "box", "--image", image, "--timeout", "1s"}, {"pause", "box"}} {
			Expect(harness.Failure(user(near.Kubeconfig).run(append(args, "-n", namespace)...))).To(beOneError("not a Seedbed hub, but a spoke"))
		}
		Expect(names(near, &agents.SandboxList{})).To(BeEmpty())
	})

	It("applies an exported Sandbox again: as it runs, under a new name, and after its deletion", func() {
		tenant, exported := newUser("seedbed-tenant"), run("box")
		renamed := exported.DeepCopy()
		renamed.Name = "twin"
		applyExport := func(sandbox *agents.Sandbox) *agents.Sandbox {
			harness.Success(tenant.run("apply", "-f", manifest(sandbox, agents.SandboxKind), "--wait", "1m"))
			return await(newSandbox(sandbox.Name), beRunning())
		}
		Expect(applyExport(exported).Status.PodInfo.PodUID).To(Equal(exported.Status.PodInfo.PodUID))
		applyExport(renamed)
		remove(hub, newSandbox("box"))
		applyExport(exported)
	})

	It("waits for a pool's members to be ready", func() {
		Expect(harness.Failure(cli("apply", "-f", manifest(newPool(1, selecting("no=such")), agents.SandboxSetKind), "--wait", "1s"))).To(ContainSubstring("still at 0 of 1 ready members"))
		remove(hub, newPool(1))
		harness.Success(cli("apply", "-f", manifest(newPool(1), agents.SandboxSetKind), "--wait", "1m"))
		Expect(fetch(hub, newPool(1))()).To(HaveField("Status.AvailableReplicas", BeEquivalentTo(1)))
		remove(hub, newPool(1))
	})

	It("warns that a pause does not stop a namespace's lifetime", func() {
		patch(hub, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata":{"annotations":{%q:"8h"}}}`, seedbed.DefaultLifetimeAnnotation)
		Eventually(func() *metav1.Time { // The hub's cache may not have the annotation yet.
			deleteSandboxes()
			return run("box", withPVC).Spec.ShutdownTime
		}).ShouldNot(BeNil())
		Expect(cli("pause", "-n", namespace, "box")).To(MatchRegexp(`Warning: .*shutdownTime.*\(in 7h5\dm\).*deleted with its PVCs`))
	})

	It("gives one error for a duration in days", func() {
		err := post(hub, "seedbed.dev/v1alpha1", "placementpolicies", "PlacementPolicy", "", `{"failover":{"mode":"Replace","after":"1d"}}`)
		Expect(err).To(HaveField("ErrStatus.Details.Causes", ConsistOf(HaveField("Message", ContainSubstring("such as 90s, 10m or 24h")))))
	})

	It("does not say that a command may run where none can", Label("local"), func() {
		run("box")
		awaitGateway()
		Expect(harness.Failure(admin().run("exec", "-n", namespace, "box", "--", "true"))).To(And(ContainSubstring("no container to connect to"), Not(ContainSubstring("may still run"))))
	})

	It("exits with 125 for a failure that is not the command's, and names a deadline", func() {
		missing := admin().start(nil, "exec", "-n", namespace, "absent", "--", "true")
		Eventually(missing).Should(gexec.Exit(125))
		Expect(string(missing.Err.Contents())).To(beOneError("the command was not started", "no workload absent"))

		expiring := admin().start(nil, "run", "-n", namespace, "box", "--image", image, "--rm", "--ttl", "6s", "--", "sh", "-c", "trap exit TERM; sleep inf & wait")
		Eventually(expiring).Should(gexec.Exit(125))
		Expect(expiring.Err).To(gbytes.Say("error: the command was stopped, because .* reached its shutdownTime"))
	})
})

var _ = Describe("While no hub runs", Label("local"), func() {
	It("status shows nothing as healthy, and run --rm keeps its command running and then exits with its exit code", disruptive, func() {
		awaitGateway()
		tenant := newUser("seedbed-tenant")
		job := tenant.start(nil, "run", "job", "--image", image, "--rm", "--", "work")
		hasty := tenant.start(nil, "run", "hasty", "--image", image, "--rm", "--timeout", "10s", "--", "work")
		for _, session := range []*gexec.Session{job, hasty} {
			Eventually(session).Should(gbytes.Say("is simulated"))
		}

		kill(hub)
		for _, reader := range []user{admin(), tenant} {
			Eventually(reader.run).WithArguments("status").WithPolling(time.Second).Should(And(
				ContainSubstring("No hub is running"), MatchRegexp(`job +Sandbox +Unknown +Unknown`), Not(MatchRegexp(`Healthy|True`))))
		}
		Eventually(hasty).Should(gexec.Exit(125))
		Expect(hasty.Err).To(gbytes.Say(`error: .*may still run.*not deleted\n$`))

		restart(hub)
		sandbox := await(newSandbox("job"), beRunning())
		patch(spokeOf(sandbox), podOf(sandbox), `{"metadata":{"annotations":{"devfleet.seedbed.dev/exit-code":"3"}}}`)
		Eventually(job).Should(gexec.Exit(3))
		Expect(strings.Count(string(job.Out.Contents()), "is simulated")).To(Equal(1))
		Eventually(names).WithArguments(hub, &agents.SandboxList{}).Should(ConsistOf("hasty"))
	})
})
