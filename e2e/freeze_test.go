package e2e

import (
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

func keeping(contents ...string) option {
	return func(d *draft) { d.Spec.PersistentContents = contents }
}

func beFrozen() types.GomegaMatcher {
	return And(inPhase(agents.SandboxPaused), beCurrent(), haveCondition(agents.ConditionPaused, "True", agents.ReasonSetPause))
}

// counting is a script that keeps a counter in memory, and logs it twenty times a second.
const counting = `i=0; while :; do i=$((i+1)); echo $i; usleep 50000; done`

// count returns the last number that a container has logged, and checks that the counter never restarted.
func count(sandbox *agents.Sandbox, container string) int {
	GinkgoHelper()
	lines := strings.Fields(logs(sandbox, container))
	for i, line := range lines {
		Expect(line).To(Equal(strconv.Itoa(i + 1)))
	}
	return len(lines)
}

func enforce(level string) {
	GinkgoHelper()
	adoptNamespace(near)
	patch(near, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":%q}}}`, level)
}

// standStill freezes and thaws a Sandbox, and checks that each container's counter stops and then continues.
func standStill(sandbox *agents.Sandbox, duration time.Duration, containers ...string) {
	GinkgoHelper()
	total := func() (sum int) {
		for _, container := range containers {
			sum += count(sandbox, container)
		}
		return sum
	}
	setPaused(sandbox, true)
	await(sandbox, beFrozen())
	stoppedAt := -1
	Eventually(func() bool { // The log lags behind the process.
		before := stoppedAt
		stoppedAt = total()
		return stoppedAt == before
	}).WithPolling(300 * time.Millisecond).Should(BeTrue())
	Consistently(total, duration, time.Second).Should(Equal(stoppedAt))

	setPaused(sandbox, false)
	await(sandbox, beRunning(), haveItsPod(sandbox))
	for _, container := range containers {
		Eventually(count).WithArguments(sandbox, container).Should(BeNumerically(">", count(sandbox, container)))
	}
}

var _ = Describe("A pause with persistentContents", func() {
	DescribeTable("keeps the Pod", func(content string) {
		sandbox := run("box", keeping(content))
		setPaused(sandbox, true)
		await(sandbox, beFrozen(), haveCondition("Ready", "False", "Paused"), haveItsPod(sandbox))
		setPaused(sandbox, false)
		await(sandbox, beRunning(), haveCondition("SandboxResumed", "True", "ResumePod"), lackCondition("SandboxPaused"), haveItsPod(sandbox))
	}, Entry(nil, "ip"), Entry(nil, "filesystem"))

	It("does not delete a Pod that was created without the field", func() {
		sandbox := run("box")
		patch(hub, sandbox, `{"spec":{"persistentContents":["memory"],"paused":true}}`)
		await(sandbox, beRunning(), haveItsPod(sandbox), haveCondition("SandboxPaused", "False", "SetPause", "cannot be frozen"))
	})

	DescribeTable("adds the warden's resources to the Pod's own", Label("recent"), func(own, container, total string, class corev1.PodQOSClass) {
		sandbox := run("box", on(near), keeping("memory"), withResources(container), func(d *draft) { d.pod.Spec.Resources = decode[corev1.ResourceRequirements](own) })
		Expect(awaitOn(near, podOf(sandbox))).To(And(HaveField("Spec.Resources", BeComparableTo(decode[corev1.ResourceRequirements](total))), HaveField("Status.QOSClass", class)))
	},
		Entry("in a Guaranteed Pod", `limits: {cpu: 200m, memory: 64Mi}`, `{}`, `{requests: {cpu: 300m, memory: 128Mi}, limits: {cpu: 300m, memory: 128Mi}}`, corev1.PodQOSGuaranteed),
		Entry("if the containers use up the Pod's requests", `requests: {cpu: 20m}`, `requests: {cpu: 20m}`, `requests: {cpu: 30m}`, corev1.PodQOSBurstable),
	)

	Context("on real processes", Label("kind"), func() {
		It("keeps memory, address and files under Pod security baseline, for two users and through probes", func() {
			enforce("baseline")
			sandbox := run("box", on(near), keeping("memory"), func(d *draft) {
				d.pod.Spec.Containers = *decode[[]corev1.Container](`
- name: main
  image: ` + image + `
  command: [sh, -c, 'httpd -p 8080 -h /etc; ` + counting + `']
  startupProbe: {httpGet: {port: 8080, path: /hosts}, periodSeconds: 1, failureThreshold: 120}
  livenessProbe: {httpGet: {port: 8080, path: /hosts}, periodSeconds: 1, timeoutSeconds: 2, failureThreshold: 2}
- name: other
  image: ` + image + `
  command: [sh, -c, '` + counting + `']
  securityContext: {runAsUser: 1234}
  livenessProbe: {exec: {command: [usleep, "500000"]}, periodSeconds: 1, timeoutSeconds: 2, failureThreshold: 2}
`)
			})
			Expect(shell(sandbox, "echo kept >/mark")).Error().NotTo(HaveOccurred())
			standStill(sandbox, 10*time.Second, "main", "other")
			Expect(shell(sandbox, "cat /mark")).To(Equal("kept"))
			Expect(shell(sandbox, "hostname -i")).To(Equal(sandbox.Status.SandboxIP))
			Expect(awaitOn(near, podOf(sandbox)).Status.ContainerStatuses).To(HaveEach(HaveField("RestartCount", BeZero())))

			By("letting a probe that really fails kill its container")
			Expect(shell(sandbox, "killall httpd")).Error().NotTo(HaveOccurred())
			awaitOn(near, podOf(sandbox), HaveField("Status.ContainerStatuses", ContainElement(And(HaveField("Name", "main"), HaveField("RestartCount", Not(BeZero()))))))
		})

		It("waits for a container that is slow to start, and keeps a Pod of which only some containers run", func() {
			sandbox := apply("box", on(near), keeping("memory"), func(d *draft) {
				main := &d.pod.Spec.Containers[0]
				main.Command, main.StartupProbe = []string{"sh", "-c", counting}, decode[corev1.Probe](`{exec: {command: [ls, /up]}, periodSeconds: 1, failureThreshold: 300}`)
				d.pod.Spec.Containers = append(d.pod.Spec.Containers, newDraft("", withAbsentImage).pod.Spec.Containers[0])
				d.pod.Spec.Containers[1].Name = "absent"
			})
			sandbox = await(sandbox, haveCondition("Ready", "False", "StartContainerFailed", "absent"))
			awaitOn(near, podOf(sandbox), HaveField("Status.ContainerStatuses", ContainElement(HaveField("State.Running", Not(BeNil())))))
			setPaused(sandbox, true)
			await(sandbox, haveCondition("SandboxPaused", "False", "SetPause", "startup probe"))
			Expect(shell(sandbox, "touch /up")).Error().NotTo(HaveOccurred())
			await(sandbox, beFrozen())
			setPaused(sandbox, false)
			await(sandbox, inPhase("Pending"), haveCondition("SandboxResumed", "True", "ResumePod"))
			Expect(shell(sandbox, "ls /up")).To(Equal("/up"))
		})

		It("works under Pod security restricted, again and again", disruptive, func() {
			enforce("restricted")
			sandbox := run("box", on(near), keeping("memory"), running(counting), func(d *draft) {
				d.pod.Spec.Containers[0].SecurityContext = decode[corev1.SecurityContext](
					`{runAsUser: 1234, runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`)
			})
			standStill(sandbox, 2*time.Second, "main")

			for range 3 {
				setPaused(sandbox, true)
				await(sandbox, beFrozen())
				setPaused(sandbox, false)
				await(sandbox, beRunning())
			}
			Eventually(count).WithArguments(sandbox, "main").Should(BeNumerically(">", count(sandbox, "main")))
		})

		It("lets a frozen Pod be deleted without waiting for its whole grace period", func() {
			sandbox := run("box", on(near), keeping("memory"), running(`trap exit TERM; `+counting), func(d *draft) { d.pod.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
			Eventually(count).WithArguments(sandbox, "main").ShouldNot(BeZero())
			setPaused(sandbox, true)
			remove(hub, await(sandbox, beFrozen()))
			expectNothingLeft(near)
		})

		It("has a warden that refuses a Pod whose containers share no processes", func() {
			sandbox := run("box", on(near), keeping("memory"))
			warded := awaitOn(near, podOf(sandbox))
			alone := &corev1.Pod{ObjectMeta: named("alone"), Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever, Containers: warded.Spec.InitContainers[:1], Volumes: warded.Spec.Volumes,
			}}
			alone.Spec.Containers[0].RestartPolicy = nil
			awaitOn(near, create(near, alone), HaveField("Status.ContainerStatuses", ConsistOf(
				HaveField("State.Terminated", And(Not(BeNil()), HaveField("Message", ContainSubstring("refusing to run")))))))
		})
	})
})
