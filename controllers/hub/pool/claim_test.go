package pool

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/metrics"
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// These tests use a fake client and a fake transport, because they inject what real clusters cannot be made to do on demand:
// a lost response, a cache that lags, and a copy that differs from its Sandbox.

// fakeTransport serves copies by name. Any call other than Observe panics, because a claim must not write to a spoke.
type fakeTransport struct {
	transport.Transport
	copies map[string]*agents.Sandbox
	err    error
}

func (f *fakeTransport) Observe(_ context.Context, ref transport.Ref) (workload.Workload, error) {
	if f.err != nil {
		return nil, f.err
	}
	return workload.Sandboxes.Wrap(f.copies[ref.Key.Name]), nil
}

// fixture is a hub with one pool, whose members are ready on the Seed east.
type fixture struct {
	*WithT
	ctx        context.Context
	server     client.WithWatch
	clock      *clocktesting.FakePassiveClock
	spoke      *fakeTransport
	reconciler *ClaimReconciler
}

func newFixture(t *testing.T, members ...string) *fixture {
	set := &agents.SandboxSet{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "warm", UID: "set"}}
	set.Spec.Replicas, set.Spec.Blueprint = int32(len(members)), sandboxtest.New("").Spec.Blueprint
	f := &fixture{WithT: NewWithT(t), ctx: t.Context(), clock: clocktesting.NewFakePassiveClock(time.Unix(1e9, 0)), spoke: &fakeTransport{copies: map[string]*agents.Sandbox{}}}
	f.server = fake.NewClientBuilder().WithScheme(scheme.Scheme).WithStatusSubresource(&agents.SandboxClaim{}).
		WithObjects(set, seedtest.New("east", "{}"), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}).Build()
	store := &pool.Store{
		Cache: pool.NewCache(f.clock), Client: f.server, Templates: &templates.Store{}, Transport: f.spoke,
		Outages: failover.NewOutageTracker(f.clock), Recovery: &recovery.Finder{Clock: f.clock},
	}
	f.Expect(store.Recovery.Start(f.ctx)).To(Succeed())
	f.reconciler = &ClaimReconciler{Store: store, Metrics: metrics.NewClaims(f.server, f.clock), Clock: f.clock, live: f.server}

	template, err := store.LoadTemplate(f.ctx, set)
	f.Expect(err).NotTo(HaveOccurred())
	for _, name := range members {
		member := template.NewMember(0)
		member.Name, member.UID, member.CreationTimestamp = name, types.UID(name), metav1.NewTime(f.clock.Now())
		binding.New("east", "default").Attach(member)
		member.Status = agents.SandboxStatus{
			Phase: agents.SandboxRunning, NodeName: "node", SandboxIP: "192.0.2.1",
			Conditions: []metav1.Condition{{Type: agents.ConditionReady, Status: metav1.ConditionTrue}},
		}
		f.Expect(f.server.Create(f.ctx, member)).To(Succeed())
		store.Observe(member, false)
		f.spoke.copies[name] = member.DeepCopy()
		f.spoke.copies[name].Annotations[seedbed.SpareAnnotation] = "true"
	}
	return f
}

// claim creates a claim for one member, which may not create a Sandbox of its own.
func (f *fixture) claim(name string) *agents.SandboxClaim {
	claim := sandboxtest.Decode[agents.SandboxClaim](`{spec: {templateName: warm, replicas: 1, createOnNoStock: false, claimTimeout: 1m}}`)
	claim.ObjectMeta = metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(f.clock.Now())}
	f.Expect(f.server.Create(f.ctx, claim)).To(Succeed())
	return claim
}

// reconcile returns the claim's status afterwards.
func (f *fixture) reconcile(claim *agents.SandboxClaim) (agents.SandboxClaimStatus, error) {
	_, err := f.reconciler.Reconcile(f.ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(claim)})
	f.Expect(f.server.Get(f.ctx, client.ObjectKeyFromObject(claim), claim)).To(Succeed())
	return claim.Status, err
}

// claimed lists the Sandboxes that the API server has as taken by a claim.
func (f *fixture) claimed(claim *agents.SandboxClaim) []agents.Sandbox {
	list := &agents.SandboxList{}
	f.Expect(f.server.List(f.ctx, list, client.MatchingLabels{agents.ClaimNameLabel: claim.Name})).To(Succeed())
	return list.Items
}

func beCompletedWith(sandboxes ...string) OmegaMatcher {
	return And(HaveField("Phase", agents.ClaimCompleted), HaveField("Sandboxes", ConsistOf(sandboxes)))
}

func beWaiting() OmegaMatcher {
	return And(HaveField("Phase", agents.ClaimClaiming), HaveField("Sandboxes", BeEmpty()))
}

func TestTwoClaimsNeverShareAMemberAlthoughTheInformerLags(t *testing.T) {
	f := newFixture(t, "only")
	first, second := f.claim("first"), f.claim("second")
	f.Expect(f.reconcile(first)).To(beCompletedWith("only"))
	f.Expect(f.reconcile(second)).To(beWaiting())

	f.clock.SetTime(f.clock.Now().Add(2 * time.Minute))
	f.Expect(f.reconcile(second)).To(And(beCompletedWith(), HaveField("Conditions", ContainElement(HaveField("Reason", agents.ReasonTimeoutReached)))))
	f.Expect(f.claimed(first)).To(HaveLen(1))
}

func TestAClaimWhosePatchGotNoResponseTakesNoSecondMember(t *testing.T) {
	f := newFixture(t, "a", "b")
	claim := f.claim("claim")
	f.reconciler.Store.Client = interceptor.NewClient(f.server, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, options ...client.PatchOption) error {
			return errors.Join(c.Patch(ctx, obj, patch, options...), context.DeadlineExceeded)
		},
	})
	_, err := f.reconcile(claim)
	f.Expect(err).To(MatchError(context.DeadlineExceeded))

	f.reconciler.Store.Client = f.server
	f.Expect(f.reconcile(claim)).To(beWaiting())
	taken := f.claimed(claim)
	f.Expect(taken).To(HaveLen(1))
	f.reconciler.Store.Observe(&taken[0], false)
	f.Expect(f.reconcile(claim)).To(beCompletedWith(taken[0].Name))
	f.Expect(f.claimed(claim)).To(HaveLen(1))
}

func TestAClaimSkipsAMemberWhoseCopyIsUsedOrNotReady(t *testing.T) {
	f := newFixture(t, "used", "crashed", "good")
	delete(f.spoke.copies["used"].Annotations, seedbed.SpareAnnotation)
	f.spoke.copies["crashed"].Status.Conditions[0].Status = metav1.ConditionFalse
	f.Expect(f.reconcile(f.claim("first"))).To(beCompletedWith("good"))
	f.Expect(f.reconcile(f.claim("second"))).To(beWaiting())
}

func TestAClaimWaitsWhileTheHubCannotSeeTheSpoke(t *testing.T) {
	f := newFixture(t, "only")
	claim := f.claim("claim")
	f.spoke.err = transport.ErrNotConnected
	f.Expect(f.reconcile(claim)).To(beWaiting())
	f.spoke.err = nil
	f.Expect(f.reconcile(claim)).To(beCompletedWith("only"))
}

func TestARefusedPatchIsReportedAndFreesTheMemberForOtherClaims(t *testing.T) {
	f := newFixture(t, "only")
	f.reconciler.Store.Client = interceptor.NewClient(f.server, interceptor.Funcs{
		Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
			return apierrors.NewForbidden(corev1.Resource("sandboxes"), "only", errors.New("a webhook denies it"))
		},
	})
	f.Expect(f.reconcile(f.claim("refused"))).To(And(beWaiting(), HaveField("Message", ContainSubstring("a webhook denies it"))))
	f.reconciler.Store.Client = f.server
	f.Expect(f.reconcile(f.claim("other"))).To(beCompletedWith("only"))
}
