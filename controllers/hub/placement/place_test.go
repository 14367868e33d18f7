package placement

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/admission"
	"github.com/seedbed-dev/seedbed/internal/ledger"
	"github.com/seedbed-dev/seedbed/internal/recovery"
	"github.com/seedbed-dev/seedbed/internal/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/seedtest"
	"github.com/seedbed-dev/seedbed/internal/snapshot"
	"github.com/seedbed-dev/seedbed/internal/transport/direct"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// A real API server cannot time a Seed's news to the middle of a reconcile, so the client here is a fake.
func TestARestoreThatShowsDuringAReconcileStopsThePlacement(t *testing.T) {
	g, clk, sandbox := NewWithT(t), clock.RealClock{}, sandboxtest.New("box")
	inherited := seedtest.New("east", "", seedtest.Node("a", "cpu=1", nil))
	inherited.Status.ClusterID, inherited.Status.InheritedTime = "east", metav1.Now()
	r := &Reconciler{Kind: workload.Sandboxes, Ledger: ledger.New(func(string) bool { return true }), Snapshots: &snapshot.Store{}, Clock: clk}
	r.client = fake.NewClientBuilder().WithScheme(scheme.Scheme).WithStatusSubresource(sandbox).
		WithObjects(sandbox, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox.Namespace}}).
		WithInterceptorFuncs(interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
			if _, placing := obj.(*corev1.Namespace); placing {
				r.Search.ObserveSeed(inherited, false)
				r.Ledger.ObserveSeed(inherited, false)
			}
			return c.Get(ctx, key, obj, options...)
		}}).Build()
	r.Search = &recovery.Search{Hub: r.client, Transport: direct.New("fleet", clk), Clock: clk}
	r.reader = admission.Reader{Client: r.client, Snapshots: r.Snapshots, Clock: clk}
	r.reporter = workload.Reporter{Client: r.client, Recorder: &events.FakeRecorder{}, Writes: &r.writes}
	r.Ledger.Observe(r.Kind.Name(), r.Kind.Wrap(sandbox), false)

	req := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(sandbox)}
	g.Expect(r.Reconcile(t.Context(), req)).To(BeZero())
	g.Expect(r.Ledger.SeedUse("east")).NotTo(BeEmpty(), "it was to be given room")
	g.Expect(r.Reconcile(t.Context(), req)).To(BeZero())
	g.Expect(r.client.Get(t.Context(), req.NamespacedName, sandbox)).To(Succeed())
	g.Expect(sandbox.Labels).NotTo(HaveKey(seedbed.SeedLabel))
	g.Expect(sandbox.Status.Conditions).To(ContainElement(HaveField("Reason", seedbed.ReasonRestoring)))
	g.Expect(r.Ledger.SeedUse("east")).To(BeEmpty())
}
