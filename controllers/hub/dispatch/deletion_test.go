package dispatch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestOnlyADeletionThatRacedWithTheFirstBindingMissesTheFinalizer(t *testing.T) {
	now := time.Unix(1000, 0)
	placed := func(ago time.Duration) func(*agents.Sandbox) {
		return func(s *agents.Sandbox) {
			s.Status.Conditions = []metav1.Condition{{Type: seedbed.WorkloadPlaced, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(now.Add(-ago))}}
		}
	}
	rebound := func(change func(*binding.Binding)) func(*agents.Sandbox) {
		return func(s *agents.Sandbox) {
			b, _ := binding.Of(s)
			change(&b)
			b.Attach(s)
		}
	}
	withVolume := rebound(func(b *binding.Binding) { b.Data.Volumes = true })
	running := func(s *agents.Sandbox) { s.Status.Phase = agents.SandboxRunning }
	moving := func(s *agents.Sandbox) {
		s.Status.Conditions = []metav1.Condition{
			{Type: seedbed.WorkloadPlaced, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(now)},
			{Type: seedbed.WorkloadDispatched, Status: metav1.ConditionTrue},
		}
	}
	for name, test := range map[string]struct {
		change func(*agents.Sandbox)
		want   bool
	}{
		"no status yet":                  {func(*agents.Sandbox) {}, true},
		"placed seconds ago":             {placed(10 * time.Second), true},
		"placed minutes ago":             {placed(2 * time.Minute), false},
		"has a volume, but has not run":  {withVolume, true},
		"running without data":           {running, true},
		"running with a volume":          {func(s *agents.Sandbox) { withVolume(s); running(s) }, false},
		"about to move":                  {moving, false},
		"deleted normally":               {func(s *agents.Sandbox) { s.DeletionTimestamp = new(metav1.NewTime(now)) }, false},
		"finalizer removed by an admin":  {func(s *agents.Sandbox) { s.Finalizers = nil }, false},
		"adopted an existing copy":       {rebound(func(b *binding.Binding) { b.Restored = true }), false},
		"just moved":                     {rebound(func(b *binding.Binding) { b.Attempt++ }), false},
		"created with a foreign binding": {rebound(func(b *binding.Binding) { b.Origin = "other" }), false},
	} {
		t.Run(name, func(t *testing.T) {
			sandbox := sandboxtest.New("box")
			binding.New("east", "default").Attach(sandbox)
			test.change(sandbox)
			NewWithT(t).Expect(missedFinalizer(workload.Sandboxes.Wrap(sandbox), now)).To(Equal(test.want))
		})
	}
}
