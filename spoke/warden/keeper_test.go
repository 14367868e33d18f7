package warden

import (
	"maps"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// table stands in for a Pod's processes. No test here signals a real one.
type table struct {
	all map[int]process
	// became lists those that have turned out to be wardens.
	became []int
	// onSignal runs first, and may refuse the signal.
	onSignal func(process, syscall.Signal) error
}

func (t *table) list() (map[int]process, error) {
	all := maps.Clone(t.all)
	maps.DeleteFunc(all, func(pid int, _ process) bool { return slices.Contains(t.became, pid) })
	return all, nil
}

func (t *table) wardens() []int { return t.became }

func (t *table) signal(pid int, signal syscall.Signal) error {
	p := t.all[pid]
	if t.onSignal != nil {
		if err := t.onSignal(p, signal); err != nil {
			return err
		}
	}
	p.stopped = signal == syscall.SIGSTOP
	t.all[pid] = p
	return nil
}

// stopThread stops a thread, unless it is one of the process's first threads, which are the blocked ones.
func (t *table) stopThread(pid, thread int) error {
	p := t.all[pid]
	if slices.Index(p.threads, thread) >= p.blocked {
		p.threads = slices.DeleteFunc(slices.Clone(p.threads), func(other int) bool { return other == thread })
	}
	t.all[pid] = p
	return nil
}

func (t *table) fork(parent int) int {
	pid := len(t.all) + 2
	t.all[pid] = process{identity: identity{PID: pid}, parent: parent}
	return pid
}

func TestAFreezeCatchesForksAndNoParentSeesItsChildStopped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, pod := NewWithT(t), &table{all: map[int]process{}}
		for range rapid.IntRange(1, 20).Draw(t, "processes") {
			pod.fork(rapid.IntRange(0, len(pod.all)+1).Draw(t, "parent"))
		}
		forks := rapid.IntRange(0, 5).Draw(t, "forks")
		pod.onSignal = func(p process, signal syscall.Signal) error {
			parent, ours := pod.all[p.parent]
			g.Expect(!ours || parent.stopped).To(BeTrue())
			if signal == syscall.SIGSTOP && forks > 0 {
				forks--
				pod.fork(p.PID)
			}
			return nil
		}
		f := freezer{processes: pod, timeout: time.Hour}
		g.Expect(f.freeze()).To(Succeed())
		g.Expect(f.stopped()).To(HaveLen(len(pod.all)))
		g.Expect(f.thaw(nil)).To(Succeed())
		g.Expect(f.stopped()).To(BeEmpty())
	})
}

func TestAFreezeStopsTheChildAndTheOtherThreadsOfAParentThatIsBlockedInVfork(t *testing.T) {
	g, pod := NewWithT(t), &table{all: map[int]process{}}
	parent := pod.fork(1)
	child := pod.fork(parent)
	pod.all[parent] = process{identity: identity{PID: parent}, parent: 1, threads: []int{parent, 100, 101}, blocked: 1}

	g.Expect(freezer{processes: pod, timeout: time.Hour}.freeze()).To(Succeed())
	g.Expect(pod.all[parent].threads).To(ConsistOf(parent))
	g.Expect(pod.all[child].stopped).To(BeTrue())
}

func TestAFreezeStopsTheChildrenOfAProcessThatDoesNotStop(t *testing.T) {
	for _, refusal := range []error{syscall.EPERM, syscall.EACCES, syscall.ESRCH} { // With the last, the signal is only lost.
		g, pod := NewWithT(t), &table{all: map[int]process{}}
		parent := pod.fork(1)
		grandchild := pod.fork(pod.fork(parent))
		pod.onSignal = func(p process, _ syscall.Signal) error { return map[int]error{parent: refusal}[p.PID] }
		f := freezer{processes: pod, timeout: 300 * time.Millisecond}

		g.Expect(f.freeze()).NotTo(Succeed())
		g.Expect(pod.all[grandchild].stopped).To(BeTrue())
		g.Expect(f.thaw(nil)).To(Succeed())
	}
}

func TestAWardenThatWasStoppedAsItStartedIsContinued(t *testing.T) {
	g, pod := NewWithT(t), &table{all: map[int]process{}}
	work, starting := pod.fork(1), pod.fork(1)
	pod.onSignal = func(p process, _ syscall.Signal) error {
		if p.PID == starting {
			pod.became = []int{starting}
		}
		return nil
	}
	g.Expect(freezer{processes: pod, timeout: time.Hour}.freeze()).To(Succeed())
	g.Expect([]bool{pod.all[work].stopped, pod.all[starting].stopped}).To(Equal([]bool{true, false}))
}

// rig is a Pod with two processes, whose warden is recreated for each step, as if it had crashed.
type rig struct {
	Gomega
	table
	state stateDir
}

func newRig(t *testing.T) *rig {
	r := &rig{Gomega: NewWithT(t), table: table{all: map[int]process{}}, state: stateDir(t.TempDir())}
	r.fork(r.fork(1))
	return r
}

func (r *rig) newKeeper() *keeper {
	return &keeper{
		state: r.state, orderFile: filepath.Join(string(r.state), "order"), secretDigest: wardenapi.Digest("secret"),
		freezer: freezer{processes: &r.table, timeout: 50 * time.Millisecond}, sent: r.state.readSentOrder(),
	}
}

func (r *rig) step() wardenapi.Report {
	k := r.newKeeper()
	k.step(time.Now())
	return *k.report.Load()
}

func (r *rig) give(order wardenapi.Order) wardenapi.Report {
	r.Expect(os.WriteFile(r.state.path("order"), []byte(order.String()), 0o600)).To(Succeed())
	return r.step()
}

func (r *rig) running() (pids []int) {
	for pid, p := range r.all {
		if !p.stopped {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestAThawSparesWhatTheUserHadStopped(t *testing.T) {
	r := newRig(t)
	r.Expect(r.signal(3, syscall.SIGSTOP)).To(Succeed())
	r.Expect(r.give(wardenapi.Order{Serial: 1, Freeze: true})).To(Equal(wardenapi.Report{Serial: 1, Frozen: true}))
	latecomer := r.fork(0)
	r.Expect(r.step()).To(Equal(wardenapi.Report{Serial: 1, Frozen: true}))
	r.Expect(r.running()).To(BeEmpty())

	r.Expect(r.give(wardenapi.Order{Serial: 2})).To(Equal(wardenapi.Report{Serial: 2}))
	r.Expect(r.running()).To(ConsistOf(2, latecomer))
}

func TestAFailedFreezeIsNotReportedAsFrozen(t *testing.T) {
	for problem, refusal := range map[string]error{"another user": syscall.EPERM, "does not stop": syscall.ESRCH} {
		r := newRig(t)
		r.onSignal = func(p process, _ syscall.Signal) error { return map[int]error{3: refusal}[p.PID] }
		r.Expect(r.give(wardenapi.Order{Serial: 1, Freeze: true})).To(And(HaveField("Frozen", false), HaveField("Problem", ContainSubstring(problem))))
		r.Expect(r.give(wardenapi.Order{Serial: 2})).To(Equal(wardenapi.Report{Serial: 2}))
		r.Expect(r.running()).To(HaveLen(2))
	}
}

func TestOnlyAnOrderOrADeletionThaws(t *testing.T) {
	r := newRig(t)
	r.give(wardenapi.Order{Serial: 1, Freeze: true})
	r.Expect(os.Remove(r.state.path("order"))).To(Succeed())
	r.Expect(r.step().Problem).To(ContainSubstring("cannot read its order"))
	r.Expect(r.running()).To(BeEmpty())

	r.Expect(r.state.release()).To(Succeed())
	r.Expect(r.give(wardenapi.Order{Serial: 1, Freeze: true}).Frozen).To(BeFalse())
	r.Expect(r.running()).To(HaveLen(2))
}

func TestAnOrderOnThePortNeedsTheSecretAndOutranksAnOlderAnnotation(t *testing.T) {
	r := newRig(t)
	r.give(wardenapi.Order{Serial: 1, Freeze: true})
	k := r.newKeeper()
	k.step(time.Now())
	server := httptest.NewServer(routes(k, "uid", "", nil))
	defer server.Close()
	address := wardenapi.Address{PodIP: "127.0.0.1", PodUID: "uid", Port: int32(server.Listener.Addr().(*net.TCPAddr).Port)}
	for _, address.Secret = range []string{"", "guess", wardenapi.Digest("secret")} {
		r.Expect(address.Send(t.Context(), wardenapi.Order{Serial: 2})).To(Equal(&wardenapi.Report{Serial: 1, Frozen: true}))
	}
	address.Secret = "secret"
	r.Eventually(address.Send).WithArguments(t.Context(), wardenapi.Order{Serial: 2}).Should(Equal(&wardenapi.Report{Serial: 2}))
	r.Expect(address.Send(t.Context(), wardenapi.Order{Serial: 1, Freeze: true})).To(Equal(&wardenapi.Report{Serial: 2}))
	r.Expect(r.step()).To(Equal(wardenapi.Report{Serial: 2}), "after a restart")
	r.Expect(r.running()).To(HaveLen(2))
	r.Expect(r.give(wardenapi.Order{Serial: 3, Freeze: true}).Frozen).To(BeTrue())
}
