package e2e

import (
	"errors"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var _ = Describe("The command line", func() {
	It("runs, pauses, resumes and describes a Sandbox, while status watches", func() {
		tenant := newUser("seedbed-tenant")
		watch := tenant.start(nil, "status", "-w")
		Eventually(watch).Should(gbytes.Say("No workloads"))
		Expect(tenant.run("run", "box", "--image", image, "--ttl", "1h", "--keep-memory")).To(ContainSubstring("/box is Running on Seed spoke-"))
		sandbox := awaitOn(hub, newSandbox("box"), HaveField("Spec.ShutdownTime.Time", BeTemporally("~", time.Now().Add(time.Hour), 5*time.Minute)))
		Eventually(watch).Should(gbytes.Say(`/box  Running on spoke-\d, Ready=True`))

		Expect(tenant.run("pause", "box")).To(ContainSubstring("is paused.\nWarning: "))
		Expect(fetch(hub, sandbox)()).To(beFrozen())
		patch(hub, sandbox, `{"spec":{"pauseTime":"2020-01-01T00:00:00Z"}}`)
		Expect(tenant.run("resume", "sbx/box")).To(HaveSuffix("is running.\n"))
		Expect(fetch(hub, sandbox)()).To(And(beRunning(), HaveField("Spec.PauseTime", BeNil())))

		spoke := spokeOf(sandbox)
		create(spoke, &corev1.Event{
			ObjectMeta: named("news"), Type: "Warning", Reason: "Noted", Message: "on the \x1b[2Jspoke", LastTimestamp: metav1.Now(),
			InvolvedObject: corev1.ObjectReference{Namespace: namespace, Name: "box", UID: awaitOn(spoke, podOf(sandbox)).UID},
		})
		Expect(tenant.run("describe", "box")).To(MatchRegexp(`(?s)Seed: +%s.*Ready +True.*main +busybox:1.37 +0 +Running.*Noted +box +1 +on the  \[2Jspoke`, spoke.Name))
		remove(hub, sandbox)
		Eventually(watch).Should(gbytes.Say("/box  Deleted"))
	})

	It("says what run waits for, and does not wait for a cause that a person must fix", func() {
		Expect(harness.Failure(cli("run", "box", "-n", namespace, "--image", image, "--seed-selector", "no=such", "--timeout", "5s", "--rm"))).
			To(MatchRegexp(`error: gave up waiting for Sandbox \S+ to start: 0/\d Seeds are available`))
		Expect(names(hub, &agents.SandboxList{})).To(BeEmpty())
		Expect(harness.Failure(cli("run", "box", "-n", namespace, "--image", image, "--seed-selector", "((("))).To(ContainSubstring("cannot start"))
	})

	It("prints status as JSON and YAML", func() {
		run("box")
		for _, format := range []string{"json", "yaml"} {
			list := decode[unstructured.UnstructuredList](harness.Success(cli("status", "-n", namespace, "-o", format)))
			for _, kind := range []string{"Fleet", "Seed", "Sandbox"} {
				Expect(list.Items).To(ContainElement(HaveField("Object", And(HaveKeyWithValue("kind", kind), HaveKey("status")))))
			}
		}
	})

	It("completes names, also as a plugin of kubectl", func() {
		apply("box")
		Expect(admin().run("__complete", "exec", "-n", namespace, "b")).To(HavePrefix("box\n:"))
		Expect(admin().run("__complete", "drain", "spoke-1")).To(HavePrefix("spoke-1\n:"))
		plugins := GinkgoT().TempDir()
		Expect(errors.Join(os.Symlink(binary, plugins+"/kubectl-seedbed"), os.Symlink(binary, plugins+"/kubectl_complete-seedbed"))).To(Succeed())
		Expect(harness.Run(ctx, plugins+"/kubectl-seedbed", "logs", "--help")).To(ContainSubstring("kubectl seedbed logs [-f]"))
		Expect(admin().command(plugins+"/kubectl_complete-seedbed", "logs", "-n", namespace, "").Output()).To(HavePrefix("box\n:"))
	})

	It("finds no problem on a healthy hub and spoke, and names a missing part", disruptive, func() {
		awaitGateway()
		Expect(cli("doctor")).To(ContainSubstring("Seed(s) are Healthy"))
		Expect(user(near.Kubeconfig).run("doctor")).To(ContainSubstring("The seedlet is alive, as Seed " + near.Name))
		Expect(newUser("seedbed-tenant").run("doctor")).To(ContainSubstring("You may not read the Seeds"))

		role := awaitOn(hub, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "seedbed-viewer"}})
		remove(hub, role)
		role.ResourceVersion = ""
		DeferCleanup(func() { Expect(hub.Client.Create(ctx, role)).To(Succeed()) })
		Expect(harness.Failure(cli("doctor"))).To(MatchRegexp(`FAILED +The hub lacks ClusterRole seedbed-viewer.\n +Run "seedbed install"`))
	})
})
