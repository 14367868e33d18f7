package dispatch

import (
	"testing"

	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestWhichLostCopiesLeaveClaims(t *testing.T) {
	mark := map[string]string{seedbed.RestoredAnnotation: "earlier"}
	for name, test := range map[string]struct {
		annotations, labels map[string]string
		volumes, restored   bool
		runtime             seedbed.SandboxRuntime
		want                bool
	}{
		"one with no volumes":                            {},
		"one whose status has yet to show its claims":    {volumes: true, want: true},
		"one whose runtime deletes claims with the copy": {volumes: true, runtime: seedbed.SandboxRuntimeExternal},
		"one from a backup":                              {volumes: true, restored: true, annotations: mark, want: true},
		"one from a backup, with its mark in a label":    {volumes: true, restored: true, labels: mark, want: true},
		"one from the exported manifest of another":      {volumes: true, restored: true},
	} {
		t.Run(name, func(t *testing.T) {
			sandbox, b := sandboxtest.New("box"), binding.New("east", "default")
			sandbox.Annotations, sandbox.Labels = test.annotations, test.labels
			b.Data.Volumes, b.Restored = test.volumes, test.restored
			b.Attach(sandbox)
			p := &scope{workload: workload.Sandboxes.Wrap(sandbox), ref: transport.Ref{Binding: b}, facts: statussync.Observation{Runtime: test.runtime}}
			NewWithT(t).Expect(p.hadClaims()).To(Equal(test.want))
		})
	}
}
