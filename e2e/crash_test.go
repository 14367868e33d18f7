package e2e

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/seedbed-dev/seedbed/devfleet"
)

// crashBetweenWrites lets each run of the victim's process make one write, on any cluster, and kills it at its second write. It
// returns a function that stops doing so, and counts the kills.
func crashBetweenWrites(victim *devfleet.Cluster, accounts []string, clusters ...*devfleet.Cluster) func() int32 {
	GinkgoHelper()
	var spent atomic.Bool
	var kills atomic.Int32
	crash := make(chan struct{}, 1)
	crashing, stop := context.WithCancel(ctx)
	for _, cluster := range clusters {
		intercept(cluster, func(request context.Context, req admission.Request) admission.Response {
			ours := slices.Contains(accounts, strings.TrimPrefix(req.UserInfo.Username, accountPrefix))
			if !ours || !stores(req) || crashing.Err() != nil || !spent.Swap(true) {
				return admission.Allowed("")
			}
			select {
			case crash <- struct{}{}:
			default:
			}
			select {
			case <-request.Done():
			case <-crashing.Done():
			}
			return admission.Denied("the writer is dead")
		})
	}

	stopped := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(stopped)
		for {
			select {
			case <-crashing.Done():
				return
			case <-crash:
			}
			Expect(victim.Kill(ctx)).To(Succeed())
			kills.Add(1)
			spent.Store(false)
			restart(victim)
		}
	}()
	end := func() int32 { stop(); <-stopped; return kills.Load() }
	DeferCleanup(func() { end() })
	return end
}

// stores reports whether a request changes stored data. A dry run does not, and nor does an apply that changes nothing.
func stores(req admission.Request) bool {
	var before, after unstructured.Unstructured
	if before.UnmarshalJSON(req.OldObject.Raw) != nil || after.UnmarshalJSON(req.Object.Raw) != nil {
		return !*req.DryRun
	}
	after.SetManagedFields(before.GetManagedFields())
	return !*req.DryRun && !equality.Semantic.DeepEqual(before, after)
}

var _ = Describe("A Sandbox, when processes crash,", disruptive, Label("local"), func() {
	liveOneLife := func() {
		GinkgoHelper()
		create(hub, newSecret("login", "x"))
		create(hub, newSandboxTemplate("full", withPVC, mounting("login")))
		sandbox := run("box", on(near), from("", "full"))
		setPaused(sandbox, true)
		await(sandbox, bePaused())
		setPaused(sandbox, false)
		await(sandbox, beRunning())
		remove(hub, sandbox)
		expectNothingLeft(near)
		Expect(names(near, &corev1.SecretList{})).To(BeEmpty())

		writes, err := near.Writes()
		Expect(err).NotTo(HaveOccurred())
		created := map[string]int{}
		for _, write := range writes {
			if write.Namespace == namespace && write.Verb == "create" && write.Code == 201 {
				created[write.Resource]++
			}
		}
		Expect(created).To(And(HaveKeyWithValue("sandboxes", 1), HaveKeyWithValue("persistentvolumeclaims", 1), HaveKeyWithValue("pods", 2)))
	}

	It("converges with the hub killed between every two of its writes", func() {
		kills := crashBetweenWrites(hub, []string{"seedbed-hub", "seedbed-hub-access"}, hub, near)
		liveOneLife()
		Expect(kills()).To(BeNumerically(">=", 10))
	})

	It("freezes, thaws and updates with the seedlet killed between every two of its writes", Label("recent"), func() {
		sandbox := run("box", on(near), keeping("memory"), withResources(`requests: {cpu: 10m}`))
		kills := crashBetweenWrites(near, []string{"seedbed-seedlet"}, near)
		setPaused(sandbox, true)
		await(sandbox, beFrozen())
		change(sandbox, withResources(`requests: {cpu: 20m}`), func(d *draft) { d.pod.Spec.Containers[0].Image = "other" })
		setPaused(sandbox, false)
		await(sandbox, beUpdated(), haveItsPod(sandbox))
		main := awaitOn(near, podOf(sandbox)).Spec.Containers[0]
		Expect(main.Image).To(Equal("other"))
		Expect(main.Resources.Requests.Cpu().String()).To(Equal("20m"))
		Expect(kills()).To(BeNumerically(">=", 6))
	})

	It("converges with the seedlet killed between every two of its writes", func() {
		kills := crashBetweenWrites(near, []string{"seedbed-seedlet"}, near)
		liveOneLife()
		Expect(kills()).To(BeNumerically(">=", 10))
	})
})
