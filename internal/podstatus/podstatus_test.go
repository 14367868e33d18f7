package podstatus

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestTroubleDoesNotQuoteAnExpandedCommand(t *testing.T) {
	const message = `OCI runtime create failed: exec: "/bin/echo hunter2": stat /bin/echo hunter2: no such file or directory: unknown`
	for _, form := range []string{
		`state: {waiting: {reason: RunContainerError, message: %q}}`,
		`{state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 128, reason: StartError, message: %q}}}`,
	} {
		trouble := StartProblem(*sandboxtest.Decode[corev1.ContainerStatus](fmt.Sprintf(form, message)))
		NewWithT(t).Expect(trouble).To(And(HaveSuffix("no such file or directory"), Not(ContainSubstring("hunter2"))))
	}
}
