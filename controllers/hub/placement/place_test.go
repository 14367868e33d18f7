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
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/direct"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// newReconciler returns a Reconciler for a hub that has the given Sandbox. Its client is a fake, because a real API server cannot
// make a Seed change at an exact point of a reconcile.
func newReconciler(sandbox client.Object, spokes transport.Transport, intercept interceptor.Funcs) *Reconciler {
	clk := clock.RealClock{}
	r := &Reconciler{Kind: workload.Sandboxes, Allocator: state.NewAllocator(func(string) bool { return true }), Templates: &templates.Store{}, Clock: clk}
	r.client = fake.NewClientBuilder().WithScheme(scheme.Scheme).WithStatusSubresource(sandbox).
		WithObjects(sandbox, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox.GetNamespace()}}).WithInterceptorFuncs(intercept).Build()
	r.Recovery = &recovery.Finder{Hub: r.client, Transport: spokes, Clock: clk}
	r.reader = admission.Reader{Client: r.client, Templates: r.Templates, Clock: clk}
	r.statusWriter = statussync.Writer{Client: r.client, Recorder: &events.FakeRecorder{}, Writes: &r.writes}
	r.Allocator.Observe(r.Kind.Name(), r.Kind.Wrap(sandbox), false)
	return r
}

func TestARestoreDetectedDuringAReconcileStopsThePlacement(t *testing.T) {
	g, clk, sandbox := NewWithT(t), clock.RealClock{}, sandboxtest.New("box")
	inherited := seedtest.New("east", "", seedtest.Node("a", "cpu=1", nil))
	inherited.Status.ClusterID, inherited.Status.InheritedTime = "east", metav1.Now()
	var r *Reconciler
	r = newReconciler(sandbox, direct.New("fleet", clk), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
			if _, placing := obj.(*corev1.Namespace); placing {
				r.Recovery.ObserveSeed(inherited, false)
				r.Allocator.ObserveSeed(inherited, false)
			}
			return c.Get(ctx, key, obj, options...)
		},
	})

	req := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(sandbox)}
	g.Expect(r.Reconcile(t.Context(), req)).To(BeZero())
	g.Expect(r.Allocator.SeedUsage("east")).NotTo(BeEmpty(), "the first reconcile should have got an allocation")
	g.Expect(r.Reconcile(t.Context(), req)).To(BeZero())
	g.Expect(r.client.Get(t.Context(), req.NamespacedName, sandbox)).To(Succeed())
	g.Expect(sandbox.Labels).NotTo(HaveKey(seedbed.SeedLabel))
	g.Expect(sandbox.Status.Conditions).To(ContainElement(HaveField("Reason", seedbed.ReasonRestoring)))
	g.Expect(r.Allocator.SeedUsage("east")).To(BeEmpty())
}

// orphanOnEachSeed is a Transport whose Seeds each have a copy of an earlier Sandbox "box".
type orphanOnEachSeed struct{ transport.Transport }

func (orphanOnEachSeed) GetByName(_ context.Context, ref transport.Ref) (workload.Workload, error) {
	lost, b := workload.Sandboxes.Wrap(sandboxtest.New("box")), binding.New(ref.Binding.Seed, "default")
	b.Origin = "lost-on-" + b.Seed
	return workload.NewCopy(workload.Sandboxes, lost, workload.Admit(lost, b), "fleet"), nil
}

func (o orphanOnEachSeed) List(ctx context.Context, ref transport.Ref) ([]workload.Workload, error) {
	if ref.Kind != workload.Sandboxes {
		return nil, nil
	}
	c, err := o.GetByName(ctx, ref)
	return []workload.Workload{c}, err
}

func TestNoOrphanIsAdoptedUntilAllSeedsAreInspected(t *testing.T) {
	g, sandbox := NewWithT(t), sandboxtest.New("box")
	r := newReconciler(sandbox, orphanOnEachSeed{}, interceptor.Funcs{})
	for _, name := range []string{"east", "west"} {
		seed := seedtest.New(name, "", seedtest.Node("a", "cpu=1", nil))
		seed.CreationTimestamp = metav1.Now()
		seed.Annotations = map[string]string{seedbed.RestoredAnnotation: "true", seedbed.ClusterIDAnnotation: name}
		r.Recovery.ObserveSeed(seed, false)
		r.Allocator.ObserveSeed(seed, false)
	}
	req := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(sandbox)}

	g.Expect(r.Recovery.Inspect(t.Context(), "east")).To(Succeed())
	g.Expect(r.Reconcile(t.Context(), req)).To(HaveField("RequeueAfter", recovery.InspectionPollInterval))
	g.Expect(r.Recovery.Inspect(t.Context(), "west")).To(Succeed())
	g.Expect(r.Reconcile(t.Context(), req)).Error().NotTo(HaveOccurred())
	g.Expect(r.client.Get(t.Context(), req.NamespacedName, sandbox)).To(Succeed())
	g.Expect(sandbox.Labels).NotTo(HaveKey(seedbed.SeedLabel))
	g.Expect(sandbox.Status.Conditions).To(ContainElement(HaveField("Reason", seedbed.ReasonCopyContested)))
}
