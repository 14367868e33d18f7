package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

var _ = Describe("A real container", Label("kind"), func() {
	It("resolves Service names", func() {
		await(apply("box", running("nslookup kubernetes.default.svc.cluster.local")), inPhase(agents.SandboxSucceeded))
	})

	It("finds its claim's data again after a pause", func() {
		// The first Pod leaves a mark and gets ready. The second ends, with success only if it finds the mark.
		sandbox := run("box", withClaim, running("test -e /data/mark && exit 0; touch /data/mark; exec sleep inf"), func(d *draft) {
			d.pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
				PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-e", "/data/mark"}}},
			}
		})
		setPaused(sandbox, true)
		await(sandbox, bePaused())
		setPaused(sandbox, false)
		await(sandbox, inPhase(agents.SandboxSucceeded))
	})
})
