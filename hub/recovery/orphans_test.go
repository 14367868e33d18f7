package recovery

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// spokes is a Transport whose Seeds each hold one Sandbox.
type spokes struct {
	transport.Transport
	held map[string]workload.Workload
	err  error
}

func (s *spokes) GetByName(_ context.Context, ref transport.Ref) (workload.Workload, error) {
	return s.held[ref.Binding.Seed], s.err
}

func (s *spokes) List(_ context.Context, ref transport.Ref) ([]workload.Workload, error) {
	if ref.Kind != workload.Sandboxes {
		return nil, nil
	}
	return []workload.Workload{s.held[ref.Binding.Seed]}, nil
}

// restoredHub is a hub that has just been restored, and has lost a Sandbox "box".
type restoredHub struct {
	*Finder
	spokes *spokes
	clock  *clocktesting.FakePassiveClock
}

func newRestoredHub(objects ...client.Object) *restoredHub {
	h := &restoredHub{spokes: &spokes{held: map[string]workload.Workload{}}, clock: clocktesting.NewFakePassiveClock(time.Unix(1000, 0))}
	h.Finder = &Finder{Hub: fake.NewClientBuilder().WithScheme(scheme.Scheme).WithObjects(objects...).Build(), Transport: h.spokes, Clock: h.clock}
	return h
}

// addSeed returns a restored Seed that the Finder has not observed yet. Its spoke has an hour-old copy of the lost Sandbox.
func (h *restoredHub) addSeed(name string, lost *agents.Sandbox) *seedbed.Seed {
	original, b := workload.Sandboxes.Wrap(lost), binding.New(name, "default")
	b.Origin = "lost-on-" + name
	h.spokes.held[name] = workload.NewCopy(workload.Sandboxes, original, workload.Admit(original, b), "fleet")
	h.spokes.held[name].Object().SetCreationTimestamp(metav1.NewTime(h.clock.Now().Add(-time.Hour)))
	seed := seedtest.New(name, "")
	seed.CreationTimestamp = metav1.NewTime(h.clock.Now())
	seed.Annotations = map[string]string{seedbed.RestoredAnnotation: "true", seedbed.ClusterIDAnnotation: name}
	return seed
}

func (h *restoredHub) connect(t *testing.T, seed *seedbed.Seed) {
	t.Helper()
	h.ObserveSeed(seed, false)
	NewWithT(t).Expect(h.Inspect(t.Context(), seed.Name)).To(Succeed())
}

func (h *restoredHub) find(t *testing.T, sandbox *agents.Sandbox) (Decision, error) {
	t.Helper()
	return h.FindOrphan(t.Context(), workload.Sandboxes, workload.Sandboxes.Wrap(sandbox))
}

func box(changes ...func(*agents.Sandbox)) *agents.Sandbox {
	sandbox := sandboxtest.New("box")
	for _, change := range changes {
		change(sandbox)
	}
	return sandbox
}

func paused(s *agents.Sandbox)     { s.Spec.Paused = true }
func timed(s *agents.Sandbox)      { s.Spec.ShutdownTime = new(metav1.Unix(9000, 0)) }
func persistent(s *agents.Sandbox) { s.Spec.PersistentContents = []string{"memory"} }

func TestAnOrphanIsAdoptedOnlyByAWorkloadWithItsSpec(t *testing.T) {
	for name, test := range map[string]struct {
		lost, applied *agents.Sandbox
		want          bool
	}{
		"the spec is the same":            {box(), box(), true},
		"the copy was given a deadline":   {box(timed), box(), true},
		"the copy was paused":             {box(paused), box(), true},
		"the copy has both":               {box(timed, paused), box(), true},
		"only the workload is paused":     {box(), box(paused), false},
		"only the workload has a timer":   {box(), box(timed), false},
		"the spec differs in another way": {box(timed, persistent), box(), false},
	} {
		t.Run(name, func(t *testing.T) {
			h := newRestoredHub()
			h.connect(t, h.addSeed("east", test.lost))
			NewWithT(t).Expect(h.find(t, test.applied)).To(WithTransform(func(v Decision) bool { return v.Adopt != nil }, Equal(test.want)))
		})
	}
}

func TestOnlyAnUnfinishedOrphanIsAdoptedOrWaitedFor(t *testing.T) {
	g, h := NewWithT(t), newRestoredHub()
	seed := h.addSeed("east", box())
	h.connect(t, seed)

	h.spokes.err = transport.ErrNotConnected
	g.Expect(h.find(t, box())).To(HaveField("Wait.Message", ContainSubstring("east")))
	g.Expect(h.find(t, box(persistent))).To(BeZero(), "only a workload that matches an orphan waits for the Seed")
	h.ObserveSeed(seed, true)
	g.Expect(h.find(t, box())).To(BeZero(), "the Seed has left the fleet")

	h.ObserveSeed(seed, false)
	h.spokes.err = nil
	h.spokes.held["east"].Object().(*agents.Sandbox).Status.Phase = agents.SandboxSucceeded
	g.Expect(h.find(t, box())).To(BeZero())
}

func TestAWorkloadWithTwoOrphansWaitsUntilOneIsDeleted(t *testing.T) {
	g, h := NewWithT(t), newRestoredHub()
	h.connect(t, h.addSeed("west", box()))
	h.connect(t, h.addSeed("east", box()))
	g.Expect(h.find(t, box())).To(And(
		HaveField("Adopt", BeNil()), HaveField("Wait.Reason", seedbed.ReasonCopyContested), HaveField("Wait.Message", MatchRegexp("east.*west"))))

	deleted, _ := binding.Of(h.spokes.held["east"].Object())
	h.ForgetOrphan(client.ObjectKeyFromObject(box()), deleted.ID)
	g.Expect(h.find(t, box())).To(HaveField("Adopt.Seed", "west"))
}

func TestAnOrphanIsFoundEvenIfTheBackupHadAnEarlierWorkloadOfTheSameName(t *testing.T) {
	earlier := box()
	binding.New("west", "default").Attach(earlier)
	h := newRestoredHub(earlier)
	h.connect(t, h.addSeed("east", box()))
	NewWithT(t).Expect(h.find(t, box())).To(HaveField("Adopt.Seed", "east"))
}

func TestWithoutARestoreMarkOnlyAnOrphanOlderThanItsSeedIsAdopted(t *testing.T) {
	g, h := NewWithT(t), newRestoredHub()
	seed := h.addSeed("east", box())
	delete(seed.Annotations, seedbed.RestoredAnnotation)
	h.connect(t, seed)
	g.Expect(h.find(t, box())).To(HaveField("Adopt.Seed", "east"), "the hub was restarted after its restore")

	seed.CreationTimestamp = metav1.NewTime(h.clock.Now().Add(-2 * time.Hour))
	h.ObserveSeed(seed, false)
	g.Expect(h.find(t, box())).To(BeZero(), "somebody has deleted its workload")
}

func TestNewWorkloadsWaitBrieflyForARestoredSeed(t *testing.T) {
	g, h := NewWithT(t), newRestoredHub()
	h.ObserveSeed(h.addSeed("east", box()), false)
	g.Expect(h.OrphansKnown()).To(BeFalse())
	epoch := h.Epoch()
	g.Expect(h.Inspect(t.Context(), "east")).To(Succeed())
	g.Expect(h.OrphansKnown()).To(BeTrue())
	g.Expect(h.Epoch()).To(BeNumerically(">", epoch), "a workload that has just found no orphan must look again")

	h.ObserveSeed(h.addSeed("west", box()), false)
	g.Expect(h.OrphansKnown()).To(BeFalse())
	h.clock.SetTime(h.clock.Now().Add(inspectionTimeout))
	g.Expect(h.OrphansKnown()).To(BeTrue(), "the Seed may never be reached")
}
