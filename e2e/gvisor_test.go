package e2e

import (
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// gVisorHandler is the name under which the nodes' container runtime knows runsc, or empty if they lack it.
var gVisorHandler = os.Getenv("SEEDBED_KIND_GVISOR")

// withGVisor creates a RuntimeClass for the spec on near.
func withGVisor(handler string) option {
	GinkgoHelper()
	create(near, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Handler: handler})
	return func(d *draft) { d.pod.Spec.RuntimeClassName = new(namespace) }
}

var _ = Describe("A Sandbox under gVisor", func() {
	It("is not placed with the failover mode Fenced, and says why", func() {
		await(apply("box", on(near), withGVisor("runsc"), failing("fenced", `mode: Fenced`)), beUnplaced("Fenced under gVisor"))
	})

	It("is refused for a Fenced Sandbox during a pause too", func() {
		gVisor, sandbox := withGVisor("runsc"), run("box", on(near), failing("fenced", `mode: Fenced`))
		harness.Success(cli("pause", "box", "-n", namespace))
		awaitOn(hub, seedOf(near), HaveField("Status.Nodes.GVisorClasses", ContainElement(namespace)))
		change(sandbox, gVisor)
		await(sandbox, inPhase("Paused"), haveCondition("Admitted", "False", "SeedUnable", "Fenced under gVisor"))
	})

	It("changes its image in place, and keeps its PVC through a pause that deletes its Pod", Label("kind", "gvisor"), func() {
		awaitGateway()
		gVisor := withGVisor(gVisorHandler)
		sandbox := run("box", on(near), gVisor, withPVC)
		harness.Success(shell(sandbox, "echo kept >/data/mark"))
		change(sandbox, gVisor, withPVC, withImageAlias)
		await(sandbox, beRunning(), haveCondition("InplaceUpdate", "True", "Succeeded"), haveItsPod(sandbox))

		harness.Success(cli("pause", "box", "-n", namespace))
		harness.Success(cli("resume", "box", "-n", namespace))
		await(sandbox, beRunning(), Not(haveItsPod(sandbox)))
		Expect(shell(sandbox, "cat /data/mark")).To(Equal("kept"))
	})

	It("runs, takes commands, and is frozen with its memory and through its probes", Label("kind", "gvisor"), func() {
		awaitGateway()
		sandbox := run("box", on(near), withGVisor(gVisorHandler), keeping("memory"), withPVC, func(d *draft) {
			main := &d.pod.Spec.Containers[0]
			main.Command = []string{"sh", "-c", counting}
			main.LivenessProbe = decode[corev1.Probe](`{exec: {command: ["true"]}, periodSeconds: 2, timeoutSeconds: 10, failureThreshold: 2}`)
		})
		Expect(admin().run("exec", "box", "-n", namespace, "--", "sh", "-c", "echo kept | tee /mark >/data/mark; dmesg")).To(ContainSubstring("gVisor"))
		Expect(cli("logs", "box", "-n", namespace)).To(HavePrefix("1\n2\n"))

		standStill(sandbox, 5*time.Second, "main")
		Expect(shell(sandbox, "cat /mark /data/mark")).To(Equal("kept\nkept"))
	})

	It("cannot be resized in place, and gets its new size once it may be upgraded", Label("kind", "gvisor"), func() {
		gVisor := withGVisor(gVisorHandler)
		sandbox := run("box", on(near), gVisor, withResources(`limits: {memory: 200Mi}`))
		change(sandbox, gVisor, withResources(`limits: {memory: 300Mi}`))
		await(sandbox, haveCondition("InplaceUpdate", "False", "Failed"), haveItsPod(sandbox))
		patch(hub, sandbox, `{"spec":{"upgradePolicy":{"type":"Recreate"}}}`)
		await(sandbox, beUpgraded(), Not(haveItsPod(sandbox)))
	})
})
