package e2e

import (
	"fmt"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// widget returns an extended resource that only this spec uses, so that specs do not compete for capacity.
func widget() corev1.ResourceName { return corev1.ResourceName("seedbed.test/" + namespace) }

func needing(widgets int) option {
	return withResources(fmt.Sprintf(`limits: {%s: %d}`, widget(), widgets))
}

func withPriority(priority int) option {
	return withAnnotation(agents.PriorityAnnotation, strconv.Itoa(priority))
}

// offer gives the spoke's first nodes that many widgets each, as a device plugin would, and waits until the hub knows.
func offer(spoke *devfleet.Cluster, widgets ...int) (firstNode string) {
	GinkgoHelper()
	nodes, total := &corev1.NodeList{}, 0
	Expect(spoke.Client.List(ctx, nodes)).To(Succeed())
	set := func(node *corev1.Node, value string) error {
		return spoke.Client.Status().Patch(ctx, node, mergePatch(`{"status":{"capacity":{%[1]q:%[2]s},"allocatable":{%[1]q:%[2]s}}}`, widget(), value))
	}
	for i, count := range widgets {
		Expect(set(&nodes.Items[i], strconv.Itoa(count))).To(Succeed())
		DeferCleanup(set, &nodes.Items[i], "null")
		total += count
	}
	awaitOn(hub, seedOf(spoke), HaveField("Status.Capacity", haveWidgets(total)))
	return nodes.Items[0].Name
}

func haveWidgets(count int) types.GomegaMatcher {
	return HaveKeyWithValue(widget(), BeComparableTo(resource.MustParse(strconv.Itoa(count))))
}

func beUnplaced(words ...string) types.GomegaMatcher {
	return haveCondition("Placed", "False", "NoSeedFits", words...)
}

func beOn(spoke *devfleet.Cluster) types.GomegaMatcher {
	return HaveField("Labels", HaveKeyWithValue(seedbed.SeedLabel, spoke.Name))
}

// declare gives a Seed those datacenters until the spec ends.
func declare(spoke *devfleet.Cluster, datacenters string) {
	GinkgoHelper()
	patchForSpec(hub, seedOf(spoke), `{"spec":{"datacenters":`+datacenters+`}}`, `{"spec":{"datacenters":null}}`)
	awaitHealthy(spoke)
}

var _ = Describe("Capacity", func() {
	It("counts other owners' Pods, shows in the Seed's status, and goes to a waiting workload once it is free", func() {
		node := offer(far, 3)
		adoptNamespace(far)
		foreign := create(far, &corev1.Pod{ObjectMeta: named("foreign"), Spec: newDraft("", needing(2), func(d *draft) { d.pod.Spec.NodeName = node }).pod.Spec})
		awaitOn(hub, seedOf(far), HaveField("Status.Others", haveWidgets(2)), HaveField("Status.Free", haveWidgets(1)))
		sandbox := await(apply("box", needing(2)), beUnplaced("1 has insufficient total "+string(widget())))

		remove(far, foreign)
		await(sandbox, beRunning(), beOn(far))
		awaitOn(hub, seedOf(far), HaveField("Status.Others", Not(HaveKey(widget()))),
			HaveField("Status.Datacenters", HaveKeyWithValue("default", And(HaveField("Used", haveWidgets(2)), HaveField("Free", haveWidgets(1))))))
	})

	It("rules out a Pod that fits on no single node, and lets later workloads pass it", Label("local"), func() {
		offer(near, 2, 2)
		await(apply("huge", needing(3), withPriority(9)), beUnplaced("1 has no node that is big enough"))
		run("small", needing(2))
	})

	It("is freed when a Sandbox pauses or finishes, and a resume waits for it", func() {
		offer(near, 1)
		first := run("first", needing(1))
		second := await(apply("second", needing(1)), beUnplaced("1 has insufficient free "+string(widget())))
		setPaused(first, true)
		await(second, beRunning())

		setPaused(first, false)
		await(first, inPhase(agents.SandboxPaused), haveCondition("Admitted", "False", "NoRoom", near.Name, "insufficient free"))
		Expect(fetch(near, first)()).To(HaveField("Spec.Paused", true))
		remove(near, podOf(second))
		await(second, inPhase(agents.SandboxFailed))
		await(first, beRunning(), beOn(near), lackCondition("Admitted"))
	})

	It("is freed when a timer pauses a Sandbox, and kept by a freeze", func() {
		offer(near, 2)
		frozen, timed := run("frozen", needing(1), keeping("memory")), run("timed", needing(1))
		setPaused(frozen, true)
		await(frozen, beFrozen())
		second := await(apply("second", needing(1), withPriority(1)), beUnplaced())
		third := await(apply("third", needing(1)), beUnplaced())
		setTimer(timed, "pauseTime", in(0))
		await(second, beRunning())
		Consistently(fetch(hub, third)).Should(beUnplaced())
	})

	It("is reserved for a large workload against smaller ones of lower priority", func() {
		offer(near, 2)
		first := run("first", needing(1))
		large := await(apply("large", needing(2), withPriority(1)), beUnplaced("insufficient free"))
		small := await(apply("small", needing(1)), beUnplaced("reserved for a higher-priority workload"))
		remove(hub, first)
		await(large, beRunning())
		await(small, beUnplaced("insufficient free"))
	})

	It("takes RuntimeClasses and StorageClasses into account", func() {
		sandbox := await(apply("box", withPVC, func(d *draft) {
			d.pod.Spec.RuntimeClassName, d.claims[0].Spec.StorageClassName = &namespace, &namespace
		}), beUnplaced("lack RuntimeClass "+namespace))
		create(far, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Handler: "runc"})
		await(sandbox, beUnplaced("1 lacks StorageClass "+namespace))
		standard := awaitOn(far, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "standard"}})
		standard.ObjectMeta = metav1.ObjectMeta{Name: namespace}
		create(far, standard)
		await(sandbox, beRunning(), beOn(far))
		remove(hub, sandbox) // The Sandbox is deleted while its classes still exist.
	})

	It("counts once for datacenters that share nodes, and workloads stay in a datacenter that is removed", disruptive, func() {
		declare(near, `{"a":{},"b":{}}`)
		offer(near, 1)
		first := run("first", needing(1), selecting(seedbed.DatacenterLabel+"=a"))
		second := await(apply("second", needing(1), selecting(seedbed.DatacenterLabel+"=b")), beUnplaced("1 has insufficient free"))

		patch(hub, seedOf(near), `{"spec":{"datacenters":{"a":null}}}`)
		awaitOn(hub, seedOf(near), HaveField("Status.Datacenters", HaveKeyWithValue("a", HaveField("Message", ContainSubstring("no longer declared")))))
		Consistently(fetch(hub, second)).Should(beUnplaced("1 has insufficient free"))
		await(first, beRunning(), haveItsPod(first))
		remove(hub, first)
		await(second, beRunning())
	})

	It("can be declared, and a resize then waits for it", disruptive, Label("recent"), func() {
		declare(near, `{"default":{"capacity":{"cpu":"30m"}}}`)
		growing, other := run("growing", on(near), withResources(`requests: {cpu: 10m}`)), run("other", on(near), withResources(`requests: {cpu: 20m}`))
		change(growing, withResources(`requests: {cpu: 20m}`))
		await(growing, haveCondition("Admitted", "False", "NoRoom", "insufficient free cpu"))
		change(other, withResources(`requests: {cpu: 10m}`))
		await(growing, beUpdated(), haveItsPod(growing))
	})

	It("is never negative", func() {
		Expect(hub.Client.Patch(ctx, seedOf(near), mergePatch(`{"spec":{"datacenters":{"a":{"capacity":{"cpu":"-1"}}}}}`), client.DryRunAll)).
			To(MatchError(ContainSubstring("must not be negative")))
		await(apply("box", withResources(`requests: {memory: -1Gi}`)), haveCondition("Placed", "False", "InvalidSpec", "requests[memory]", "negative"))
	})
})
