package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// namespaceWorkers is how many writes a hub controller has in flight for one namespace.
const namespaceWorkers = 4

// priorities splits the spec's Sandboxes into those that run and those that wait for capacity, each by descending priority.
type priorities struct{ Running, Waiting, Other []int }

func readPriorities() (s priorities, err error) {
	list := &agents.SandboxList{}
	err = hub.Client.List(ctx, list, client.InNamespace(namespace))
	for i := range list.Items {
		sandbox, group := &list.Items[i], &s.Other
		if waits, _ := beUnplaced("insufficient free " + string(widget())).Match(sandbox); waits && sandbox.Labels[seedbed.SeedLabel] == "" {
			group = &s.Waiting
		} else if sandbox.Status.Phase == agents.SandboxRunning {
			group = &s.Running
		}
		priority, _ := strconv.Atoi(sandbox.Annotations[agents.PriorityAnnotation])
		*group = append(*group, priority)
	}
	slices.Sort(s.Waiting)
	slices.Reverse(s.Waiting)
	return s, err
}

var _ = Describe("A burst of 200 Sandboxes with capacity for 50", disruptive, Label("local"), func() {
	box := func(priority int) *agents.Sandbox {
		return newSandbox(fmt.Sprint("box-", priority), needing(1), withPriority(priority))
	}

	It("places exactly 50, though the hub is killed midway, and the rest in order of priority", prioritySlow, func() {
		offer(near, 15, 15)
		offer(far, 10, 10)
		var bindings atomic.Int32
		alive, died := context.WithCancel(ctx)
		intercept(hub, func(_ context.Context, req admission.Request) admission.Response {
			if req.UserInfo.Username == accountPrefix+"seedbed-hub" && req.Resource.Resource == "sandboxes" && req.SubResource == "" && bindings.Add(1) > 20 {
				<-alive.Done()
			}
			return admission.Allowed("")
		})
		DeferCleanup(died)

		var creating sync.WaitGroup
		for i := range 200 {
			creating.Go(func() {
				defer GinkgoRecover()
				Expect(hub.Client.Create(ctx, box(i*37%200))).To(Succeed())
			})
		}
		Eventually(bindings.Load).Should(BeNumerically(">=", 20+namespaceWorkers))
		kill(hub)
		died()
		remove(hub, &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
		restart(hub)
		creating.Wait()

		Eventually(readPriorities).WithPolling(time.Second).Should(And(HaveField("Running", HaveLen(50)), HaveField("Waiting", HaveLen(150))))
		Expect(names(near, &agents.SandboxList{})).To(HaveLen(30))
		Expect(names(far, &agents.SandboxList{})).To(HaveLen(20))

		for _, freed := range []int{1, 1, 1, 7, 40, 50, 50} {
			before, err := readPriorities()
			Expect(err).NotTo(HaveOccurred())
			for _, priority := range before.Running[:freed] {
				Expect(hub.Client.Delete(ctx, box(priority))).To(Succeed())
			}
			Eventually(readPriorities).WithPolling(time.Second).Should(And(
				HaveField("Running", ConsistOf(slices.Concat(before.Running[freed:], before.Waiting[:freed]))),
				HaveField("Waiting", HaveLen(len(before.Waiting)-freed)), HaveField("Other", BeEmpty())))
		}
	})
})
