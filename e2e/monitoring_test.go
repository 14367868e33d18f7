package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var _ = Describe("Monitoring", func() {
	const folder = "../manifests/charts/seedbed-hub/monitoring/"
	read := func(path string) string {
		GinkgoHelper()
		data, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		return string(data)
	}
	metrics := func() (string, error) { return hub.Metrics(ctx) }

	It("has every metric that the Grafana and alert files use, and no series for a single workload", func() {
		run("uncounted")
		stock(0)
		await(apply("waiting", selecting("no=such")), beUnplaced())
		used := regexp.MustCompile(`seedbed_\w+`).FindAllString(read(folder+"alerts.yaml")+read(folder+"grafana.json"), -1)
		Expect(len(used)).To(BeNumerically(">", 20))
		for _, name := range used {
			Eventually(metrics).Should(MatchRegexp(`(?m)^%s[{ ]`, name))
		}
		Expect(metrics()).To(And(
			MatchRegexp(`seedbed_placement_duration_seconds_count{kind="Sandbox"} [1-9]`), MatchRegexp(`seedbed_dispatch_duration_seconds_count{kind="Sandbox"} [1-9]`),
			Not(ContainSubstring("uncounted")),
		))
	})

	It("shows that the hub runs with GOGC=50", func() {
		Expect(metrics()).To(ContainSubstring("\ngo_gc_gogc_percent " + cmp.Or(os.Getenv("GOGC"), "50") + "\n"))
	})

	It("counts a Seed's failed calls, and drops its series when it is deleted", disruptive, func() {
		Expect(far.Refuse()).To(Succeed())
		DeferCleanup(far.Heal)
		Eventually(metrics).Should(MatchRegexp(`seedbed_spoke_errors_total{cause="unanswered",seed="%s"} [1-9]`, far.Name))
		seed := create(hub, decode[seedbed.Seed](`{metadata: {name: passing}, spec: {connection: {kubeconfigSecretRef: {name: absent}}}}`))
		Eventually(metrics).Should(ContainSubstring(`seedbed_seed_phase{phase="Invalid",seed="passing"} 1`))
		remove(hub, seed)
		Eventually(metrics).ShouldNot(ContainSubstring("passing"))
	})

	It("has alerts that fire when they should, each with a runbook entry, and queries that parse", Label("tools"), func() {
		harness.Success(harness.Run(ctx, "promtool", "test", "rules", "testdata/alerts_test.yaml"))
		for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(folder+"alerts.yaml"), -1) {
			Expect(read("../docs/admins/monitoring.md")).To(ContainSubstring("### " + alert[1] + "\n"))
			Expect(read("testdata/alerts_test.yaml")).To(ContainSubstring("alertname: " + alert[1] + "\n"))
		}
		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		Expect(json.Unmarshal([]byte(strings.ReplaceAll(read(folder+"grafana.json"), "$__rate_interval", "5m")), &dashboard)).To(Succeed())
		rules := "groups:\n- name: panels\n  rules:\n"
		for i, panel := range dashboard.Panels {
			for j, target := range panel.Targets {
				rules += fmt.Sprintf("  - {record: panel_%d_%d, expr: %q}\n", i, j, target.Expr)
			}
		}
		Expect(harness.Run(ctx, "promtool", "check", "rules", harness.WriteFile("panels.yaml", rules))).To(MatchRegexp(`SUCCESS: \d\d rules`))
	})
})
