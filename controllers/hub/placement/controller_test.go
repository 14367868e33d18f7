package placement

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// A real API server cannot make a reconcile hang or panic, so the client here is a fake.
func TestAHangingOrPanickingReconcileDoesNotDelayYoungerWorkloads(t *testing.T) {
	for name, fault := range map[string]func(context.Context){
		"hangs":  func(ctx context.Context) { <-ctx.Done() },
		"panics": func(context.Context) { panic("in the middle of a reconcile") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				bad, younger := sandboxtest.New("bad"), sandboxtest.New("younger")
				bad.CreationTimestamp, younger.CreationTimestamp = metav1.Unix(1, 0), metav1.Unix(2, 0)
				r := &Reconciler{Kind: workload.Sandboxes, Allocator: state.NewAllocator(func(string) bool { return true }), Recovery: &recovery.Finder{}, Clock: clock.RealClock{}}
				r.client = fake.NewClientBuilder().WithScheme(scheme.Scheme).WithObjects(bad).
					WithInterceptorFuncs(interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
						if _, placing := obj.(*corev1.Namespace); placing {
							fault(ctx)
						}
						return c.Get(ctx, key, obj, options...)
					}}).Build()
				r.Allocator.ObserveSeed(seedtest.New("east", "", seedtest.Node("a", "cpu=1", nil)), false)
				r.Allocator.Observe(r.Kind.Name(), r.Kind.Wrap(bad), false)
				r.Allocator.Observe(r.Kind.Name(), r.Kind.Wrap(younger), false)
				placed := func() bool {
					return r.Allocator.Allocate(state.ViewOf(younger, nil), &scheduler.Request{Kind: r.Kind.Name(), Namespace: younger.Namespace}).Fits()
				}
				g := NewWithT(t)
				g.Expect(placed()).To(BeFalse(), "the older workload has not asked the allocator yet")

				go func() {
					defer func() { _ = recover() }() // A controller recovers from panics too.
					_, _ = r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(bad)})
				}()
				<-time.After(2 * time.Second) // synctest makes this wait instantaneous.
				g.Expect(placed()).To(BeTrue())
			})
		})
	}
}
