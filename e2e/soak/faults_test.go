package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// outage is long enough for a Seed to be found unreachable, and for every kind of failover.
const outage = 55 * time.Second

// errNoTarget means that a fault found no Sandbox to act on, and so did not take place.
var errNoTarget = errors.New("no Sandbox is suitable for the fault")

// fault lasts from begin to end. A fault with no end is over at once.
type fault struct {
	name       string
	begin, end func() error
}

// record adds to the timeline that a failed run prints.
func record(format string, args ...any) {
	GinkgoWriter.Println(time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func seedOf(spoke *devfleet.Cluster) *seedbed.Seed {
	return &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: spoke.Name}}
}

// hubFaults returns the faults of the hub. A rollback or a restore goes back in time by as long as the fault lasts.
func hubFaults(w *world) []fault {
	rollback := &detectableRollback{world: w}
	file, stopHub := filepath.Join(GinkgoT().TempDir(), "hub.backup"), func() error { return w.Hub().Kill(ctx) }
	backUp := func() error {
		w.saved.Store(new(w.running()))
		_, err := w.cli("backup", file)
		return err
	}
	restore := func() error {
		spare, stop, err := w.StartSpareHub(ctx)
		if err != nil {
			return err
		}
		if err := stopHub(); err != nil {
			return err
		}
		w.useOCM(spare, `{}`) // The Seed comes from the backup, and must not be created before.
		// The owners go on writing to the old cluster until the new one has their objects.
		output, err := w.cliOn(spare, "restore", file)
		w.current.Store(spare)
		if stopHub = stop; err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	return []fault{
		{"kill the hub", func() error { return w.hub().Kill(ctx) }, func() error { return w.hub().Restart(ctx) }},
		{"roll etcd back", rollback.takeSnapshot, rollback.restoreSnapshot},
		{name: "restart the hub's API server", begin: func() error { return w.hub().RestartAPIServer(ctx) }},
		{"restore a backup", backUp, func() error { return w.inNewEpoch(restore) }},
	}
}

func spokeFaults(w *world, spoke *devfleet.Cluster, random *rand.Rand) []fault {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seed-" + spoke.Name}}
	if spoke == w.managed() {
		secret.Name = "ocm-" + secret.Name
	}
	// onRandomPod does something to one running Sandbox that has a PVC. It skips Sandboxes for which a restored hub may forget that
	// they have run. If such a Sandbox's copy were deleted too, nothing would show that it has run, and it would be placed again.
	onRandomPod := func(do func(pod *corev1.Pod) error) func() error {
		return func() error {
			pods, known := &corev1.PodList{}, w.knownToHaveRun()
			if err := spoke.Client.List(ctx, pods); err != nil {
				return err
			}
			targets := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
				return !executes(&pod) || !behaves(pod.Name, "stores", "resumes") || !known.Has(pod.Name)
			})
			if len(targets) == 0 {
				return errNoTarget
			}
			target := &targets[random.IntN(len(targets))]
			// The target's owner may have just deleted it.
			if record("%s is chosen on %s", target.Name, spoke.Name); do(target) != nil {
				return errNoTarget
			}
			return nil
		}
	}
	patchSeed := func(spec string) func() error {
		return func() error { w.patch(seedOf(spoke), `{"spec":%s}`, spec); return nil }
	}
	faults := []fault{
		{"cut", spoke.Cut, spoke.Heal},
		{"refuse", spoke.Refuse, spoke.Heal},
		{"kill a seedlet", func() error { return spoke.Kill(ctx) }, func() error { return spoke.Restart(ctx) }},
		{"delay", func() error { return spoke.Delay(time.Second) }, spoke.Heal},
		{name: "evict a Pod", begin: onRandomPod(func(pod *corev1.Pod) error {
			return spoke.Client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{})
		})},
		{name: "delete a copy", begin: onRandomPod(func(pod *corev1.Pod) error {
			return spoke.Client.Delete(ctx, &agents.Sandbox{ObjectMeta: named(pod.Name)})
		})},
		{name: "restart a spoke's API server", begin: func() error { return spoke.RestartAPIServer(ctx) }},
		{name: "rotate a credential", begin: func() error {
			w.patch(secret, `{"metadata":{"annotations":{%q:""}}}`, seedbed.RenewNowAnnotation)
			return nil
		}},
	}
	if spoke == w.drainable() {
		faults = append(faults, fault{"drain", patchSeed(`{"unschedulable":true,"drain":"Move"}`), patchSeed(`{"unschedulable":null,"drain":null}`)})
	}
	return faults
}

// schedule lists the faults of one cluster: first the planned ones in order, and then random ones.
type schedule struct {
	cluster         string
	faults, planned []fault
	// wait is the time before the first fault, and pause is the shortest time between two random faults.
	wait, pause time.Duration
	// first, if not zero, is how long the first fault lasts.
	first  time.Duration
	random *rand.Rand
	// faultOn is held for as long as a fault lasts.
	faultOn *sync.Mutex
}

// schedules distributes the kinds of fault, so that even a short run has each kind. The first spoke starts with a long cut
// during which the hub stays up, so that there are failovers.
func schedules(w *world) []schedule {
	newRandom := func(i int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(i+1))) }
	const lead = 8 * time.Second
	faults := hubFaults(w)
	// The hub's first fault waits, because each new hub process starts the grace periods again.
	all := []schedule{{cluster: "hub", faults: faults, planned: faults, wait: lead + outage, pause: 30 * time.Second, random: newRandom(0), faultOn: w.faultOn[w.Hub()]}}
	for i, spoke := range w.Spokes() {
		s := schedule{cluster: spoke.Name, wait: lead, random: newRandom(i + 1), faultOn: w.faultOn[spoke]}
		switch s.faults = spokeFaults(w, spoke, s.random); {
		case i == 0:
			s.planned, s.first = s.faults[:1], outage
		case spoke == w.drainable():
			s.planned = slices.Concat(s.faults[len(s.faults)-1:], s.faults[4:6])
			s.first = outage / 2 // A drain moves nothing until another spoke is reachable again.
		default:
			s.planned = slices.Concat(s.faults[1:4], s.faults[6:])
		}
		all = append(all, s)
	}
	return all
}

// run returns the names of the faults that took place. It calls planDone after the planned faults, and continues until the run
// ends.
func (s schedule) run(faultPhase context.Context, planDone func()) (names []string) {
	pass := func(d time.Duration) bool {
		select {
		case <-faultPhase.Done():
		case <-time.After(d):
		}
		return faultPhase.Err() == nil
	}
	upTo := func(seconds int) time.Duration { return time.Duration(s.random.IntN(1000*seconds)) * time.Millisecond }
	inject := func(next fault, lasts time.Duration) (tookPlace bool) {
		s.faultOn.Lock()
		defer s.faultOn.Unlock()
		err := next.begin()
		if errors.Is(err, errNoTarget) {
			return false
		}
		Expect(err).To(Succeed(), next.name)
		record("%s: %q has begun", s.cluster, next.name)
		if names = append(names, next.name); next.end != nil {
			pass(lasts)
			Expect(next.end()).To(Succeed(), next.name)
			record("%s: %q has ended", s.cluster, next.name)
		}
		return true
	}
	func() {
		defer planDone()
		pass(s.wait)
		for i, next := range s.planned {
			lasts := 4*time.Second + upTo(3)
			if s.first > 0 && i == 0 {
				lasts = s.first
			}
			Eventually(inject, time.Minute, time.Second).WithArguments(next, lasts).Should(BeTrue(), "no target to %s", next.name)
			pass(2*time.Second + upTo(3))
		}
	}()
	for pass(s.pause + upTo(*calm)) {
		lasts := upTo(8)
		if s.random.IntN(6) == 0 {
			lasts = outage
		}
		inject(s.faults[s.random.IntN(len(s.faults))], lasts)
	}
	return names
}
