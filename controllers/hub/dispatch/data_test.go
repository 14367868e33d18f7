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

func TestMayHavePVCs(t *testing.T) {
	mark := map[string]string{seedbed.RestoredAnnotation: "earlier"}
	for name, test := range map[string]struct {
		annotations, labels map[string]string
		volumes, restored   bool
		runtime             seedbed.SandboxRuntime
		want                bool
	}{
		"no volumes":                                        {},
		"PVCs that the status does not show yet":            {volumes: true, want: true},
		"a runtime that deletes PVCs with the copy":         {volumes: true, runtime: seedbed.SandboxRuntimeExternal},
		"restored from a backup":                            {volumes: true, restored: true, annotations: mark, want: true},
		"restored from a backup, marked by a label":         {volumes: true, restored: true, labels: mark, want: true},
		"created from another workload's exported manifest": {volumes: true, restored: true},
	} {
		t.Run(name, func(t *testing.T) {
			sandbox, b := sandboxtest.New("box"), binding.New("east", "default")
			sandbox.Annotations, sandbox.Labels = test.annotations, test.labels
			b.Data.Volumes, b.Restored = test.volumes, test.restored
			b.Attach(sandbox)
			s := &scope{workload: workload.Sandboxes.Wrap(sandbox), ref: transport.Ref{Binding: b}, observation: statussync.Observation{Runtime: test.runtime}}
			NewWithT(t).Expect(s.mayHavePVCs()).To(Equal(test.want))
		})
	}
}
