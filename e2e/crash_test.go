package e2e

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/seedbed-dev/seedbed/devfleet"
)

// crashBetweenWrites lets each life of the victim's process make one write, on any
// of the clusters, and kills it at its second. It returns the number of kills so far.
func crashBetweenWrites(victim *devfleet.Cluster, accounts []string, clusters ...*devfleet.Cluster) func() int32 {
	GinkgoHelper()
	var spent atomic.Bool
	var kills atomic.Int32
	crash := make(chan struct{}, 1)
	crashing, stop := context.WithCancel(ctx)
	for _, cluster := range clusters {
		intercept(cluster, func(request context.Context, req admission.Request) admission.Response {
			ours := slices.Contains(accounts, strings.TrimPrefix(req.UserInfo.Username, accountPrefix))
			if !ours || crashing.Err() != nil || !spent.Swap(true) {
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
	DeferCleanup(func() { stop(); <-stopped })
	return kills.Load
}

var _ = Describe("P7, any crash is safe", Label("local"), func() {
	liveOneLife := func() {
		GinkgoHelper()
		sandbox := run("box", on(near), withClaim)
		setPaused(sandbox, true)
		await(sandbox, bePaused())
		setPaused(sandbox, false)
		await(sandbox, beRunning())
		remove(hub, sandbox)
		expectNothingLeft(near)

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

	It("converges with the seedlet killed between every two of its writes", func() {
		kills := crashBetweenWrites(near, []string{"seedbed-seedlet"}, near)
		liveOneLife()
		Expect(kills()).To(BeNumerically(">=", 10))
	})
})
