package sleep

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestAMalformedProbeIsRefusedByTheNameOfItsField(t *testing.T) {
	const busy = `{name: Busy, exec: {command: [date]}}`
	check := func(fields string) error {
		sandbox := &agents.Sandbox{Spec: *sandboxtest.Decode[agents.SandboxSpec]("{" + fields + "}")}
		return CheckProbes(sandbox, &corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}).ToAggregate()
	}
	idle := func(fields string) string {
		return "probes: [" + busy + "], autoPausePolicy: {pause: {whenProbedIdleState: {thresholdDuration: 1m, " + fields + "}}}"
	}
	g := NewWithT(t)
	g.Expect(check(idle(`probe: Busy, messageRegex: "^no$"`))).To(Succeed())
	for fields, cause := range map[string]string{
		`probes: [{name: "a b", exec: {command: [date]}}]`:                      "spec.probes[0].name",
		`probes: [{name: Busy}]`:                                                "spec.probes[0].exec.command",
		`probes: [{name: Busy, tcpSocket: {port: 1}}]`:                          "only handler is exec",
		`probes: [{name: Busy, containerName: other, exec: {command: [date]}}]`: "spec.probes[0].containerName",
		`probes: [{name: Busy, periodSeconds: -1, exec: {command: [date]}}]`:    "spec.probes[0].periodSeconds",
		`probes: [{name: Busy, timeoutSeconds: 61, exec: {command: [date]}}]`:   "spec.probes[0].timeoutSeconds",
		"probes: [" + busy + "," + busy + "]":                                   "spec.probes[1].name: Duplicate",
		"probes: [{}, {}, {}, {}, {}, {}, {}, {}, {}]":                          "at most 8",
		idle(`probe: Other, messageRegex: x`):                                   "whenProbedIdleState.probe",
		idle(`probe: Busy, messageRegex: ""`):                                   "whenProbedIdleState.messageRegex: Required",
		idle(`probe: Busy, messageRegex: "["`):                                  "whenProbedIdleState.messageRegex: Invalid",
		`autoPausePolicy: {resume: {whenProbedScheduleTime: {probe: Other}}}`:   "whenProbedScheduleTime.probe",
	} {
		g.Expect(check(fields)).To(MatchError(ContainSubstring(cause)), fields)
	}
}
