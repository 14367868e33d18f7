package lifetime

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func TestAMalformedAnnotationIsNamedAndLeftOut(t *testing.T) {
	for _, value := range []string{"", "1d", "90", "-1h", "0s"} {
		g := NewWithT(t)
		policy, err := PolicyOf(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
			seedbed.DefaultLifetimeAnnotation: value, seedbed.KeepFinishedAnnotation: "0s",
		}}})
		g.Expect(err).To(MatchError(ContainSubstring(seedbed.DefaultLifetimeAnnotation)))
		g.Expect(policy).To(Equal(Policy{KeepFinished: new(time.Duration(0))}))
	}
}

func TestEnd(t *testing.T) {
	created := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	after := func(d time.Duration) *metav1.Time { return &metav1.Time{Time: created.Add(d)} }
	bound := func(s *agents.Sandbox) { binding.New("east", "default").Bind(s) }
	shutdown := func(s *agents.Sandbox) { s.Spec.ShutdownTime = after(5 * time.Hour) }
	reserved := func(s *agents.Sandbox) {
		s.Spec.PauseTime = after(0)
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, agents.ReservePausedAnnotation, "24h")
	}
	since := func(conditionType string) func(*agents.Sandbox) {
		return func(s *agents.Sandbox) {
			s.Status.Conditions = []metav1.Condition{{Type: conditionType, Status: "True", LastTransitionTime: *after(2 * time.Hour)}}
		}
	}
	type changes = []func(*agents.Sandbox)
	for name, tc := range map[string]struct {
		changes changes
		end     *metav1.Time
	}{
		"never placed":                   {nil, after(time.Hour)},
		"placed before the default":      {changes{bound}, &metav1.Time{}},
		"stripped of its binding":        {changes{since("Dispatched")}, &metav1.Time{}},
		"with a time of its own":         {changes{shutdown}, after(5 * time.Hour)},
		"finished before that":           {changes{bound, shutdown, since("Finished")}, after(2*time.Hour + time.Minute)},
		"which the spoke may put off":    {changes{bound, shutdown, reserved, since("Dispatched")}, &metav1.Time{}},
		"which no spoke can put off yet": {changes{bound, shutdown, reserved}, after(5 * time.Hour)},
	} {
		sandbox := sandboxtest.New("box")
		sandbox.CreationTimestamp = *after(0)
		for _, change := range tc.changes {
			change(sandbox)
		}
		policy := Policy{Default: new(time.Hour), KeepFinished: new(time.Minute)}
		NewWithT(t).Expect(policy.End(workload.Sandboxes.Wrap(sandbox))).To(BeTemporally("==", tc.end.Time), name)
	}
}
