package deletion

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestAMalformedAnnotationIsReportedAndIgnored(t *testing.T) {
	for _, value := range []string{"", "1d", "90", "-1h", "0s"} {
		g := NewWithT(t)
		policy, err := LifetimePolicyOf(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
			seedbed.DefaultLifetimeAnnotation: value, seedbed.KeepFinishedAnnotation: "0s",
		}}})
		g.Expect(err).To(MatchError(ContainSubstring(seedbed.DefaultLifetimeAnnotation)))
		g.Expect(policy).To(Equal(LifetimePolicy{KeepFinished: new(time.Duration(0))}))
	}
}

func TestDeletionTime(t *testing.T) {
	created := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	after := func(d time.Duration) *metav1.Time { return &metav1.Time{Time: created.Add(d)} }
	bound := func(s *agents.Sandbox) { binding.New("east", "default").Attach(s) }
	shutdown := func(s *agents.Sandbox) { s.Spec.ShutdownTime = after(5 * time.Hour) }
	extended := func(to *metav1.Time) func(*agents.Sandbox) {
		return func(s *agents.Sandbox) {
			b := binding.New("east", "default")
			b.Extension = &seedbed.Extension{From: *after(5 * time.Hour), To: to}
			b.Attach(s)
		}
	}
	moved := func(s *agents.Sandbox) { s.Spec.ShutdownTime = after(6 * time.Hour) }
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
		"never placed":                         {nil, after(time.Hour)},
		"placed before the default":            {changes{bound}, &metav1.Time{}},
		"stripped of its binding":              {changes{since("Dispatched")}, &metav1.Time{}},
		"with its own shutdownTime":            {changes{shutdown}, after(5 * time.Hour)},
		"finished before its shutdownTime":     {changes{bound, shutdown, since("Finished")}, after(2*time.Hour + time.Minute)},
		"deadline extended by the spoke":       {changes{shutdown, extended(after(9 * time.Hour))}, after(9 * time.Hour)},
		"deadline removed on the copy":         {changes{shutdown, extended(nil)}, &metav1.Time{}},
		"deadline changed after the extension": {changes{moved, extended(after(9 * time.Hour))}, after(6 * time.Hour)},
	} {
		sandbox := sandboxtest.New("box")
		sandbox.CreationTimestamp = *after(0)
		for _, change := range tc.changes {
			change(sandbox)
		}
		policy := LifetimePolicy{Default: new(time.Hour), KeepFinished: new(time.Minute)}
		end, _ := policy.DeletionTime(workload.Sandboxes.Wrap(sandbox))
		NewWithT(t).Expect(end).To(BeTemporally("==", tc.end.Time), name)
	}
}

func TestCopyHasExpired(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	const passed, running, expired = `spec: {shutdownTime: "2030-01-02T03:04:05Z"}`, `status: {phase: Running}`, `status: {phase: Paused, conditions: [{type: Interrupted, reason: Expired}]}`
	const reserving = `metadata: {annotations: {` + agents.ReservePausedAnnotation + `: 1h}}`
	for name, tc := range map[string]struct {
		copy          string
		volumes, want bool
	}{
		"the copy's deadline has passed too":      {copy: passed + "\n" + running, want: true},
		"the copy has a later deadline":           {copy: `spec: {shutdownTime: "2030-01-02T03:04:06Z"}` + "\n" + expired},
		"the copy has no deadline":                {copy: `status: {phase: Succeeded}`},
		"the copy holds data, and still runs":     {copy: passed + "\n" + running, volumes: true},
		"the copy holds data, and was stopped":    {copy: passed + "\n" + expired, volumes: true, want: true},
		"the spoke may still extend the deadline": {copy: passed + "\n" + running + "\n" + reserving},
	} {
		c, b := workload.Sandboxes.Wrap(sandboxtest.Decode[agents.Sandbox](tc.copy)), binding.New("east", "default")
		b.Data.Volumes = tc.volumes
		NewWithT(t).Expect(CopyHasExpired(c, workload.Sandboxes.Wrap(sandboxtest.New("box")), b, now)).To(Equal(tc.want), name)
	}
}
