package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

var _ = Describe("Isolation between spokes: the hub", disruptive, func() {
	// These compare the order of events, not times: the work on near is done
	// before the hub has given up on far, so it cannot have waited for far.
	It("starts, and serves the other spokes, while one accepts connections and never answers", func() {
		kill(hub)
		cut(far)
		restart(hub)
		run("box", on(near))
		Expect(fetch(hub, seedOf(far))()).To(seedInPhase("Healthy"))

		awaitOn(hub, seedOf(far), haveSeedCondition("Reachable", "False", "ProbeFailed", "no answer"))
		Expect(far.Heal()).To(Succeed())
		run("later", on(far))
	})

	It("keeps a spoke whose writes hang from occupying the other spokes' workers", Label("local"), func() {
		run("warm", on(near))
		adoptNamespace(far)
		var hanging, givenUp atomic.Int32
		hung, release := context.WithCancel(ctx)
		intercept(far, func(request context.Context, _ admission.Request) admission.Response {
			hanging.Add(1)
			select {
			case <-request.Done():
				givenUp.Add(1)
			case <-hung.Done():
			}
			return admission.Allowed("")
		})
		DeferCleanup(release)

		for i := range 40 {
			apply(fmt.Sprintf("stuck-%d", i), on(far))
		}
		Eventually(hanging.Load).Should(BeNumerically(">=", 16))
		run("box", on(near))
		Expect(givenUp.Load()).To(BeZero())
		Expect(hanging.Load()).To(BeNumerically("==", 16), "one Seed has at most 16 calls under way")

		release()
		awaitOn(hub, seedOf(far), HaveField("Status.Summary", HaveKeyWithValue("Sandbox", HaveField("Phases", map[string]int64{"Running": 40}))))
	})

	It("works with a distant spoke", func() {
		Expect(far.Delay(300 * time.Millisecond)).To(Succeed())
		DeferCleanup(far.Heal)
		began := time.Now()
		remove(hub, run("box", on(far)))
		Expect(time.Since(began)).To(BeNumerically(">", 600*time.Millisecond))
		expectNothingLeft(far)
	})
})

var _ = Describe("Truthful status: the hub", disruptive, func() {
	It("turns a silent spoke unreachable within 15 s, and its workloads Ready=Unknown, until it is back", func() {
		sandbox, deleted := run("box", on(far)), run("doomed", on(far))
		cut(far)
		Eventually(fetch(hub, seedOf(far)), 15*time.Second).Should(haveSeedCondition("Reachable", "False", "ProbeFailed"))
		await(sandbox, inPhase("Running"), haveCondition("Ready", "Unknown", "SeedUnreachable", far.Name, "since"))
		awaitOn(hub, seedOf(far), HaveField("Status.Summary", HaveKeyWithValue("Sandbox",
			HaveField("Conditions", HaveKeyWithValue("Ready", seedbed.ConditionCounts{Unknown: 2})))))

		By("deferring a change and a deletion meanwhile")
		patch(hub, sandbox, `{"spec":{"pauseTime":"2040-01-01T00:00:00Z"}}`)
		await(sandbox, haveCondition("Dispatched", "False", "UpdatePending", "unreachable"))
		Expect(hub.Client.Delete(ctx, deleted)).To(Succeed())
		await(deleted, inPhase("Terminating"), haveCondition("Withdrawn", "False", "SeedUnreachable"))

		Expect(far.Heal()).To(Succeed())
		await(sandbox, beRunning(), HaveField("Status.PodInfo", sandbox.Status.PodInfo))
		awaitGone(hub, deleted)
	})

	It("reports a generation only once the spoke has acted on it", func() {
		sandbox := run("box", on(far))
		By("putting the spoke's generation far ahead of the hub's")
		for i := range 5 {
			patch(far, sandbox, `{"spec":{"pauseTime":"204%d-01-01T00:00:00Z"}}`, i)
		}
		awaitOn(far, sandbox, beCurrent())
		kill(far)

		By("pausing and resuming, which ends in the spec that the spoke has already acted on")
		setPaused(sandbox, true)
		awaitOn(far, sandbox, HaveField("Spec.Paused", true))
		setPaused(sandbox, false)
		awaitOn(far, sandbox, HaveField("Spec.Paused", false))
		Consistently(fetch(hub, sandbox), 3*time.Second).Should(And(
			HaveField("Status.ObservedGeneration", int64(1)),
			HaveField("Status.Conditions", ContainElement(And(HaveField("Type", "Ready"), HaveField("ObservedGeneration", int64(1)))))))

		restart(far)
		await(sandbox, beRunning(), HaveField("Status.ObservedGeneration", int64(3)))
	})

	It("does not treat a copy as gone while an unanswered create may still take effect", prioritySlow, func() {
		run("warm", on(far))
		cut(far)
		sandbox := await(apply("box", on(far)), haveCondition("Dispatched", "False", "SeedUnreachable"))
		Expect(hub.Client.Delete(ctx, sandbox)).To(Succeed())
		Expect(far.Heal()).To(Succeed())
		Consistently(fetch(hub, sandbox), 8*time.Second).Should(HaveField("DeletionTimestamp", Not(BeNil())))
		awaitGone(hub, sandbox)
		Expect(names(far, &agents.SandboxList{})).To(ConsistOf("warm"))
	})
})

var _ = Describe("Objects that Seedbed did not create: the hub", func() {
	It("waits for a Sandbox of the same name, and never changes or deletes it", func() {
		adoptNamespace(near)
		foreign := create(near, newSandbox("box"))
		taken := haveCondition("Dispatched", "False", "NameTaken", namespace+"/box")
		remove(hub, await(apply("box", on(near)), taken))
		sandbox := await(apply("box", on(near)), taken)
		Expect(fetch(near, foreign)()).To(HaveField("ResourceVersion", foreign.ResourceVersion))
		Expect(names(near, &corev1.PodList{})).To(BeEmpty())

		Expect(near.Client.Delete(ctx, foreign)).To(Succeed())
		remove(hub, await(sandbox, beRunning()))
	})

	It("leaves an orphaned copy alone, and does not hand it to a new Sandbox of its name", disruptive, func() {
		sandbox := run("box", on(near))
		kill(hub)
		patch(hub, sandbox, `{"metadata":{"finalizers":null}}`)
		remove(hub, sandbox)
		restart(hub)

		successor := await(apply("box", on(near)), haveCondition("Dispatched", "False", "NameTaken"), inPhase("Pending"))
		remove(hub, successor)
		Expect(fetch(near, podOf(sandbox))()).To(And(HaveField("UID", sandbox.Status.PodInfo.PodUID), HaveField("DeletionTimestamp", BeNil())))
		remove(near, sandbox)
	})

	It("uses a spoke's own namespace only once its admin has labelled it", func() {
		own := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
		Expect(near.Client.Create(ctx, own)).To(Succeed())
		sandbox := await(apply("box", on(near)), haveCondition("Dispatched", "False", "NamespaceNotAdopted", "seedbed.dev/adopted=true"))
		Expect(fetch(near, own)()).To(HaveField("ResourceVersion", own.ResourceVersion))

		patch(near, own, `{"metadata":{"labels":{"seedbed.dev/adopted":"true"}}}`)
		await(sandbox, beRunning())
	})

	It("neither adopts nor deletes a Pod or a PVC of the same name", func() {
		adoptNamespace(near)
		d := &draft{pod: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "theirs", Image: image}}, TerminationGracePeriodSeconds: new(int64(1))}}}
		pod := podOf(newSandbox("one"))
		pod.Spec = *d.pod.Spec.DeepCopy()
		withPVC(d)
		claim := &d.claims[0]
		claim.Namespace, claim.Name, claim.Spec.AccessModes = namespace, "data-two", []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		foreign := []client.Object{create(near, pod), create(near, claim)}

		remove(hub, await(apply("one", on(near)), haveCondition("Ready", "False", "PodCreateFailed", "already has a Pod one")))
		remove(hub, await(apply("two", on(near), withPVC), haveCondition("Ready", "False", "PodCreateFailed", "already has a PVC data-two")))
		for _, obj := range foreign {
			Expect(near.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
			Expect(obj).To(And(HaveField("DeletionTimestamp", BeNil()), HaveField("OwnerReferences", BeEmpty())))
		}
	})
})

var _ = Describe("A fleet at rest", disruptive, Label("local"), func() {
	It("writes nothing for settled workloads, through restarts and a spoke's webhook", func() {
		intercept(near, func(_ context.Context, req admission.Request) admission.Response {
			if req.Resource.Resource != "sandboxes" || req.SubResource != "" || req.Operation == "DELETE" {
				return admission.Allowed("")
			}
			return mutate(req, func(s *agents.Sandbox) { s.Labels["team"], s.Spec.PersistentContents = "rewritten", []string{"ip"} })
		})
		running := run("running", on(near), withPVC, func(d *draft) { d.Labels = map[string]string{"team": "a"} })
		Expect(awaitOn(near, running).Labels).To(HaveKeyWithValue("team", "rewritten"))
		await(apply("paused", on(near), func(d *draft) { d.Spec.Paused = true }), bePaused())
		await(apply("finished", on(near), exiting("0")), inPhase("Succeeded"))
		await(apply("waiting", selecting("no=such")), haveCondition("Placed", "False", "NoSeedFits"))
		await(apply("invalid", on(near), func(d *draft) { d.pod.Labels = map[string]string{"a a": "", "b b": "", "c c": "", "d d": ""} }),
			haveCondition("Ready", "False", "PodCreateFailed", "a a"))
		Eventually(names).WithArguments(hub, &corev1.EventList{}).Should(ConsistOf(HavePrefix("waiting."), HavePrefix("invalid.")))

		writes := func() []string {
			return slices.DeleteFunc(slices.Concat(writesBySeedbed(hub), writesBySeedbed(near)), func(write string) bool {
				// The refused create is retried.
				return strings.HasSuffix(write, " canary") || strings.HasSuffix(write, "create pods invalid")
			})
		}
		var settled []string
		Eventually(func() bool { // The audit log lags behind the watch.
			before := settled
			settled = writes()
			return slices.Equal(before, settled)
		}).WithPolling(time.Second).Should(BeTrue())

		restart(hub)
		restart(near)
		run("canary", on(near))
		Consistently(writes, 4*time.Second, time.Second).Should(Equal(settled))
	})

	It("writes totals at most every 2 s, and at rest only heartbeats", func() {
		times := func(cluster *devfleet.Cluster, resource, name string, since time.Time) (found []time.Time) {
			writes, err := cluster.Writes()
			Expect(err).NotTo(HaveOccurred())
			for _, write := range writes {
				if strings.HasPrefix(write.Resource, resource) && write.Name == name && write.Time.After(since) {
					found = append(found, write.Time)
				}
			}
			return found
		}
		began := time.Now()
		for i := 0; time.Since(began) < 6*time.Second; i++ {
			run(fmt.Sprint("box-", i), on(near))
		}
		deleteSandboxes()
		awaitOn(hub, seedOf(near), HaveField("Status.Workloads", int64(0)))
		awaitOn(hub, theFleet(), HaveField("Status.Workloads", int64(0)))
		for resource, name := range map[string]string{"seeds": near.Name, "fleets": seedbed.FleetName} {
			most := int(time.Since(began)/(2*time.Second)) + 2 // The 2 are the first write and one heartbeat.
			Expect(len(times(hub, resource, name, began))).To(And(BeNumerically(">=", 2), BeNumerically("<=", most)), resource)
		}

		rest := time.Now()
		Consistently(func() int {
			return max(len(times(hub, "seeds", near.Name, rest)), len(times(hub, "fleets", seedbed.FleetName, rest)), len(times(near, "seedlets", seedbed.SeedletName, rest)))
		}, 8*time.Second, time.Second).Should(BeNumerically("<=", 1))
	})
})

var _ = Describe("The write budget", disruptive, Label("local"), func() {
	It("is a binding, a create and a status write, and one more to delete", func() {
		// The budget holds only if the spoke answers within a second. On a busy machine, retry until it does.
		attempt := 0
		var sandbox *agents.Sandbox
		Eventually(func() time.Duration {
			attempt++
			began := time.Now()
			sandbox = run(fmt.Sprintf("box-%d", attempt), on(near))
			remove(hub, sandbox)
			return time.Since(began)
		}).Should(BeNumerically("<", time.Second))

		by := func(cluster *devfleet.Cluster, account string) func() []string {
			return func() []string {
				var writes []string
				for _, write := range writesBySeedbed(cluster) {
					if rest, ok := strings.CutPrefix(write, account+": "); ok && strings.HasSuffix(rest, " "+sandbox.Name) {
						writes = append(writes, strings.TrimSuffix(rest, " "+sandbox.Name))
					}
				}
				return writes
			}
		}
		onHub, onSpoke := by(hub, "seedbed-hub"), by(near, "seedbed-hub-access")
		Eventually(onHub).Should(ConsistOf("patch sandboxes", "update sandboxes/status", "patch sandboxes"))
		Consistently(onHub).Should(HaveLen(3))
		Expect(onSpoke()).To(ConsistOf("create sandboxes", "delete sandboxes"))
		Expect(names(hub, &corev1.EventList{})).To(BeEmpty())
	})
})
