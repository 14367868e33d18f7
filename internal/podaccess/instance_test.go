package podaccess

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestTheOutcomeOfAContainersRun(t *testing.T) {
	pod := func(uid, phase, container string) corev1.Pod {
		return *sandboxtest.Decode[corev1.Pod](`{metadata: {uid: ` + uid + `}, status: {phase: ` + phase + `, containerStatuses: [{name: main, ` + container + `}]}}`)
	}
	running := pod("a", "Running", `state: {running: {}}`)
	instance, exited := InstanceOf(&running, "main"), &corev1.ContainerStateTerminated{ExitCode: 3}
	for name, c := range map[string]struct {
		pod  corev1.Pod
		want Outcome
	}{
		"still running":              {running, Outcome{}},
		"not started":                {pod("a", "Pending", `state: {waiting: {}}`), Outcome{}},
		"exited":                     {pod("a", "Failed", `state: {terminated: {exitCode: 3}}`), Outcome{Ended: exited}},
		"waiting for a restart":      {pod("a", "Running", `state: {waiting: {}}, lastState: {terminated: {exitCode: 3}}`), Outcome{Ended: exited}},
		"restarted":                  {pod("a", "Running", `restartCount: 1, state: {running: {}}`), Outcome{Replaced: true}},
		"in a Pod that was evicted":  {pod("a", "Failed", `state: {running: {}}`), Outcome{Replaced: true}},
		"in a Pod that was replaced": {pod("b", "Running", `state: {running: {}}`), Outcome{Replaced: true}},
	} {
		outcome := instance.In([]corev1.Pod{c.pod})
		NewWithT(t).Expect(outcome).To(Equal(c.want), name)
		NewWithT(t).Expect(outcome.Over()).To(Equal(c.want != Outcome{}), name)
	}
}
