package edge

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// laggingReplica is an Edge whose cache shows only what a test gives it.
type laggingReplica struct {
	*Edge
	// running is the version that another replica has told the caller of.
	running *agents.Sandbox
	// stored is what the API server has. It may be nil.
	stored *agents.Sandbox
	// hung means that the API server does not answer.
	hung  bool
	reads int
}

func newLaggingReplica(t *testing.T) *laggingReplica {
	keys, err := keyring.In(&corev1.Secret{Data: map[string][]byte{keyring.Field: keyring.NewKey()}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	r := &laggingReplica{Edge: &Edge{clock: clock.RealClock{}, sandboxes: newDirectory(), rates: newRateLimiters()}}
	r.keys.Store(keys)
	r.running = &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{
		Namespace: "team", Name: "box", UID: "uid", Labels: map[string]string{seedbed.IDPrefixLabel: string(keys.NewPrefix("team"))},
		Annotations: map[string]string{seedbed.E2BAnnotation: "{}"},
	}}
	binding.New("near", "default").Attach(r.running)
	r.live = interceptor.NewClient(fake.NewClientBuilder().WithScheme(scheme.Scheme).Build(), interceptor.Funcs{List: r.list})
	return r
}

func (r *laggingReplica) list(ctx context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
	if r.reads++; r.hung {
		<-ctx.Done()
		return ctx.Err()
	}
	wanted := new(client.ListOptions).ApplyOptions(options)
	if s := r.stored; s != nil && cmp.Or(wanted.Namespace, s.Namespace) == s.Namespace && wanted.LabelSelector.Matches(labels.Set(s.Labels)) {
		list.(*agents.SandboxList).Items = []agents.Sandbox{*s}
	}
	return nil
}

// visit returns the refusal of a request to the sandbox's port, or nil.
func (r *laggingReplica) visit() *apiError {
	_, refusal := r.admit(httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/", nil), destination{name: r.keys.Load().ID("team", keyring.PrefixOf(r.running)), port: 80})
	return refusal
}

// show gives both the cache and the API server a version that differs from the running one. If change is nil, they have none.
func (r *laggingReplica) show(change func(*agents.Sandbox)) {
	if change != nil {
		r.stored = r.running.DeepCopy()
		change(r.stored)
		r.sandboxes.observe(r.stored, false)
	}
}

var versionsThatRefuse = map[string]func(*agents.Sandbox){
	"missing":           nil,
	"not placed":        func(s *agents.Sandbox) { delete(s.Annotations, seedbed.BindingAnnotation) },
	"paused":            func(s *agents.Sandbox) { s.Spec.Paused = true },
	"resuming":          func(s *agents.Sandbox) { s.Status.Phase = agents.SandboxPaused },
	"past its deadline": func(s *agents.Sandbox) { s.Spec.ShutdownTime = &metav1.Time{Time: time.Unix(1, 0)} },
}

func TestAReplicaThatIsBehindAdmitsARequestThatItHasJustRefused(t *testing.T) {
	for name, change := range versionsThatRefuse {
		t.Run(name, func(t *testing.T) {
			g, r := NewWithT(t), newLaggingReplica(t)
			r.show(change)
			g.Expect(r.visit()).To(HaveField("Code", http.StatusBadGateway))
			r.stored = r.running
			g.Expect(r.visit()).To(Succeed())
		})
	}
}

func TestManyRefusedRequestsCauseFewReadsAndThenWaitForTheCache(t *testing.T) {
	for name, change := range versionsThatRefuse {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, r := NewWithT(t), newLaggingReplica(t)
				r.show(change)
				for began := time.Now(); time.Since(began) < time.Minute+5*time.Second; {
					g.Expect(r.visit()).To(HaveField("Code", http.StatusBadGateway))
				}
				g.Expect(r.reads).To(Equal(16), "ten at once, and then one in 10 s")

				time.AfterFunc(cacheWait/10, func() { r.sandboxes.observe(r.running, false) })
				g.Expect(r.visit()).To(Succeed())
			})
		})
	}
}

func TestAListShowsWhatAnotherReplicaHasJustCreatedOrKilled(t *testing.T) {
	g, r := NewWithT(t), newLaggingReplica(t)
	r.stored = r.running
	g.Expect(r.readNamespace(t.Context(), "team")).To(ConsistOf(HaveField("Name", "box")))
	g.Expect(r.readNamespace(t.Context(), "other")).To(BeEmpty())
	r.sandboxes.observe(r.running, false)
	r.stored = nil
	g.Expect(r.readNamespace(t.Context(), "team")).To(BeEmpty())
}

func TestTheCacheAnswersAListIfTheAPIServerHangsOrANamespaceListsTooOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, r := NewWithT(t), newLaggingReplica(t)
		r.show(func(*agents.Sandbox) {})
		for range 1000 {
			g.Expect(r.readNamespace(t.Context(), "team")).To(HaveLen(1))
		}
		g.Expect(r.reads).To(Equal(5000/26), "each list counts as its one Sandbox and 25 more")

		r.reads, r.hung = 0, true
		time.Sleep(time.Second) // The test's clock is simulated.
		g.Expect(r.readNamespace(t.Context(), "team")).To(HaveLen(1))
		g.Expect(r.reads).To(Equal(1))
	})
}

func TestARequestReadsAPausedSandboxThatTheCacheLacksOnlyOnce(t *testing.T) {
	g, r := NewWithT(t), newLaggingReplica(t)
	r.stored = r.running.DeepCopy()
	r.stored.Spec.Paused = true
	g.Expect(r.visit()).To(HaveField("Message", ContainSubstring("paused")))
	g.Expect(r.reads).To(Equal(1))
}
