package failover

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestDecideFailover(t *testing.T) {
	const m = time.Minute
	after := func(d time.Duration) OutageStatus {
		return OutageStatus{Down: true, DownFor: d, GraceElapsed: d, SinceRenewal: d}
	}
	onHold := OutageStatus{Down: true, FailoverHeld: true, DownFor: 9 * m, SinceRenewal: 9 * m}
	for name, tc := range map[string]struct {
		mode       seedbed.FailoverMode
		outage     OutageStatus
		annotation string
		wanted     string
	}{
		"never":                       {"", after(9 * m), "", "stays"},
		"never, released":             {"", onHold, "seedbed.dev/failover: release", "stays"},
		"never, dead":                 {"", after(0), "seedbed.dev/failover: dead", "fails over"},
		"in the grace period":         {"Replace", after(m - 1), "", "GracePeriod"},
		"past the grace period":       {"Replace", after(m), "", "fails over"},
		"down by stored status alone": {"Replace", OutageStatus{}, "seedbed.dev/failover: dead", "GracePeriod"},
		"failover hold":               {"Replace", onHold, "", "FailoverHeld"},
		"released":                    {"Replace", onHold, "seedbed.dev/failover: release", "fails over"},
		"paused":                      {"Replace", after(9 * m), "seedbed.dev/skip-reconciling: x", "SeedPaused"},
		"in the fencing margin":       {"Fenced", after(m + 5*time.Second), "", "GracePeriod"},
		"fenced":                      {"Fenced", after(m + 6*time.Second), "", "fails over"},
		"fenced, dead":                {"Fenced", after(m), "seedbed.dev/failover: dead", "GracePeriod"},
		"lease renewed recently":      {"Fenced", OutageStatus{Down: true, DownFor: 9 * m, GraceElapsed: 9 * m, SinceRenewal: m}, "", "GracePeriod"},
	} {
		seed := sandboxtest.Decode[seedbed.Seed](`{metadata: {annotations: {` + tc.annotation + `}}, status: {conditions: {Reachable: {status: "False"}}}}`)
		b := binding.New("east", "default")
		b.Failover = seedbed.Failover{Mode: tc.mode, After: metav1.Duration{Duration: m}}
		got := "stays"
		if decision := DecideFailover(workload.Sandboxes.New(), b, seed, tc.outage); decision.Blocked != nil {
			got = decision.Blocked.Reason
		} else if decision.Failover {
			got = "fails over"
		}
		NewWithT(t).Expect(got).To(Equal(tc.wanted), name)
	}
}
