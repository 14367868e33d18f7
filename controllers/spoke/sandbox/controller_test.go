package sandbox

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/spoke/activity"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// These tests use a fake client, because they inject what a real API server cannot be made to do on demand:
// a cache that lags, and one particular write that fails.

var key = client.ObjectKey{Namespace: "team", Name: "box"}

// fixture is a spoke with one Sandbox.
type fixture struct {
	*WithT
	ctx        context.Context
	server     client.WithWatch
	clock      *clocktesting.FakePassiveClock
	reconciler *Reconciler
}

// builderIndexer lets the fake client have the indexes that the seedlet's cache has.
type builderIndexer struct{ *fake.ClientBuilder }

func (b builderIndexer) IndexField(_ context.Context, obj client.Object, field string, extract client.IndexerFunc) error {
	b.WithIndex(obj, field, extract)
	return nil
}

func newFixture(t *testing.T) *fixture {
	sandbox := sandboxtest.New(key.Name)
	sandbox.Labels = map[string]string{seedbed.BindingIDLabel: "id", seedbed.DatacenterLabel: "default"}
	sandbox.Spec.Template.Raw = template("busybox:1", "1")
	builder := fake.NewClientBuilder().WithScheme(scheme.Scheme).WithStatusSubresource(sandbox).WithObjects(
		sandbox,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: key.Namespace, Labels: map[string]string{seedbed.FleetLabel: "fleet"}}},
		&seedbed.Seedlet{ObjectMeta: metav1.ObjectMeta{Name: seedbed.SeedletName}, Spec: seedbed.SeedletSpec{Datacenters: map[string]seedbed.PodSettings{"default": {}}}},
	).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, options ...client.CreateOption) error {
			obj.SetUID(uuid.NewUUID())
			return c.Create(ctx, obj, options...)
		},
	})
	f := &fixture{WithT: NewWithT(t), ctx: t.Context(), clock: clocktesting.NewFakePassiveClock(time.Unix(1e9, 0))}
	f.Expect(lookup.IndexByBinding(f.ctx, builderIndexer{builder}, &corev1.PersistentVolumeClaim{})).To(Succeed())
	f.server = builder.Build()
	f.reconciler = &Reconciler{Activity: &activity.Tracker{}, Clock: f.clock, client: f.server, live: f.server}
	return f
}

func template(image, cpu string) []byte {
	return []byte(strings.NewReplacer("IMAGE", image, "CPU", cpu).Replace(
		`{"spec":{"restartPolicy":"Always","containers":[{"name":"main","image":"IMAGE","resources":{"requests":{"cpu":"CPU"}}}]}}`))
}

// intercept changes how the reconciler's cached client behaves. Live reads are not affected.
func (f *fixture) intercept(funcs interceptor.Funcs) {
	f.reconciler.client = interceptor.NewClient(f.server, funcs)
}

func (f *fixture) reconcile() (reconcile.Result, error) {
	return f.reconciler.Reconcile(f.ctx, reconcile.Request{NamespacedName: key})
}

func (f *fixture) sandbox() *agents.Sandbox {
	sandbox := &agents.Sandbox{}
	f.Expect(f.server.Get(f.ctx, key, sandbox)).To(Succeed())
	return sandbox
}

func (f *fixture) pod() (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	if err := f.server.Get(f.ctx, key, pod); err != nil {
		return nil, err
	}
	return pod, nil
}

func (f *fixture) editSpec(edit func(*agents.SandboxSpec)) {
	sandbox := f.sandbox()
	edit(&sandbox.Spec)
	sandbox.Generation++
	f.Expect(f.server.Update(f.ctx, sandbox)).To(Succeed())
}

// start has the Pod created, and reports it as running, as a kubelet would.
func (f *fixture) start() *corev1.Pod {
	f.Expect(f.reconcile()).Error().NotTo(HaveOccurred())
	pod, err := f.pod()
	f.Expect(err).NotTo(HaveOccurred())
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	f.Expect(f.server.Status().Update(f.ctx, pod)).To(Succeed())
	f.Expect(f.reconcile()).Error().NotTo(HaveOccurred())
	f.Expect(f.sandbox().Status).To(And(HaveField("Phase", agents.SandboxRunning), HaveField("PodInfo.PodUID", pod.UID)))
	return pod
}

func TestARunningSandboxCausesNoFurtherWrite(t *testing.T) {
	f := newFixture(t)
	pod, before := f.start(), f.sandbox()
	f.clock.SetTime(f.clock.Now().Add(time.Hour))
	f.Expect(f.reconcile()).To(BeZero())
	f.Expect(f.sandbox()).To(Equal(before))
	f.Expect(f.pod()).To(HaveField("ResourceVersion", pod.ResourceVersion))
}

func TestAPodThatOnlyTheCacheLacksIsNotLost(t *testing.T) {
	f := newFixture(t)
	pod := f.start()
	f.intercept(interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
		if _, isPod := obj.(*corev1.Pod); isPod {
			return apierrors.NewNotFound(corev1.Resource("pods"), key.Name)
		}
		return c.Get(ctx, key, obj, options...)
	}})
	f.Expect(f.reconcile()).Error().NotTo(HaveOccurred())
	f.Expect(f.sandbox().Status.Phase).To(Equal(agents.SandboxRunning))

	f.Expect(f.server.Delete(f.ctx, pod)).To(Succeed())
	f.Expect(f.reconcile()).Error().NotTo(HaveOccurred())
	f.Expect(sandboxtest.Conditions(f.sandbox().Status)).To(HaveKeyWithValue("Ready", "False/PodLost"))
	f.Expect(f.pod()).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func TestAPauseDeletesThePodOnlyOnceThePhaseIsStored(t *testing.T) {
	f := newFixture(t)
	f.start()
	f.editSpec(func(spec *agents.SandboxSpec) { spec.Paused = true })
	failure := errors.New("the API server is down")
	f.intercept(interceptor.Funcs{SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
		return failure
	}})
	f.Expect(f.reconcile()).Error().To(MatchError(failure))
	f.Expect(f.pod()).Error().NotTo(HaveOccurred())

	f.intercept(interceptor.Funcs{})
	f.Expect(f.reconcile()).Error().NotTo(HaveOccurred())
	f.Expect(f.sandbox().Status.Phase).To(Equal(agents.SandboxPaused))
	f.Expect(f.pod()).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func TestARefusedPodIsReportedAndRetriedOnlyAfterADelay(t *testing.T) {
	f, attempts := newFixture(t), 0
	f.intercept(interceptor.Funcs{Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
		attempts++
		return apierrors.NewForbidden(corev1.Resource("pods"), key.Name, errors.New("exceeded quota"))
	}})
	result, err := f.reconcile()
	f.Expect(result.RequeueAfter, err).To(BeNumerically(">", 0))
	f.Expect(f.sandbox().Status.Message).To(ContainSubstring("exceeded quota"))
	f.Expect(sandboxtest.Conditions(f.sandbox().Status)).To(HaveKeyWithValue("Ready", "False/PodCreateFailed"))
	f.Expect(f.reconcile()).To(Equal(result))
	f.Expect(attempts).To(Equal(1))

	f.intercept(interceptor.Funcs{})
	f.clock.SetTime(f.clock.Now().Add(result.RequeueAfter))
	f.start()
}

func TestAPVCOfAnotherBindingIsNeverMounted(t *testing.T) {
	f := newFixture(t)
	f.editSpec(func(spec *agents.SandboxSpec) {
		spec.VolumeClaimTemplates = []runtime.RawExtension{{Raw: []byte(`{"metadata":{"name":"home"}}`)}}
	})
	foreign := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: "home-box", Labels: map[string]string{seedbed.BindingIDLabel: "other"}}}
	f.Expect(f.server.Create(f.ctx, foreign)).To(Succeed())
	f.Expect(f.reconcile()).Error().NotTo(HaveOccurred())
	f.Expect(f.sandbox().Status.Message).To(ContainSubstring("PVC home-box that does not belong to this Sandbox"))
	f.Expect(f.pod()).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func TestASpokeThatCannotResizeAppliesNoPartOfTheChange(t *testing.T) {
	f := newFixture(t)
	pod := f.start()
	f.editSpec(func(spec *agents.SandboxSpec) { spec.Template.Raw = template("busybox:2", "2") })
	f.intercept(interceptor.Funcs{SubResourcePatch: func(context.Context, client.Client, string, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
		return apierrors.NewNotFound(corev1.Resource("pods/resize"), key.Name)
	}})
	f.Expect(f.reconcile()).To(BeZero(), "a retry cannot help")
	f.Expect(f.sandbox().Status.Message).To(ContainSubstring("Kubernetes 1.33"))
	f.Expect(sandboxtest.Conditions(f.sandbox().Status)).To(HaveKeyWithValue("InplaceUpdate", "False/Failed"))
	f.Expect(f.pod()).To(HaveField("Spec", pod.Spec))
}
