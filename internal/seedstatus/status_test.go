package seedstatus

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

var then, now = time.Unix(1e9, 0), time.Unix(1e9+60, 0)

func allGood() *Report {
	report := &Report{ClusterID: "id", Versions: seedbed.SeedVersions{Cluster: "v1"}, Conditions: map[seedbed.SeedConditionType]conditions.Cause{}}
	for _, conditionType := range ConditionTypes {
		report.Conditions[conditionType] = conditions.True("Fine")
	}
	return report
}

func failing(conditionType seedbed.SeedConditionType) *Report {
	return &Report{Conditions: map[seedbed.SeedConditionType]conditions.Cause{conditionType: conditions.False("Broken", "the cause")}}
}

func TestStatusOfAHealthySeed(t *testing.T) {
	uninstalled := allGood()
	uninstalled.Conditions[seedbed.SeedClusterInitialized] = conditions.False(seedbed.ReasonCRDsMissing, "")
	uninstalled.Conditions[seedbed.SeedResourcesReconciled] = conditions.False(seedbed.ReasonSeedletMissing, "")
	pause := func(s *seedbed.Seed) { s.Annotations = map[string]string{seedbed.SkipReconcilingAnnotation: "false"} }

	for _, tc := range []struct {
		name   string
		change func(*seedbed.Seed)
		report *Report
		phase  seedbed.SeedPhase
		// conditions has the first letter of each condition's status, in the order of ConditionTypes.
		conditions         string
		unreachable, stale bool
	}{
		{name: "just after a restart", phase: "Healthy", conditions: "TTTT"},
		{name: "in an outage", report: failing(seedbed.SeedReachable), phase: "Unhealthy", conditions: "TFTU", unreachable: true, stale: true},
		{name: "with a bad credential", report: failing(seedbed.SeedKubeconfigValid), phase: "Invalid", conditions: "FUTU", unreachable: true, stale: true},
		{name: "with its seedlet removed", report: uninstalled, phase: "Unhealthy", conditions: "TTTF", stale: true},
		{name: "paused and invalid", change: pause, report: failing(seedbed.SeedKubeconfigValid), phase: "Paused", conditions: "FUTU", unreachable: true, stale: true},
		{name: "paused and deleted", change: func(s *seedbed.Seed) { pause(s); s.DeletionTimestamp = new(metav1.Now()) }, phase: "Terminating", conditions: "TTTT"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, seed := NewWithT(t), &seedbed.Seed{}
			if seed.Status = Compute(seed, allGood(), then); tc.change != nil {
				tc.change(seed)
			}
			seed.Status = Compute(seed, tc.report, now)

			g.Expect(seed.Status).To(And(HaveField("Phase", tc.phase), HaveField("ClusterID", "id"), HaveField("Versions.Cluster", "v1")))
			for i, conditionType := range ConditionTypes {
				condition, since := seed.Status.Conditions[conditionType], now
				if tc.conditions[i] == 'T' {
					since = then
				}
				g.Expect(string(condition.Status)).To(HavePrefix(tc.conditions[i:i+1]), string(conditionType))
				g.Expect(condition.LastTransitionTime.Time).To(BeTemporally("==", since), string(conditionType))
			}
			access := AccessTo("east", seed)
			g.Expect([]bool{access.Unreachable, access.StaleCause.Reason != ""}).To(Equal([]bool{tc.unreachable, tc.stale}))
		})
	}
}

func TestUntilHeartbeat(t *testing.T) {
	for age, want := range map[time.Duration]time.Duration{10 * time.Second: 20 * time.Second, time.Hour: 0, -time.Hour: 0} {
		NewWithT(t).Expect(UntilHeartbeat(metav1.NewTime(now.Add(-age)), now)).To(Equal(want))
	}
}
