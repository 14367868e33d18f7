package dispatch

import (
	"testing"

	. "github.com/onsi/gomega"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func TestDeletionDetailUsesOnlyAMessageAboutTheDeletion(t *testing.T) {
	const fallback = "the copy is terminating, and has the finalizers example.com/hold"
	for status, want := range map[string]string{
		`{message: The Pod is stopping, conditions: [{type: Ready, reason: Terminating}]}`:         "The Pod is stopping",
		`{message: Waiting for the Pod to start, conditions: [{type: Ready, reason: PodPending}]}`: fallback,
		`{conditions: [{type: Ready, reason: Terminating}]}`:                                       fallback,
		`{}`: fallback,
	} {
		spokeCopy := sandboxtest.Decode[agents.Sandbox](`{metadata: {finalizers: [example.com/hold]}, status: ` + status + `}`)
		NewWithT(t).Expect(deletionDetail(workload.Sandboxes.Wrap(spokeCopy))).To(Equal(want), status)
	}
}
