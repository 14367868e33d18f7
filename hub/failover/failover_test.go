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

func TestFailover(t *testing.T) {
	const m = time.Minute
	after := func(d time.Duration) OutageStatus {
		return OutageStatus{Down: true, Lasted: d, Counted: d, Unrenewed: d}
	}
	braked := OutageStatus{Down: true, Braked: true, Lasted: 9 * m, Unrenewed: 9 * m}
	for name, tc := range map[string]struct {
		mode       seedbed.FailoverMode
		standing   OutageStatus
		annotation string
		wanted     string
	}{
		"never":                       {"", after(9 * m), "", "stays"},
		"never, released":             {"", braked, "seedbed.dev/failover: release", "stays"},
		"never, dead":                 {"", after(0), "seedbed.dev/failover: dead", "goes"},
		"in its grace":                {"Replace", after(m - 1), "", "GracePeriod"},
		"past its grace":              {"Replace", after(m), "", "goes"},
		"down by stored status alone": {"Replace", OutageStatus{}, "seedbed.dev/failover: dead", "GracePeriod"},
		"braked":                      {"Replace", braked, "", "FailoverHeld"},
		"released":                    {"Replace", braked, "seedbed.dev/failover: release", "goes"},
		"paused":                      {"Replace", after(9 * m), "seedbed.dev/skip-reconciling: x", "SeedPaused"},
		"in its margin":               {"Fenced", after(m + 5*time.Second), "", "GracePeriod"},
		"fenced":                      {"Fenced", after(m + 6*time.Second), "", "goes"},
		"fenced, dead":                {"Fenced", after(m), "seedbed.dev/failover: dead", "GracePeriod"},
		"renewed of late":             {"Fenced", OutageStatus{Down: true, Lasted: 9 * m, Counted: 9 * m, Unrenewed: m}, "", "GracePeriod"},
	} {
		seed := sandboxtest.Decode[seedbed.Seed](`{metadata: {annotations: {` + tc.annotation + `}}, status: {conditions: {Reachable: {status: "False"}}}}`)
		b := binding.New("east", "default")
		b.Failover = seedbed.Failover{Mode: tc.mode, After: metav1.Duration{Duration: m}}
		got := "stays"
		if urge := DecideFailover(workload.Sandboxes.New(), b, seed, tc.standing); urge.Held != nil {
			got = urge.Held.Reason
		} else if urge.Abandon {
			got = "goes"
		}
		NewWithT(t).Expect(got).To(Equal(tc.wanted), name)
	}
}
