package e2e

import (
	"math"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// stamping is a script that logs the machine's uptime twenty times a second. All of kind's nodes share that clock. Once
// /tmp/kill exists, the script also kills the warden whenever that runs.
const stamping = `while :; do read t _ </proc/uptime; echo $t; usleep 50000
	[ -e /tmp/kill ] && kill -9 $(ps -o pid,args | awk '$3 == "watch" {print $1}') 2>/dev/null; done`

// stamps follows the log of a Sandbox's Pod on one spoke until it ends. It returns a function that reads the uptimes logged so
// far.
func stamps(spoke *devfleet.Cluster, sandbox *agents.Sandbox) func() []float64 {
	GinkgoHelper()
	log, err := kubernetes.NewForConfigOrDie(spoke.Config).CoreV1().Pods(namespace).GetLogs(sandbox.Name, &corev1.PodLogOptions{Container: "main", Follow: true}).Stream(ctx)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(log.Close)
	lines := gbytes.BufferReader(log)
	Eventually(lines).Should(gbytes.Say("\n"))
	return func() (all []float64) {
		for word := range strings.FieldsSeq(string(lines.Contents())) {
			if stamp, err := strconv.ParseFloat(word, 64); err == nil {
				all = append(all, stamp)
			}
		}
		return all
	}
}

var _ = Describe("A Fenced Sandbox with real containers", disruptive, Label("kind"), func() {
	DescribeTable("has stopped before its replacement starts, and never runs again", func(connect func(*devfleet.Cluster), fault func()) {
		connect(far)
		fenced := failing("fenced", `mode: Fenced, after: 20s`)
		sandboxes := []*agents.Sandbox{apply("plain", fenced, running(stamping)), apply("wardenless", fenced, running(stamping))}
		var old []func() []float64
		for _, sandbox := range sandboxes {
			old = append(old, stamps(far, await(sandbox, beRunning(), beOn(far))))
		}
		fault()
		harness.Success(execute(far, client.ObjectKeyFromObject(sandboxes[1]), "main", "touch /tmp/kill"))
		for _, sandbox := range sandboxes {
			await(sandbox, beOn(near), beRunning())
		}
		Expect(awaitOn(far, podOf(sandboxes[1])).Status.InitContainerStatuses[1].RestartCount).To(BeNumerically(">", 0))

		Expect(far.Heal()).To(Succeed())
		restart(far)
		Eventually(tombstones).Should(BeEmpty())
		for i, sandbox := range sandboxes {
			gap := stamps(near, sandbox)()[0] - slices.Max(old[i]())
			AddReportEntry("Seconds between the two Pods of "+sandbox.Name, math.Round(gap))
			Expect(gap).To(BeNumerically(">", 0))
		}
	},
		Entry("with the network cut", func(*devfleet.Cluster) {}, func() { cut(far) }),
		Entry("with the seedlet killed too", func(*devfleet.Cluster) {}, func() { cut(far); kill(far) }),
		Entry("with a tunnel cut, behind a firewall", behindFirewall, func() { cut(far) }),
	)

	It("freezes while the hub is down for longer than its lease, and continues with the same process", func() {
		sandbox := run("box", failing("fenced", `mode: Fenced, after: 20s`), running(counting))
		kill(hub)
		awaitOn(far, sandbox, haveCondition("Ready", "False", "NoLease"))
		frozenAt := count(sandbox, "main")
		Consistently(count).WithArguments(sandbox, "main").Should(Equal(frozenAt))
		restart(hub)
		Eventually(count).WithArguments(sandbox, "main").Should(BeNumerically(">", frozenAt))
		await(sandbox, beRunning(), haveItsPod(sandbox))
	})
})
