package backup

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestBackupKeepsDataRecordAndCreatesNoTombstoneForOrphan(t *testing.T) {
	g := NewWithT(t)
	running := sandboxtest.Decode[agents.Sandbox](`{metadata: {namespace: team, name: running, annotations: {seedbed.dev/overwrite-copy: ""}},
		status: {phase: Running, volumeClaims: {data: its-uid}, conditions: [{type: Ready}, {type: DataLost}]}}`)
	deleted := func(name string, finalizers ...string) *agents.Sandbox {
		sandbox := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, DeletionTimestamp: new(metav1.Now()), Finalizers: finalizers}}
		binding.New("east", "default").Attach(sandbox)
		return sandbox
	}
	fleet := sandboxtest.Decode[seedbed.Fleet](`{metadata: {name: default}, spec: {id: ours}, status: {namespace: system}}`)
	record := sandboxtest.Decode[seedbed.DataDeletion](`{metadata: {namespace: team, name: record}}`)
	hub := fake.NewClientBuilder().WithScheme(scheme.Scheme).WithObjects(fleet, running, record, deleted("deleted"), deleted("orphaned", metav1.FinalizerOrphanDependents)).Build()

	taken, err := Take(t.Context(), hub, time.Now())
	g.Expect(taken, err).To(HaveField("Objects", HaveExactElements(
		HaveField("GetKind()", "DataDeletion"),
		HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("name", "deleted"))),
		HaveField("GetAnnotations()", Not(HaveKey(seedbed.OverwriteCopyAnnotation))),
	)))

	restored, outcome := restoreTo(t, taken.Objects...)
	g.Expect(outcome.Failures).To(BeEmpty())
	sandbox := &agents.Sandbox{}
	g.Expect(restored.Get(t.Context(), client.ObjectKeyFromObject(running), sandbox)).To(Succeed())
	g.Expect(sandbox.Status).To(Equal(agents.SandboxStatus{VolumeClaims: running.Status.VolumeClaims, Conditions: running.Status.Conditions[1:]}))
}
