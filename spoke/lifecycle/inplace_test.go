package lifecycle

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func parse(g Gomega, sandbox *agents.Sandbox) *sandboxpod.Template {
	template, err := sandboxpod.Parse(sandbox)
	g.Expect(err).NotTo(HaveOccurred())
	return template
}

// with returns a template whose container, main, has those fields.
func with(g Gomega, fields string) *sandboxpod.Template {
	return parse(g, sandboxtest.WithTemplate(`{spec: {restartPolicy: Always, containers: [{name: main, `+fields+`}]}}`))
}

func start(g Gomega, template *sandboxpod.Template) *corev1.Pod {
	pod, err := template.Pod(sandboxpod.SpokeSettings{})
	g.Expect(err).NotTo(HaveOccurred())
	pod.Status.Phase = corev1.PodRunning
	runs(pod, "first")
	return pod
}

func runs(pod *corev1.Pod, id string) {
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "main", ContainerID: id, Resources: pod.Spec.Containers[0].Resources.DeepCopy(), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
	}}
}

func TestAnImageChangesAnyNumberOfTimes(t *testing.T) {
	g := NewWithT(t)
	good, bad := with(g, "image: good"), with(g, "image: bad")
	pod := start(g, good)
	g.Expect(Patched(good, pod)).To(BeNil())
	g.Expect(UpdateProgress(good, pod, nil)).To(BeZero())

	for round := range 3 {
		g.Expect(CheckInPlace(bad, pod)).To(Succeed())
		pod = Patched(bad, pod)
		g.Expect(pod.Spec.Containers[0].Image).To(Equal("bad"))
		g.Expect(UpdateProgress(bad, pod, nil)).To(And(HaveField("Reason", "InplaceUpdating"), HaveField("Restarting", true)), "while the old container runs")
		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
		g.Expect(UpdateProgress(bad, pod, nil)).To(And(HaveField("Reason", "Failed"), HaveField("Message", ContainSubstring("ErrImagePull"))))

		pod = Patched(good, pod)
		runs(pod, fmt.Sprint(round))
		g.Expect(UpdateProgress(good, pod, nil).Reason).To(Equal("Succeeded"))
	}
}

func TestAChangeUndoneBeforeTheKubeletSawItSucceeds(t *testing.T) {
	g := NewWithT(t)
	good := with(g, "image: good")
	pod := Patched(good, Patched(with(g, "image: other"), start(g, good)))
	g.Expect(UpdateProgress(good, pod, nil).Reason).To(Equal("Succeeded"))
}

func TestWhatOthersPutOnThePodStays(t *testing.T) {
	g := NewWithT(t)
	template := func(label string) *sandboxpod.Template {
		return parse(g, sandboxtest.WithTemplate(`{metadata: {labels: {`+label+`: x}}, spec: {containers: [{name: main, image: a}]}}`))
	}
	pod := start(g, template("old"))
	pod.Labels["mesh"], pod.Spec.Containers[0].Image = "x", "mirror/a"
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy", Image: "proxy"})

	patched := Patched(template("new"), pod)
	g.Expect(patched.Spec).To(Equal(pod.Spec))
	g.Expect(patched.Labels).To(And(HaveKey("new"), HaveKey("mesh"), Not(HaveKey("old"))))
	g.Expect(Resized(patched)).To(BeNil())
}

func TestAResizeIsDoneWhenTheNodeSaysSo(t *testing.T) {
	g := NewWithT(t)
	larger := with(g, "image: a, resources: {limits: {cpu: 2}}")
	pod := start(g, with(g, "image: a, resources: {limits: {cpu: 1}}"))
	pod.Spec.Containers[0].Resources.Limits[corev1.ResourceMemory] = resource.MustParse("1Gi") // as a LimitRange does

	pod = Resized(Patched(larger, pod))
	g.Expect(pod.Spec.Containers[0].Resources).To(BeComparableTo(*sandboxtest.Decode[corev1.ResourceRequirements](`{requests: {cpu: 2}, limits: {cpu: 2, memory: 1Gi}}`)))
	g.Expect(Resized(pod)).To(BeNil())
	g.Expect(UpdateProgress(larger, pod, nil)).To(And(HaveField("Reason", "InplaceUpdating"), HaveField("Restarting", false)))

	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible, Message: "too big"}}
	g.Expect(UpdateProgress(larger, pod, nil)).To(And(HaveField("Reason", "Failed"), HaveField("Message", ContainSubstring("too big"))))
	runs(pod, "first")
	g.Expect(UpdateProgress(larger, pod, nil).Reason).To(Equal("Succeeded"))
	g.Expect(UpdateProgress(larger, pod, errors.New("refused")).Reason).To(Equal("Failed"))
}

func TestWhatCannotChangeInPlace(t *testing.T) {
	const base = `{spec: {restartPolicy: Never, containers: [{name: main, image: a, resources: {limits: {cpu: 1}}}]}}`
	replace := func(container string) func(*agents.Sandbox) {
		return func(s *agents.Sandbox) {
			s.Spec = sandboxtest.WithTemplate(`{spec: {restartPolicy: Never, containers: [{name: main, ` + container + `}]}}`).Spec
		}
	}
	for cause, change := range map[string]func(*agents.Sandbox){
		"in more than its images":                          replace("image: b, resources: {limits: {cpu: 1}}, args: [x]"),
		"a request or limit of container main was removed": replace("image: a"),
		"spec.runtimes has changed":                        func(s *agents.Sandbox) { s.Spec.Runtimes = []agents.Runtime{{Name: "csi"}} },
		"spec.persistentContents":                          func(s *agents.Sandbox) { s.Spec.PersistentContents = []string{"ip"} },
	} {
		g, sandbox := NewWithT(t), sandboxtest.WithTemplate(base)
		pod := start(g, parse(g, sandbox))
		change(sandbox)
		g.Expect(CheckInPlace(parse(g, sandbox), pod)).To(MatchError(ContainSubstring(cause)))
	}
}

func TestAnImageThatAMirrorHasAlreadyGivenThePodIsNotAwaited(t *testing.T) {
	g := NewWithT(t)
	pod := start(g, with(g, "image: a"))
	pod.Spec.Containers[0].Image = "mirror/a"
	named := with(g, "image: mirror/a")
	g.Expect(UpdateProgress(named, Patched(named, pod), nil).Reason).To(Equal("Succeeded"))
}

func TestAResizeThatWasSentIsNotRepeatedAfterAnAutoscalerChangesIt(t *testing.T) {
	g := NewWithT(t)
	pod := WithResizeSent(Resized(Patched(with(g, "image: a, resources: {requests: {cpu: 2}}"), start(g, with(g, "image: a, resources: {requests: {cpu: 1}}")))))
	g.Expect(WithResizeSent(pod)).To(BeNil())
	pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("3")
	g.Expect(Resized(pod)).To(BeNil())
	g.Expect(Resized(Patched(with(g, "image: a, resources: {requests: {cpu: 4}}"), pod))).NotTo(BeNil())
}

func TestANewImageThatEndsAPodIsNoSuccess(t *testing.T) {
	g, template := NewWithT(t), func(image string) *agents.Sandbox {
		return sandboxtest.WithTemplate(`{spec: {restartPolicy: Never, containers: [{name: main, image: ` + image + `}]}}`)
	}
	pod, sandbox := start(g, parse(g, template("good"))), template("bad")
	g.Expect(CheckInPlace(parse(g, sandbox), pod)).To(Succeed())
	pod = Patched(parse(g, sandbox), pod)
	pod.UID, pod.Status.Phase = "pod", corev1.PodSucceeded // The old container exits with 0 on SIGTERM.
	pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	sandbox.Status.Phase, sandbox.Status.PodInfo.PodUID = agents.SandboxRunning, "pod"

	g.Expect(Next(Observation{Sandbox: sandbox, Pod: pod}, now).Status).To(And(HaveField("Phase", agents.SandboxFailed), HaveField("Message", ContainSubstring("the image bad"))))
	g.Expect(Next(Observation{Sandbox: sandbox, Pod: pod, PVCs: map[string]types.UID{"data": "x"}}, now).Status.Phase).To(Equal(agents.SandboxPaused))
}

func TestASandboxFinishesWithItsOwnContainersThoughASidecarRuns(t *testing.T) {
	for code, phase := range map[int32]agents.SandboxPhase{0: agents.SandboxSucceeded, 3: agents.SandboxFailed} {
		g, sandbox := NewWithT(t), sandboxtest.WithTemplate(`{spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}`)
		pod := start(g, parse(g, sandbox))
		pod.Spec.Containers = append([]corev1.Container{{Name: "proxy"}}, pod.Spec.Containers...)
		g.Expect(Next(Observation{Sandbox: sandbox, Pod: pod}, now)).To(And(HaveField("Status.Phase", agents.SandboxRunning), HaveField("StopPod", false)))

		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
		g.Expect(Next(Observation{Sandbox: sandbox, Pod: pod}, now)).To(And(HaveField("Status.Phase", phase), HaveField("StopPod", true), HaveField("DeletePod", false)))
	}
}
