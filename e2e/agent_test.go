package e2e

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// inBox runs "seedbed exec" as the hub's admin, and returns the output and the exit code.
func inBox(sandbox *agents.Sandbox, args ...string) (string, int) {
	cmd := admin().command(binary, append([]string{"exec", "-n", sandbox.Namespace, sandbox.Name}, args...)...)
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

func withPostStart(hook corev1.LifecycleHandler) option {
	return func(d *draft) { d.pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PostStart: &hook} }
}

var _ = Describe("The agent", func() {
	BeforeEach(awaitGateway)

	It("gives way to a runtime of the same name that the spoke's admin has configured", Label("local"), disruptive, func() {
		configureRuntime(far, seedbed.SystemNamespace, agents.RuntimeAgent, `{"mainContainer": {"env": [{"name": "OWN", "value": "yes"}]}}`)
		awaitOn(hub, seedOf(far), HaveField("Status.Capabilities.Agent", false))
		stock(2, withAgent, on(far))
		Expect(awaitOn(far, podOf(members()[0])).Spec.InitContainers).NotTo(ContainElement(HaveField("Name", "seedbed-agent")))
		got(createClaim("mine", `envVars: {A: b}`, ""), beServed(), haveCondition("SpecApplied", "False", "NotSupported", "not Seedbed's own agent"))
		Expect(newEdgeClient().Call(ctx, "POST /v2/sandboxes", fromPool)).To(answerWith(http.StatusBadRequest, "agent"))
	})

	It("is what the new flags of exec need", func() {
		output, _ := inBox(run("box"), "--timeout", "5s", "--", "true")
		Expect(output).To(beOneError("--timeout", "agent-runtime"))
	})

	It("applies a claim's envVars with no restart, under the level restricted, and after a freeze", Label("kind"), func() {
		enforce("restricted")
		stock(1, withAgent, on(near), keeping(agents.PersistMemory), func(d *draft) {
			d.pod.Spec.SecurityContext = decode[corev1.PodSecurityContext](`{runAsNonRoot: true, runAsUser: 1234, seccompProfile: {type: RuntimeDefault}}`)
			d.pod.Spec.Containers[0].SecurityContext = decode[corev1.SecurityContext](`{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}`)
		})
		member := members()[0]
		sandbox := got(createClaim("mine", `envVars: {TOKEN: hush-hush}`, ""), beServed(), Not(haveCondition("SpecApplied", "False", "NotSupported")))[0]
		Expect(sandbox).To(haveItsPod(member))
		Expect(admin().run("exec", "-n", namespace, sandbox.Name, "--", "sh", "-c", "echo $TOKEN $(id -u)")).To(Equal("hush-hush 1234\n"))
		Expect(awaitOn(near, podOf(sandbox)).String()).NotTo(ContainSubstring("hush-hush"))

		pid := strings.TrimSpace(harness.Success(admin().run("exec", "-n", namespace, sandbox.Name, "--detach", "--", "sleep", "1000")))
		setPaused(sandbox, true)
		await(sandbox, beFrozen())
		setPaused(sandbox, false)
		await(sandbox, beRunning())
		Expect(admin().run("exec", "-n", namespace, sandbox.Name, "--", "cat", "/proc/"+pid+"/environ")).To(ContainSubstring("TOKEN=hush-hush"))
	})

	It("gives exec a timeout, variables, a directory and the background, under the level baseline", Label("kind"), func() {
		enforce("baseline")
		sandbox := run("box", withAgent, on(near))
		Expect(admin().run("exec", "-n", namespace, "box", "--env", "A=b c", "--env", "D=e=f,g", "--cwd", "/etc", "--", "sh", "-c", "echo $A $D $PWD")).To(Equal("b c e=f,g /etc\n"))
		for code, args := range map[int][]string{
			7:   {"--timeout", "1m", "--", "sh", "-c", "exit 7"},
			124: {"--timeout", "1s", "--", "sh", "-c", "sleep 1001 & (setsid sleep 1001 &); setsid sh -c 'sleep 1001; true'"},
			125: {"--cwd", "/absent", "--", "true"},
			127: {"--detach", "--", "absent"},
		} {
			output, exit := inBox(sandbox, args...)
			Expect(exit).To(Equal(code), output)
		}
		Expect(admin().run("exec", "-n", namespace, "box", "--timeout", "1m", "--", "sh", "-c", "sleep 1003 >/dev/null 2>&1 & seq 100000")).To(HaveSuffix("\n100000\n"))
		Expect(shell(sandbox, "ps")).To(ContainSubstring("sleep 1003"), "a command may leave a server behind")
		Eventually(shell).WithArguments(sandbox, "ps").ShouldNot(ContainSubstring("sleep 1001"), "a timeout kills the command's children too")

		Expect(admin().run("exec", "-n", namespace, "box", "--detach", "--timeout", "2s", "--", "sh", "-c", "touch /tmp/ran; sleep 1002")).To(MatchRegexp(`^\d+\n$`))
		Eventually(shell).WithArguments(sandbox, "ls /tmp; ps").Should(And(ContainSubstring("ran"), Not(ContainSubstring("sleep 1002"))))

		const unread = `(/.seedbed-agent/agent exec --timeout=1s -- sh -c 'yes >&2'; echo $? >/tmp/code) 2>&1 | sleep 1004`
		harness.Success(admin().run("exec", "-n", namespace, "box", "--detach", "--", "sh", "-c", unread))
		Eventually(shell).WithArguments(sandbox, "cat /tmp/code").Should(Equal("124"), "a timeout holds even if nobody reads the output")
	})

	It("keeps a container's own postStart hook", Label("kind"), func() {
		command := apply("command", withAgent, withPostStart(corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"touch", "/tmp/hooked"}}}))
		other := apply("other", withAgent, withPostStart(corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 1}}))
		Expect(admin().run("exec", "-n", namespace, await(command, beRunning()).Name, "--cwd", "/tmp", "--", "ls")).To(Equal("hooked\n"))
		Expect(admin().run("exec", "-n", namespace, await(other, beRunning()).Name, "--cwd", "/tmp", "--", "pwd")).To(Equal("/tmp\n"))
	})
})
