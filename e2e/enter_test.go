package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var _ = Describe("A tenant with only its role", Label("kind"), func() {
	var tenant user
	BeforeEach(func() { tenant = newUser("seedbed-tenant") })
	start := func(command ...string) {
		GinkgoHelper()
		harness.Success(tenant.run(append([]string{"run", "box", "--image", image, "--"}, command...)...))
	}
	onTerminal := func(args ...string) (*os.File, *gbytes.Buffer, *exec.Cmd) {
		GinkgoHelper()
		cmd := tenant.command(binary, args...)
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 97})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(terminal.Close)
		return terminal, gbytes.BufferReader(terminal), cmd
	}

	It("runs commands, with their input, exit code and terminal", func() {
		start()
		session := tenant.start(strings.NewReader("in\x00\x1b"), "exec", "-i", "box", "--", "sh", "-c", "cat; echo aside >&2; exit 7")
		Eventually(session).Should(gexec.Exit(7))
		Expect(session.Out.Contents()).To(BeEquivalentTo("in\x00\x1b"))
		Expect(session.Err).To(gbytes.Say("aside"))

		terminal, screen, cmd := onTerminal("exec", "-it", "box", "--", "sh", "-c", `until read -t 1; do stty size; done; exit 3`)
		Eventually(screen).Should(gbytes.Say("31 97"))
		Expect(pty.Setsize(terminal, &pty.Winsize{Rows: 40, Cols: 120})).To(Succeed())
		Eventually(screen).Should(gbytes.Say("40 120"))
		Expect(terminal.WriteString("\r")).To(Equal(1))
		Expect(cmd.Wait()).To(MatchError("exit status 3"))

		By("keeping output from controlling the terminal when no TTY was requested")
		_, screen, cmd = onTerminal("exec", "box", "--", "printf", `\033[2J`)
		Eventually(screen).Should(gbytes.Say(`^␛\[2J`))
		Expect(cmd.Wait()).To(Succeed())
	})

	It("copies 50 MB in and out, and folders", func() {
		start()
		dir, data := GinkgoT().TempDir(), make([]byte, 50<<20)
		_, _ = rand.Read(data)
		Expect(errors.Join(os.MkdirAll(dir+"/tree/a b", 0o700), os.WriteFile(dir+"/tree/a b/big", data, 0o600))).To(Succeed())
		Expect(tenant.run("cp", dir+"/tree", "box:/tmp")).To(BeEmpty())
		Expect(tenant.run("exec", "box", "--", "sha256sum", "/tmp/tree/a b/big")).To(HavePrefix(fmt.Sprintf("%x", sha256.Sum256(data))))
		Expect(tenant.run("cp", "box:/tmp/tree/a b/big", dir+"/back")).To(BeEmpty())
		back, err := os.ReadFile(dir + "/back")
		Expect(sha256.Sum256(back), err).To(Equal(sha256.Sum256(data)))

		harness.Success(tenant.run("exec", "box", "--", "sh", "-c", "cd /tmp/tree; rm -r a*; echo x > plain; ln -s /etc link"))
		Expect(tenant.run("cp", "box:/tmp/tree/", dir+"/copy")).To(ContainSubstring("skipping"))
		Expect(os.ReadDir(dir + "/copy")).To(ConsistOf(HaveField("Name()", "plain")))
		Expect(harness.Failure(tenant.run("cp", "box:/absent", dir+"/absent"))).To(ContainSubstring("No such file"))
		Expect(harness.Failure(tenant.run("cp", dir+"/back", "box:/absent/file"))).To(ContainSubstring("No such file"))
		Expect(harness.Failure(tenant.run("cp", dir+"/back", "box:/absent/"))).To(ContainSubstring("no folder /absent/"))
		Expect(harness.Failure(tenant.run("cp", "box:/tmp/tree/plain", dir+"/absent/"))).To(ContainSubstring("no such file"))
		Expect(harness.Failure(tenant.run("cp", "box:/tmp/tree/link", dir))).To(ContainSubstring("is a symbolic link"))
	})

	It("follows a log, forwards a port, and calls it through the hub", func() {
		start("sh", "-c", `mkdir -p /tmp/cgi-bin; cd /tmp; printf '#!/bin/sh\necho; env' > cgi-bin/env; chmod +x cgi-bin/env
			httpd -p 127.0.0.1:8080; echo first; trap exit TERM; sleep inf & wait`)
		log := tenant.start(nil, "logs", "-f", "box")
		Eventually(log).Should(gbytes.Say("first\n"))
		harness.Success(tenant.run("exec", "box", "--", "sh", "-c", "echo second > /proc/1/fd/1"))
		Eventually(log).Should(gbytes.Say("second\n"))
		Expect(tenant.run("logs", "--tail=1", "box")).To(Equal("second\n"))

		local := freeAddress()
		Eventually(tenant.start(nil, "port-forward", "box", strings.TrimPrefix(local, "127.0.0.1:")+":8080")).Should(gbytes.Say("Forwarding from"))
		Expect(get("http://" + local + "/cgi-bin/env")).To(HaveHTTPBody(ContainSubstring("REQUEST_METHOD=GET")))

		Expect(tenant.raw("sandboxes/box/proxy/8080/cgi-bin/env?a=b")).To(And(
			HaveHTTPHeaderWithValue("Content-Security-Policy", HavePrefix("sandbox")),
			HaveHTTPBody(And(ContainSubstring("QUERY_STRING=a=b"), ContainSubstring("kept"), Not(MatchRegexp(`(?i)the-callers|bearer|authorization|x_remote|tenant`)))),
		))
		Expect(tenant.raw("sandboxes/box/proxy/81/")).To(HaveHTTPBody(ContainSubstring("no HTTP answer on localhost:81")))
	})

	It("removes its Sandbox when its terminal closes, or its command cannot start", func() {
		session := tenant.start(nil, "run", "hungup", "--image", image, "--rm", "--", "sh", "-c", "echo up; trap exit TERM; sleep inf & wait")
		Eventually(session).Should(gbytes.Say("up\n"))
		Eventually(session.Signal(syscall.SIGHUP)).Should(gexec.Exit())
		Expect(harness.Failure(tenant.run("run", "typo", "--image", image, "--rm", "--", "nosuch"))).To(ContainSubstring("could not be started"))
		left := &agents.SandboxList{}
		Eventually(func() (any, error) { return left, hub.Client.List(ctx, left, client.InNamespace(namespace)) }).Should(HaveField("Items", BeEmpty()))
	})

	It("runs one command in a Sandbox that is then deleted", func() {
		session := tenant.start(strings.NewReader("piped\n"), "run", "once", "--image", image, "--rm", "-i", "--", "sh", "-c", `echo early '$$'; cat; exit 4`)
		Eventually(session).Should(gexec.Exit(4))
		Expect(session.Out.Contents()).To(BeEquivalentTo("early $$\npiped\n"))
		Expect(tenant.run("run", "quick", "--image", image, "--rm", "--", "echo", "done")).To(HaveSuffix("\ndone\n"))

		terminal, screen, cmd := onTerminal("run", "shell", "--image", image, "--rm", "-it", "--", "sh")
		Eventually(screen).Should(gbytes.Say("press Enter"))
		Expect(terminal.WriteString("exit $((2+3))\r")).NotTo(BeZero())
		Expect(cmd.Wait()).To(MatchError("exit status 5"))
		Eventually(names).WithArguments(hub, &agents.SandboxList{}).Should(BeEmpty())
	})

	It("does the same from Python", Label("tools"), func() {
		output, err := tenant.command("/usr/bin/python3", "../manifests/examples/python/agent.py", namespace, "sh", "-c", "echo from $(hostname); exit 3").CombinedOutput()
		Expect(string(output)).To(HavePrefix("from agent-"))
		Expect(err).To(MatchError("exit status 3"))
		Eventually(names).WithArguments(hub, &agents.SandboxList{}).Should(BeEmpty())
	})
})
