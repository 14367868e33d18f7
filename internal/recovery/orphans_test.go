package recovery

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/seedtest"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// oneCopy is a Transport whose Seed holds one Sandbox.
type oneCopy struct {
	transport.Transport
	held workload.Workload
	err  error
}

func (o *oneCopy) Namesake(context.Context, transport.Ref) (workload.Workload, error) {
	return o.held, o.err
}

func (o *oneCopy) Neighbours(_ context.Context, ref transport.Ref) ([]workload.Workload, error) {
	if ref.Kind != workload.Sandboxes {
		return nil, nil
	}
	return []workload.Workload{o.held}, nil
}

// searchWithOrphan returns a Search on a hub that has just been given one restored Seed, with an orphan "box".
func searchWithOrphan() (*Search, *oneCopy, *seedbed.Seed, *clocktesting.FakePassiveClock) {
	original, b := workload.Sandboxes.Wrap(sandboxtest.New("box")), binding.New("east", "default")
	b.Origin = "forgotten"
	spoke := &oneCopy{held: workload.NewCopy(workload.Sandboxes, original, workload.Admit(original, b), "fleet")}
	clk, seed := clocktesting.NewFakePassiveClock(time.Unix(1000, 0)), seedtest.New("east", "")
	seed.CreationTimestamp = metav1.NewTime(clk.Now())
	seed.Annotations = map[string]string{seedbed.RestoredAnnotation: "true", seedbed.ClusterIDAnnotation: "east"}
	search := &Search{Hub: fake.NewClientBuilder().WithScheme(scheme.Scheme).Build(), Transport: spoke, Clock: clk}
	search.ObserveSeed(seed, false)
	return search, spoke, seed, clk
}

func TestOnlyAnUnfinishedOrphanWithTheSameSpecIsTakenUp(t *testing.T) {
	g := NewWithT(t)
	search, spoke, seed, _ := searchWithOrphan()
	find := func(sandbox *agents.Sandbox) (Verdict, error) {
		return search.FindOrphan(t.Context(), workload.Sandboxes, workload.Sandboxes.Wrap(sandbox))
	}
	same, other := sandboxtest.New("box"), sandboxtest.New("box")
	other.Spec.Paused = true
	g.Expect(search.Inspect(t.Context(), "east")).To(Succeed())
	g.Expect(find(same)).To(HaveField("Take.Seed", "east"))
	g.Expect(find(other)).To(BeZero())

	spoke.held.Object().(*agents.Sandbox).Status.Phase = agents.SandboxSucceeded
	g.Expect(find(same)).To(BeZero())

	spoke.err = transport.ErrNotConnected
	g.Expect(find(same)).To(HaveField("Wait.Message", ContainSubstring("east")))
	g.Expect(find(other)).To(BeZero(), "only a workload that the Seed has shown waits for it")
	search.ObserveSeed(seed, true)
	g.Expect(find(same)).To(BeZero(), "the Seed has left the fleet")
}

func TestNoOrphanIsTakenUpWithoutARestore(t *testing.T) {
	g := NewWithT(t)
	restored, spoke, seed, clk := searchWithOrphan()
	search := &Search{Hub: restored.Hub, Transport: spoke, Clock: clk}
	delete(seed.Annotations, seedbed.RestoredAnnotation)
	search.ObserveSeed(seed, false)
	g.Expect(search.Inspect(t.Context(), "east")).To(Succeed())
	g.Expect(search.FindOrphan(t.Context(), workload.Sandboxes, workload.Sandboxes.Wrap(sandboxtest.New("box")))).To(BeZero())
}

func TestNewWorkWaitsBrieflyForARestoredSeed(t *testing.T) {
	g := NewWithT(t)
	search, _, _, _ := searchWithOrphan()
	g.Expect(search.OrphansKnown()).To(BeFalse())
	epoch := search.Epoch()
	g.Expect(search.Inspect(t.Context(), "east")).To(Succeed())
	g.Expect(search.OrphansKnown()).To(BeTrue())
	g.Expect(search.Epoch()).To(BeNumerically(">", epoch), "a workload that has just found no orphan must look again")

	search, _, _, clk := searchWithOrphan()
	clk.SetTime(clk.Now().Add(settleLimit))
	g.Expect(search.OrphansKnown()).To(BeTrue(), "the Seed may never be reached")
}
