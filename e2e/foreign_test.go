package e2e

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
)

// A spoke has its own queues, webhooks and controllers. These specs act as those.
var _ = Describe("What a spoke does of its own", Label("local"), func() {
	It("holds a Pod back in a queue, which is named, and is no reason to move", disruptive, func() {
		adoptNamespace(near)
		intercept(near, func(_ context.Context, req admission.Request) admission.Response {
			if req.Operation == "CREATE" && req.Kind.Kind == "Pod" {
				return mutate(req, func(pod *corev1.Pod) {
					pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "queue.test/admission"}}
				})
			}
			return admission.Allowed("")
		})
		preferred, queued := prefer(near), haveCondition("Ready", "False", "SchedulingGated", "queue.test/admission")
		sandbox := await(apply("box", preferred), queued)
		app := awaitOn(hub, create(hub, &erda.Erda{ObjectMeta: newDraft("app", preferred).ObjectMeta, Spec: erdaSpec(component("web"))}), queued)
		declare(near, `{"default":{"startTimeout":"1s"}}`)
		Consistently(fetch(hub, sandbox), 3*time.Second).Should(And(queued, beOn(near)))
		Expect(fetch(hub, app)()).To(And(queued, beOn(near)))

		patch(near, podOf(sandbox), `{"spec":{"schedulingGates":null}}`)
		await(sandbox, beRunning(), beOn(near))
	})

	It("adds to a Secret and a ServiceAccount, which keep that when the hub changes them", func() {
		secret, account := newSecret("login", "first"), &corev1.ServiceAccount{ObjectMeta: named("runner")}
		secret.Labels, secret.StringData, account.Annotations = map[string]string{"ours": "x"}, map[string]string{"old": "x"}, map[string]string{"ours": "x"}
		create(hub, secret)
		create(hub, account)
		run("box", on(near), mounting("login"), func(d *draft) { d.pod.Spec.ServiceAccountName = "runner" })
		patch(near, secret, `{"metadata":{"labels":{"theirs":"x"}},"stringData":{"theirs":"x"}}`)
		patch(near, account, `{"metadata":{"annotations":{"theirs":"x"}},"imagePullSecrets":[{"name":"mirror"}]}`)

		patch(hub, secret, `{"metadata":{"labels":null},"data":{"old":null},"stringData":{"new":"x"}}`)
		patch(hub, account, `{"metadata":{"annotations":null}}`)
		Expect(awaitOn(near, secret, HaveField("Data", HaveKey("new")))).To(And(
			HaveField("Data", And(HaveKey("theirs"), Not(HaveKey("old")))), HaveField("Labels", And(HaveKey("theirs"), Not(HaveKey("ours"))))))
		Expect(awaitOn(near, account, HaveField("Annotations", Not(HaveKey("ours"))))).To(And(HaveField("Annotations", HaveKey("theirs")), HaveField("ImagePullSecrets", HaveLen(1))))
	})

	It("restores a Secret under another field manager, which still loses the keys that the hub removes", func() {
		secret := newSecret("login", "first")
		secret.StringData = map[string]string{"changed": "1", "revoked": "x"}
		create(hub, secret)
		run("box", on(near), mounting("login"))
		Expect(near.Client.Patch(ctx, secret.DeepCopy(), jsonPatch(`[{"op":"replace","path":"/metadata/managedFields/0/manager","value":"backup-tool"}]`))).To(Succeed())

		patch(hub, secret, `{"stringData":{"changed":"2"}}`)
		awaitOn(near, secret, HaveField("Data", HaveKeyWithValue("changed", []byte("2"))))
		patch(hub, secret, `{"data":{"revoked":null}}`)
		awaitOn(near, secret, HaveField("Data", Not(HaveKey("revoked"))))
	})

	It("renumbers a named port, which is put back in place, beside what was only added", func() {
		const withPort = "version: 3\ncontainers: [{name: web, image: 'busybox:1.37', ports: [{name: http, containerPort: %d}]}]"
		app := awaitOn(hub, applyPodSpec(fmt.Sprintf(withPort, 8080)), beReady())
		service := awaitOn(near, &corev1.Service{ObjectMeta: named("site")})
		Expect(near.Client.Patch(ctx, service.DeepCopy(), jsonPatch(
			`[{"op":"replace","path":"/spec/ports/0/port","value":9090},{"op":"add","path":"/spec/ports/-","value":{"name":"mesh","port":15000}}]`))).To(Succeed())
		Expect(near.Client.Patch(ctx, deploymentOf("site"), jsonPatch(`[{"op":"replace","path":"/spec/template/spec/containers/0/ports/0/containerPort","value":9090}]`))).To(Succeed())
		expectPort := func(port int32) {
			GinkgoHelper()
			awaitOn(near, service, HaveField("UID", service.UID), HaveField("Spec.ClusterIP", service.Spec.ClusterIP),
				HaveField("Spec.Ports", ConsistOf(HaveField("Port", port), HaveField("Name", "mesh"))))
			awaitOn(near, deploymentOf("site"), HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Ports", ConsistOf(HaveField("ContainerPort", port))))))
			awaitOn(hub, app, beReady())
		}
		expectPort(8080)
		applyPodSpec(strings.Replace(fmt.Sprintf(withPort, 8081), "http", "other", 1))
		expectPort(8081)
	})

	It("refuses only updates of a Service, which is then not replaced", func() {
		spec := func(port int) string {
			return component("web", fmt.Sprintf(`network: {serviceDiscovery: [{port: %d}]}`, port))
		}
		app := awaitOn(hub, deploy("app", spec(80)), beReady())
		service := awaitOn(near, &corev1.Service{ObjectMeta: named("web")})
		refuseMatching(near, "services", `request.operation == "UPDATE"`, "Services are frozen")
		replaceSpec(app, erdaSpec(spec(81)))
		awaitOn(hub, app, haveCondition("Ready", "False", "SpokeRefused", "Services are frozen"))
		Expect(fetch(near, service)()).To(HaveField("UID", service.UID))
	})

	It("keeps changing a Deployment, which the seedlet then leaves alone until the spec changes", func() {
		app := awaitOn(hub, deploy("app", component("web")), beReady())
		haveReplicas := func(count int32) types.GomegaMatcher { return HaveField("Spec.Replicas", HaveValue(Equal(count))) }
		for range 3 {
			patch(near, deploymentOf("web"), `{"spec":{"replicas":2}}`)
			awaitOn(near, deploymentOf("web"), haveReplicas(1))
		}
		patch(near, deploymentOf("web"), `{"spec":{"replicas":2}}`)
		awaitOn(hub, app, haveCondition("SpecApplied", "False", "NotSupported", "Deployment web", "keeps changing it"))
		Consistently(fetch(near, deploymentOf("web"))).Should(haveReplicas(2))

		replaceSpec(app, erdaSpec(component("web", "replicas: 3")))
		awaitOn(hub, app, beReady(), lackCondition("SpecApplied"))
		Expect(fetch(near, deploymentOf("web"))()).To(haveReplicas(3))
	})

	It("fills its nodes with placeholder Pods, whose room a Sandbox gets", func() {
		node, class := offer(near, 1), create(near, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Value: -10})
		adoptNamespace(near)
		holding := func(name, priorityClass string) *corev1.Pod {
			pod := &corev1.Pod{ObjectMeta: named(name), Spec: newDraft("", needing(1)).pod.Spec}
			pod.Spec.NodeName, pod.Spec.PriorityClassName = node, priorityClass
			Eventually(func() error { return near.Client.Create(ctx, pod) }).Should(Succeed()) // The API server may not know the class yet.
			return pod
		}
		DeferCleanup(remove[*corev1.Pod], near, holding("placeholder", class.Name))
		busy := holding("busy", "")
		awaitOn(hub, seedOf(near), HaveField("Status.Others", HaveKey(widget())))
		sandbox := await(apply("box", needing(1)), beUnplaced(string(widget())))
		remove(near, busy)
		await(sandbox, beOn(near))
	})
})

var _ = Describe("A sidecar that a spoke adds", Label("kind"), func() {
	It("does not keep a Sandbox from finishing, and is stopped with the logs kept", func() {
		sidecar := offerRuntime(near, `{"containers":[{"name":"proxy","image":"`+image+`","command":["sleep","inf"]}]}`)
		sandbox := await(apply("box", withRuntime(sidecar), running("echo done")), inPhase(agents.SandboxSucceeded))
		awaitOn(near, podOf(sandbox), HaveField("Status.ContainerStatuses", HaveEach(HaveField("State.Terminated", Not(BeNil())))))
		await(sandbox, inPhase(agents.SandboxSucceeded), lackCondition("PodStopping"))
		Expect(logs(sandbox, "main")).To(Equal("done\n"))
	})
})

var _ = Describe("A Pod with no grace period", Label("containers"), func() {
	It("gets one second, so that it exists until its containers have stopped", func() {
		sandbox := run("box", on(near), func(d *draft) { d.pod.Spec.TerminationGracePeriodSeconds = new(int64(0)) })
		awaitOn(near, podOf(sandbox), HaveField("Spec.TerminationGracePeriodSeconds", HaveValue(BeEquivalentTo(1))))
	})
})
