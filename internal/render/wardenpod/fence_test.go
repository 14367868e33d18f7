package wardenpod

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestFencingRefusesContainersThatTheWardenMayNotSignal(t *testing.T) {
	const annotated = `metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/main: %s}}, `
	for pod, refusal := range map[string]string{
		`spec: {containers: [{name: main, securityContext: {privileged: true}}]}`:                                                                             "privileged",
		`spec: {initContainers: [{name: main, securityContext: {privileged: true}}]}`:                                                                         "privileged",
		fmt.Sprintf(annotated, "unconfined") + `spec: {containers: [{name: main}]}`:                                                                           "metadata.annotations",
		fmt.Sprintf(annotated, "localhost/own") + `spec: {containers: [{name: main}]}`:                                                                        "metadata.annotations",
		fmt.Sprintf(annotated, "runtime/default") + `spec: {containers: [{name: main}]}`:                                                                      "",
		`spec: {securityContext: {appArmorProfile: {type: Unconfined}}, containers: [{name: main}]}`:                                                          "",
		`spec: {securityContext: {appArmorProfile: {type: Unconfined}}, containers: [{name: a, securityContext: {appArmorProfile: {type: RuntimeDefault}}}]}`: "AppArmor",
	} {
		g, errs := NewWithT(t), ValidateForFencing(sandboxtest.Decode[corev1.Pod]("{"+pod+"}"))
		if refusal == "" {
			g.Expect(errs).To(BeEmpty(), pod)
		} else {
			g.Expect(errs.ToAggregate()).To(MatchError(ContainSubstring(refusal)), pod)
		}
	}
}
