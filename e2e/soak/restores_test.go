package soak

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var restores = flag.Int("restores", 2, "how often to repeat each way of restoring a hub")

// repetition restores one hub repeatedly. Each time, it empties the hub's cluster, and tells the spokes that another hub held
// them. That is much faster than starting a cluster, and looks the same to a hub.
type repetition struct {
	*world
	random *rand.Rand
	// seeds and secrets are as Git would hold them.
	seeds, secrets []client.Object
}

const restored = 6

var _ = Describe("A restore, repeated with random delays", Ordered, func() {
	var r *repetition
	var file string
	var pods []string

	BeforeAll(func() {
		fleet, binary := startFleet(artifacts+"-restores", 2)
		r, file = &repetition{world: newWorld(fleet, binary), random: rand.New(rand.NewPCG(*seed, 0))}, filepath.Join(GinkgoT().TempDir(), "hub.backup")
		for _, spoke := range fleet.Spokes() {
			seed, secret := seedOf(spoke), &corev1.Secret{}
			Expect(r.hub().Client.Get(ctx, client.ObjectKeyFromObject(seed), seed)).To(Succeed())
			key := client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: seed.Spec.Connection.KubeconfigSecretRef.Name}
			Expect(r.hub().Client.Get(ctx, key, secret)).To(Succeed())
			r.seeds = append(r.seeds, &seedbed.Seed{ObjectMeta: seedOf(spoke).ObjectMeta, Spec: seed.Spec})
			r.secrets = append(r.secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Data: secret.Data})
		}
		for i := range restored + 1 {
			if i == restored { // The last Sandbox is then an orphan after each restore of the backup.
				r.awaitRunning(restored)
				harness.Success(r.cli("backup", file))
			}
			Expect(r.hub().Client.Create(ctx, newSandbox(fmt.Sprint("box-", i)))).To(Succeed())
		}
		r.awaitRunning(restored + 1)
		pods = r.pods()
	})
	JustAfterEach(func() { harness.DumpOnFailure(ctx, r.Fleet, artifacts+"-restores") })

	It("from a backup counts the orphans correctly", func() {
		for round := range *restores {
			r.round(func() { harness.Success(r.cli("restore", file)) })
			r.awaitRunning(restored)
			Eventually(r.orphans, time.Minute, 100*time.Millisecond).Should(BeEquivalentTo(1), "round %d", round)
			Eventually(r.cli, time.Minute, 200*time.Millisecond).WithArguments("orphans").Should(MatchRegexp(`^SEED.*\n.* box-%d .*\n$`, restored), "round %d", round)
			Expect(r.pods()).To(Equal(pods), "round %d", round)
		}
	})

	It("from Git places nothing twice", func() {
		for round := range *restores {
			r.round(r.applyFromGit)
			r.awaitRunning(restored + 1)
			Expect(r.pods()).To(Equal(pods), "round %d", round)
			Eventually(r.orphans, time.Minute, 100*time.Millisecond).Should(BeZero(), "round %d", round)
		}
	})
})

// linger waits for a random delay.
func (r *repetition) linger(most time.Duration) {
	<-time.After(time.Duration(r.random.Int64N(int64(most))))
}

// round empties the hub, and restores it while one spoke is slow and the other may be unreachable.
func (r *repetition) round(restore func()) {
	r.empty()
	Expect(r.hub().Restart(ctx)).To(Succeed())
	spokes := r.Spokes()
	r.random.Shuffle(len(spokes), func(i, j int) { spokes[i], spokes[j] = spokes[j], spokes[i] })
	Expect(spokes[0].Delay(time.Duration(r.random.IntN(40)) * time.Millisecond)).To(Succeed())
	if r.random.IntN(2) == 0 {
		Expect(spokes[1].Refuse()).To(Succeed())
	}
	after := time.Duration(r.random.IntN(1500)) * time.Millisecond
	healed := make(chan error)
	time.AfterFunc(after, func() { healed <- spokes[1].Heal() })
	restore()
	Expect(<-healed).To(Succeed())
}

func (r *repetition) empty() {
	hub, sandboxes := r.hub().Client, &agents.SandboxList{}
	Expect(r.hub().Kill(ctx)).To(Succeed())
	Expect(hub.List(ctx, sandboxes)).To(Succeed())
	objects := slices.Concat(r.seeds, r.secrets)
	for i := range sandboxes.Items {
		objects = append(objects, &sandboxes.Items[i])
	}
	for _, obj := range objects {
		r.patch(obj, `{"metadata":{"finalizers":null}}`)
		Expect(hub.Delete(ctx, obj.DeepCopyObject().(client.Object))).To(Succeed())
	}
	for _, spoke := range r.Spokes() {
		seedlet := &seedbed.Seedlet{ObjectMeta: metav1.ObjectMeta{Name: seedbed.SeedletName}}
		Expect(spoke.Client.Patch(ctx, seedlet, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"hubID":"earlier","formerHubs":null}}`)))).To(Succeed())
		Expect(spoke.Heal()).To(Succeed())
	}
}

// applyFromGit applies the Seeds before their credentials, as the manual asks, and the workloads at a random time.
func (r *repetition) applyFromGit() {
	objects := slices.Concat(r.seeds, r.secrets)
	for i := range restored + 1 {
		objects = slices.Insert(objects, r.random.IntN(len(objects)+1), client.Object(newSandbox(fmt.Sprint("box-", i))))
	}
	for _, obj := range objects {
		Expect(r.hub().Client.Create(ctx, obj.DeepCopyObject().(client.Object))).To(Succeed())
		r.linger(120 * time.Millisecond)
	}
}

func (r *repetition) awaitRunning(count int) {
	GinkgoHelper()
	Eventually(func() (states []string, err error) {
		sandboxes := &agents.SandboxList{}
		err = r.hub().Client.List(ctx, sandboxes)
		for _, sandbox := range sandboxes.Items {
			states = append(states, map[bool]string{true: "ready", false: sandbox.Name + ": " + sandbox.Status.Message}[meta.IsStatusConditionTrue(sandbox.Status.Conditions, "Ready")])
		}
		return states, err
	}, time.Minute, 50*time.Millisecond).Should(Equal(strings.Fields(strings.Repeat("ready ", count))))
}

// pods lists the copies and the Pods on all spokes.
func (r *repetition) pods() (found []string) {
	for _, spoke := range r.Spokes() {
		copies := &agents.SandboxList{}
		Expect(spoke.Client.List(ctx, copies)).To(Succeed())
		for _, c := range copies.Items {
			found = append(found, fmt.Sprint(spoke.Name, " ", c.Name, " ", c.Status.PodInfo.PodUID))
		}
	}
	return found
}

// orphans sums the counts in the Seeds' status.
func (r *repetition) orphans() (count int64, err error) {
	seeds := &seedbed.SeedList{}
	err = r.hub().Client.List(ctx, seeds)
	for _, seed := range seeds.Items {
		count += seed.Status.Orphans
	}
	return count, err
}
