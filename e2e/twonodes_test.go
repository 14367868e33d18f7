package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// On kind, the spoke far has two nodes: its control plane and one worker.
const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

// onControlPlane matches a node of every spoke, so a Sandbox with it could fail over.
func onControlPlane(d *draft) { d.pod.Spec.NodeSelector = map[string]string{controlPlaneLabel: ""} }

func onWorker(d *draft) {
	d.pod.Spec.Affinity = decode[corev1.Affinity](`nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
		{matchExpressions: [{key: ` + controlPlaneLabel + `, operator: DoesNotExist}]}]}}`)
}

// seedlets returns the ready seedlet Pods of far, by node.
func seedlets() map[string]*corev1.Pod {
	GinkgoHelper()
	pods, byNode := &corev1.PodList{}, map[string]*corev1.Pod{}
	Expect(far.Client.List(ctx, pods, client.MatchingLabels{"app.kubernetes.io/name": "seedbed-seedlet"})).To(Succeed())
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
			byNode[pod.Spec.NodeName] = &pod
		}
	}
	return byNode
}

// leadFrom restarts the seedlet, and makes the one on that node the leader, which is the worse case if the node is lost.
func leadFrom(node string) {
	GinkgoHelper()
	restart(far)
	Eventually(seedlets).Should(HaveLen(2), "by default, each node has a seedlet")
	// The successor of a deleted leader may take the Lease before the standby does, and is then deleted too.
	Eventually(func() string {
		leader := ptr.Deref(awaitOn(far, seedletLease()).Spec.HolderIdentity, "")
		for other, pod := range seedlets() {
			if other != node && pod.Name == leader {
				Expect(far.Client.Delete(ctx, pod)).To(Succeed())
			}
		}
		return leader
	}).Should(Equal(seedlets()[node].Name))
	Eventually(seedlets).Should(HaveLen(2))
}

var _ = Describe("A spoke with two nodes", disruptive, Label("kind"), func() {
	var (
		worker string
		// holder runs on the worker and has data. The bystanders run on the other node, and would fail over after a short outage.
		holder     *agents.Sandbox
		bystanders []*agents.Sandbox
	)
	BeforeEach(func() {
		holder = run("holder", on(far), onWorker, withPVC)
		worker = holder.Status.NodeName
		harness.Success(shell(holder, "echo kept >/data/mark"))
		leadFrom(worker)
		bystanders = []*agents.Sandbox{
			run("replaceable", failing("replace", `mode: Replace, after: 10s`), onControlPlane), run("fenced", failing("fenced", `mode: Fenced, after: 1m`), onControlPlane),
		}
		Expect(bystanders).To(HaveEach(beOn(far)))
	})
	// A Sandbox that keeps its resource version has never been unready, frozen, unknown or moved.
	expectNoOutage := func() {
		GinkgoHelper()
		for _, sandbox := range bystanders {
			Expect(fetch(hub, sandbox)()).To(HaveField("ResourceVersion", sandbox.ResourceVersion))
		}
		Expect(tombstones()).To(BeEmpty())
	}
	kubectl := func(args ...string) {
		GinkgoHelper()
		harness.Success(harness.Run(ctx, "kubectl", append(args, "--kubeconfig", far.Kubeconfig)...))
	}

	It("loses no data and fails nothing over when the leading seedlet's node is drained", func() {
		DeferCleanup(kubectl, "uncordon", worker)
		kubectl("drain", worker, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=2m")
		await(holder, beInterrupted("PodLost", "evicted"))
		run("next", on(far))
		Expect(harness.Run(ctx, binary, "doctor", "--kubeconfig", far.Kubeconfig)).To(ContainSubstring("The seedlet runs only on node"))

		kubectl("uncordon", worker)
		setPaused(holder, false)
		await(holder, beRunning(), lackCondition("DataLost"))
		Expect(shell(holder, "cat /data/mark")).To(Equal("kept"))
		expectNoOutage()
	})

	It("loses no data and fails nothing over when the leading seedlet's node dies", func() {
		DeferCleanup(far.StartNode, ctx, worker)
		Expect(far.StopNode(ctx, worker)).To(Succeed())
		await(holder, inPhase("Running"), haveCondition("Ready", "False", "PodReady", "node "+worker+" is not ready"))
		run("next", on(far))
		// By now, the outage has lasted longer than the heartbeat's timeout and the grace period together.
		Consistently(fetch(hub, seedOf(far)), 15*time.Second, time.Second).Should(seedInPhase("Healthy"))
		expectNoOutage()

		Expect(far.StartNode(ctx, worker)).To(Succeed())
		await(holder, beRunning(), HaveField("Status.PodInfo.PodUID", holder.Status.PodInfo.PodUID), lackCondition("DataLost"))
		Eventually(shell).WithArguments(holder, "cat /data/mark").Should(Equal("kept"))
		expectNoOutage()
	})
})
