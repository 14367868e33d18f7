package e2e

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// shell runs a script in a Sandbox's container main, and returns what it prints.
func shell(sandbox *agents.Sandbox, script string) (string, error) {
	return execute(spokeOf(sandbox), client.ObjectKeyFromObject(sandbox), "main", script)
}

func execute(spoke *devfleet.Cluster, pod client.ObjectKey, container, script string) (string, error) {
	config := spoke.Config
	url := kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: container, Command: []string{"sh", "-c", script}, Stdout: true}, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewWebSocketExecutor(config, "GET", url.String())
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var output strings.Builder
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &output})
	return strings.TrimSpace(output.String()), err
}

func logs(sandbox *agents.Sandbox, container string) string {
	GinkgoHelper()
	output, err := kubernetes.NewForConfigOrDie(spokeOf(sandbox).Config).CoreV1().Pods(sandbox.Namespace).
		GetLogs(sandbox.Name, &corev1.PodLogOptions{Container: container}).Timeout(time.Minute).DoRaw(ctx)
	Expect(err).NotTo(HaveOccurred())
	return string(output)
}

var _ = Describe("A real container", Label("kind"), func() {
	It("resolves Service names", func() {
		await(apply("box", running("nslookup kubernetes.default.svc.cluster.local")), inPhase(agents.SandboxSucceeded))
	})

	It("finds its PVC's data again after a pause, and no other files", func() {
		sandbox := run("box", withPVC)
		Expect(shell(sandbox, "echo kept >/data/mark; touch /lost")).Error().NotTo(HaveOccurred())
		setPaused(sandbox, true)
		await(sandbox, bePaused())
		setPaused(sandbox, false)
		await(sandbox, beRunning())
		Expect(shell(sandbox, "test ! -e /lost && cat /data/mark")).To(Equal("kept"))
	})

	It("has the cause of its failure shown on the hub", func() {
		setLevel(hub, "privileged")
		hungry := apply("hungry", running("sleep 1; exec tail /dev/zero"), withResources(`limits: {memory: 32Mi}`))
		unmountable := apply("unmountable", func(d *draft) {
			d.pod.Spec.Volumes = *decode[[]corev1.Volume](`[{name: v, hostPath: {path: /no/such, type: Directory}}]`)
			d.pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "v", MountPath: "/v"}}
		})
		crashing := apply("crashing", func(d *draft) { d.pod.Spec.Containers[0].Command = []string{"no-such-program"} })
		evicted := run("evicted", func(d *draft) { d.pod.Spec.TerminationGracePeriodSeconds = new(int64(5)) })
		Expect(spokeOf(evicted).Client.SubResource("eviction").Create(ctx, podOf(evicted), &policyv1.Eviction{})).To(Succeed())

		await(hungry, inPhase("Failed"), haveCondition("Ready", "False", "Failed", "code 137", "OOMKilled"))
		await(unmountable, inPhase("Pending"), haveCondition("Ready", "False", "PodPending", "FailedMount", "/no/such"))
		await(crashing, haveCondition("Ready", "False", "StartContainerFailed", "executable file not found"))
		await(evicted, inPhase("Failed"), haveCondition("Ready", "False", "PodLost", "EvictionByEvictionAPI"))
	})

	It("waits for a quota, and says so", func() {
		adoptNamespace(near)
		quota := create(near, &corev1.ResourceQuota{ObjectMeta: named("none"), Spec: *decode[corev1.ResourceQuotaSpec](`hard: {pods: 0}`)})
		awaitOn(near, quota, HaveField("Status.Hard", Not(BeEmpty())))
		sandbox := await(apply("box", on(near)), haveCondition("Ready", "False", "PodCreateFailed", "exceeded quota"))
		awaitEvent("PodCreateFailed", "exceeded quota")
		remove(near, quota)
		await(sandbox, beRunning())
	})
})
