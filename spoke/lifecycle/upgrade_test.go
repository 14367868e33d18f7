package lifecycle

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// spoke plays the controller, the kubelet and the hooks for one Sandbox with the upgradePolicy Recreate. A Pod whose image is "bad"
// cannot pull it, one whose image is "empty" lacks its command, one whose image is "brief" exits at once with code 0, one whose image
// is "crash" keeps exiting with code 1, and one whose image is "invalid" is refused. A Pod whose image is "huge" gets no node, and one
// whose image is "partial" stays Pending while its first container runs. A hook whose command is "false" fails.
type spoke struct {
	Gomega
	sandbox *agents.Sandbox
	pod     *corev1.Pod
	created int
	// log has an entry for each Pod that is created or deleted, and each hook that runs.
	log []string
}

func newSpoke(g Gomega, image string) *spoke {
	s := &spoke{Gomega: g, sandbox: sandboxtest.New("box")}
	s.sandbox.Spec.UpgradePolicy = &agents.UpgradePolicy{Type: agents.UpgradeRecreate}
	s.setImage(image)
	s.setHooks("true", "true")
	s.settle()
	s.log = nil
	return s
}

func (s *spoke) setImage(image string) {
	s.sandbox.Spec.Template = sandboxtest.WithTemplate(`{spec: {restartPolicy: Always, containers: [{name: main, image: ` + image + `}]}}`).Spec.Template
}

func (s *spoke) setHooks(pre, post string) {
	s.sandbox.Spec.Lifecycle = sandboxtest.Decode[agents.Lifecycle](fmt.Sprintf(`{preUpgrade: {exec: {command: [%q]}}, postUpgrade: {exec: {command: [%q]}}}`, pre, post))
}

func (s *spoke) image() string { return s.pod.Spec.Containers[0].Image }

// reconcile does what the controller does once. With crash, it stops after it has stored the status.
func (s *spoke) reconcile(crash bool) {
	observed := Observation{Sandbox: s.sandbox, Pod: s.pod, PVCs: map[string]types.UID{"data": "pvc"}, Outdated: Outdated(s.sandbox, s.pod)}
	template := parse(s, s.sandbox)
	var refusal error
	if template.PodSpec().Containers[0].Image == "invalid" {
		refusal = errors.New("invalid")
	}
	if NeedsPod(observed, now) {
		if observed.CreateError = refusal; refusal == nil {
			s.pod, _ = template.Pod(sandboxpod.SpokeSettings{})
			s.created++
			s.pod.UID, s.pod.CreationTimestamp.Time, s.pod.Status.Phase = types.UID(fmt.Sprint(s.created)), now, corev1.PodPending
			observed.Pod, s.log = s.pod, append(s.log, "create "+s.image())
		}
	}
	if NeedsPreflight(observed) {
		observed.NewPodError = refusal
	}
	if hook := DueHook(observed, now); hook != nil {
		s.Expect(meta.IsStatusConditionFalse(s.sandbox.Status.Conditions, agents.ConditionReady)).To(BeTrue())
		observed.HookResult, s.log = &HookResult{Failure: map[string]string{"false": "exited with code 1"}[hook.Command[0]]}, append(s.log, hook.Step+" "+s.image())
	}
	step := Next(observed, now)
	if s.sandbox.Status = step.Status; step.DeletePod && !crash {
		deleting(s.pod)
		s.log = append(s.log, "delete "+s.image())
	}
}

func (s *spoke) runKubelet() {
	if !Alive(s.pod) {
		s.pod = nil
		return
	}
	if s.image() != "huge" {
		s.pod.Spec.NodeName = "node"
	}
	switch {
	case s.image() == "huge":
		s.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	case s.image() == "partial":
		runs(s.pod, "id")
	case s.image() == "crash":
		s.pod.Status.Phase, s.pod.Status.Conditions = corev1.PodRunning, nil
		container(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1}})(s.pod)
	case s.image() == "bad":
		container(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}})(s.pod)
	case s.image() == "empty":
		s.pod.Status.Phase = corev1.PodRunning
		container(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "StartError", ExitCode: 128}})(s.pod)
	case s.image() == "brief":
		s.pod.Spec.RestartPolicy, s.pod.Status.Phase = corev1.RestartPolicyNever, corev1.PodSucceeded
		container(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}})(s.pod)
	default:
		s.pod.Status.Phase = corev1.PodRunning
		runs(s.pod, "id")
		ready(s.pod)
	}
}

// settle runs until nothing more happens, and returns the phase and the condition Upgrading.
func (s *spoke) settle() string {
	for range 12 {
		s.reconcile(false)
		s.runKubelet()
	}
	return fmt.Sprint(s.sandbox.Status.Phase, " ", sandboxtest.Conditions(s.sandbox.Status)[agents.ConditionUpgrading])
}

func TestUpgrades(t *testing.T) {
	type edit struct {
		change func(*spoke)
		state  string
		log    []string
	}
	image := func(name string) func(*spoke) { return func(s *spoke) { s.setImage(name) } }
	hooks := func(pre, post string) func(*spoke) { return func(s *spoke) { s.setHooks(pre, post) } }
	pause := func(paused bool) func(*spoke) { return func(s *spoke) { s.sandbox.Spec.Paused = paused } }
	const done = "Running True/Succeeded"
	for name, edits := range map[string][]edit{
		"the hooks run around the replacement": {{image("v2"), done, []string{"PreUpgrade v1", "delete v1", "create v2", "PostUpgrade v2"}}},
		"a failed preUpgrade keeps the old Pod, and runs again once it is corrected": {
			{hooks("false", "true"), "Running ", nil},
			{image("v2"), "Upgrading False/PreUpgradeFailed", []string{"PreUpgrade v1"}},
			{func(s *spoke) { s.sandbox.Generation++ }, "Upgrading False/PreUpgradeFailed", nil},
			{image("v1"), "Running ", nil},
			{image("v2"), "Upgrading False/PreUpgradeFailed", []string{"PreUpgrade v1"}},
			{hooks("true", "true"), done, []string{"PreUpgrade v1", "delete v1", "create v2", "PostUpgrade v2"}},
		},
		"an invalid template costs nothing": {{image("invalid"), "Upgrading False/PreUpgradeFailed", nil}, {image("v1"), "Running ", nil}},
		"a Pod that does not start is replaced, without a second preUpgrade": {
			{image("bad"), "Upgrading False/UpgradePodFailed", []string{"PreUpgrade v1", "delete v1", "create bad"}},
			{image("invalid"), "Upgrading False/UpgradePodFailed", []string{"delete bad"}},
			{image("v1"), done, []string{"create v1", "PostUpgrade v1"}},
		},
		"a failed postUpgrade never leads to a preUpgrade that would overwrite what was saved": {
			{hooks("true", "false"), "Running ", nil},
			{image("v2"), "Upgrading False/PostUpgradeFailed", []string{"PreUpgrade v1", "delete v1", "create v2", "PostUpgrade v2"}},
			{image("v3"), "Upgrading False/PostUpgradeFailed", []string{"delete v2", "create v3", "PostUpgrade v3"}},
			{hooks("true", "true"), done, []string{"PostUpgrade v3"}},
		},
		"an upgrade goes ahead of a pause": {{
			func(s *spoke) { s.setImage("v2"); s.sandbox.Spec.Paused = true },
			"Paused True/Succeeded", []string{"PreUpgrade v1", "delete v1", "create v2", "PostUpgrade v2", "delete v2"},
		}},
		"a stuck upgrade can be paused, and is finished after the resume": {
			{image("bad"), "Upgrading False/UpgradePodFailed", []string{"PreUpgrade v1", "delete v1", "create bad"}},
			{pause(true), "Paused False/UpgradePod", []string{"delete bad"}},
			{image("v2"), "Paused False/UpgradePod", nil},
			{pause(false), done, []string{"create v2", "PostUpgrade v2"}},
		},
		"a Pod that has never run is replaced without hooks": {
			{pause(true), "Paused ", []string{"delete v1"}},
			{image("bad"), "Paused ", nil},
			{pause(false), "Resuming ", []string{"create bad"}},
			{image("v2"), done, []string{"delete bad", "create v2"}},
		},
		"a resume goes on when the upgrade of its Pod is undone": {
			{pause(true), "Paused ", []string{"delete v1"}},
			{func(s *spoke) { s.setImage("bad"); s.sandbox.Spec.Paused = false }, "Resuming ", []string{"create bad"}},
			{image("invalid"), "Upgrading False/PreUpgradeFailed", nil},
			{image("bad"), "Resuming ", nil},
		},
		"an old Pod that its node refuses interrupts the Sandbox": {
			{pause(true), "Paused ", []string{"delete v1"}},
			{func(s *spoke) { s.setImage("bad"); s.sandbox.Spec.Paused = false }, "Resuming ", []string{"create bad"}},
			{image("invalid"), "Upgrading False/PreUpgradeFailed", nil},
			{func(s *spoke) { s.pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfcpu"} }, "Paused ", []string{"delete bad"}},
		},
		"a container that could not be started has nothing to restore, though its Pod is Running": {
			{pause(true), "Paused ", []string{"delete v1"}},
			{func(s *spoke) { s.setImage("empty"); s.sandbox.Spec.Paused = false }, "Running ", []string{"create empty"}},
			{image("bad"), "Upgrading False/UpgradePodFailed", []string{"delete empty", "create bad"}},
			{image("v2"), done, []string{"delete bad", "create v2"}},
			{image("v3"), done, []string{"PreUpgrade v2", "delete v2", "create v3", "PostUpgrade v3"}},
		},
		"what preUpgrade has saved is restored after a new container could not be started": {
			{image("empty"), "Upgrading False/UpgradePodFailed", []string{"PreUpgrade v1", "delete v1", "create empty"}},
			{image("v2"), done, []string{"delete empty", "create v2", "PostUpgrade v2"}},
		},
		"a new Pod that exits with code 0 before postUpgrade does not finish the Sandbox": {
			{image("brief"), "Upgrading False/UpgradePodFailed", []string{"PreUpgrade v1", "delete v1", "create brief"}},
			{image("v2"), done, []string{"delete brief", "create v2", "PostUpgrade v2"}},
		},
		"a new Pod that exits with code 0 finishes a Sandbox without hooks": {
			{func(s *spoke) { s.setImage("brief"); s.sandbox.Spec.Lifecycle = nil }, "Succeeded ", []string{"delete v1", "create brief"}},
		},
		"a new Pod that fails for good does not finish the Sandbox": {
			{image("bad"), "Upgrading False/UpgradePodFailed", []string{"PreUpgrade v1", "delete v1", "create bad"}},
			{func(s *spoke) { s.pod.Status.Phase = corev1.PodFailed }, "Upgrading False/UpgradePodFailed", nil},
			{image("v2"), done, []string{"delete bad", "create v2", "PostUpgrade v2"}},
		},
		"a new Pod that its node refuses is replaced": {
			{image("bad"), "Upgrading False/UpgradePodFailed", []string{"PreUpgrade v1", "delete v1", "create bad"}},
			{func(s *spoke) {
				s.pod.CreationTimestamp.Time, s.pod.Status = now.Add(-maxRetry), corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfcpu"}
			}, "Upgrading False/UpgradePodFailed", []string{"delete bad", "create bad"}},
		},
		"a new Pod that is evicted interrupts the Sandbox": {
			{image("bad"), "Upgrading False/UpgradePodFailed", []string{"PreUpgrade v1", "delete v1", "create bad"}},
			{func(s *spoke) { s.pod = nil }, "Paused False/UpgradePod", nil},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpoke(NewWithT(t), "v1")
			for i, edit := range edits {
				s.log = nil
				edit.change(s)
				s.Expect(s.settle()).To(Equal(edit.state), "edit %d", i)
				s.Expect(s.log).To(Equal(edit.log), "edit %d", i)
			}
		})
	}
}

func TestAFirstPodThatIsStillPendingIsReplaced(t *testing.T) {
	for first, c := range map[string]struct {
		afterInvalid string
		log          []string
	}{
		"huge":    {"Pending ", []string{"delete huge", "create v2"}},
		"bad":     {"Upgrading False/PreUpgradeFailed", []string{"delete bad", "create v2"}},
		"partial": {"Upgrading False/PreUpgradeFailed", []string{"PreUpgrade partial", "delete partial", "create v2", "PostUpgrade v2"}},
	} {
		t.Run(first, func(t *testing.T) {
			s := newSpoke(NewWithT(t), first)
			s.setImage("invalid")
			s.Expect(s.settle()).To(Equal(c.afterInvalid))
			s.setImage("v2")
			s.Expect(s.settle()).To(HavePrefix("Running "))
			s.Expect(s.log).To(Equal(c.log))
		})
	}
}

func TestAPodThatGetsANodeWhileItIsReplacedKeepsTheSandboxFromMoving(t *testing.T) {
	s := newSpoke(NewWithT(t), "huge")
	s.setImage("invalid")
	s.reconcile(true)
	s.pod.Spec.NodeName = "node"
	s.Expect(s.settle()).To(Equal("Upgrading False/UpgradePodFailed"))
}

func TestTheStatusNamesACrashAndAHookThatWasLeftOut(t *testing.T) {
	s := newSpoke(NewWithT(t), "crash")
	s.setHooks("true", "false")
	s.setImage("v2")
	s.Expect(s.settle()).To(Equal("Upgrading False/PostUpgradeFailed"))
	s.Expect(s.sandbox.Status.Message).To(ContainSubstring("preUpgrade was left out"))
	s.setHooks("true", "true")
	s.Expect(s.settle()).To(Equal("Running True/Succeeded"))
	s.Expect(meta.FindStatusCondition(s.sandbox.Status.Conditions, agents.ConditionUpgrading).Message).To(ContainSubstring("preUpgrade was left out"))

	s.setImage("crash")
	s.Expect(s.settle()).To(Equal("Upgrading False/UpgradePodFailed"))
	failed := s.sandbox.Status.DeepCopy()
	s.Expect(failed.Message).To(ContainSubstring("exited with code 1"))
	status := &s.pod.Status.ContainerStatuses[0]
	status.LastTerminationState = status.State
	for _, state := range []corev1.ContainerState{{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}, {Running: &corev1.ContainerStateRunning{}}} {
		status.State = state
		s.reconcile(false)
		s.Expect(s.sandbox.Status).To(Equal(*failed))
	}
	s.setImage("v3")
	s.Expect(s.settle()).To(Equal("Running True/Succeeded"))
	s.Expect(meta.FindStatusCondition(s.sandbox.Status.Conditions, agents.ConditionUpgrading).Message).To(Equal("The Pod was replaced"))
}

func TestAPodWhoseResizeIsStuckIsReplacedOnceThePolicyIsSet(t *testing.T) {
	sized := func(memory string) *agents.Sandbox {
		return sandboxtest.WithTemplate(`{spec: {containers: [{name: main, image: v1, resources: {limits: {memory: ` + memory + `}}}]}}`)
	}
	answered := func(conditionType corev1.PodConditionType, reason string) func(*corev1.Pod) *corev1.Pod {
		return func(pod *corev1.Pod) *corev1.Pod {
			pod.Status.ContainerStatuses[0].Resources = pod.Spec.Containers[0].Resources.DeepCopy()
			pod = WithResizeSent(Resized(pod))
			pod.Status.Conditions = []corev1.PodCondition{{Type: conditionType, Reason: reason}}
			return pod
		}
	}
	for name, c := range map[string]struct {
		resize   func(*corev1.Pod) *corev1.Pod
		outdated bool
	}{
		"the API server refuses it": {func(pod *corev1.Pod) *corev1.Pod { return pod }, true},
		"the runtime fails":         {answered(corev1.PodResizeInProgress, corev1.PodReasonError), true},
		"the node is too small":     {answered(corev1.PodResizePending, corev1.PodReasonInfeasible), true},
		"the node is too full":      {answered(corev1.PodResizePending, corev1.PodReasonDeferred), true},
		"the node is at work":       {answered(corev1.PodResizeInProgress, ""), false},
	} {
		t.Run(name, func(t *testing.T) {
			g, sandbox := NewWithT(t), sized("300Mi")
			pod := c.resize(Patched(parse(g, sandbox), start(g, parse(g, sized("200Mi")))))
			g.Expect(Outdated(sandbox, pod)).To(BeFalse())
			sandbox.Spec.UpgradePolicy = &agents.UpgradePolicy{Type: agents.UpgradeRecreate}
			g.Expect(Outdated(sandbox, pod)).To(Equal(c.outdated))
			g.Expect(Outdated(sandbox, start(g, parse(g, sandbox)))).To(BeFalse(), "the new Pod")
		})
	}
}

func TestAfterAnyEditsAndCrashesACorrectedTemplateEndsUpRunning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		images := rapid.SampledFrom([]string{"v1", "v2", "bad", "empty", "crash", "huge", "partial", "invalid"})
		s, started := newSpoke(NewWithT(t), images.Draw(t, "first image")), false
		outcome := rapid.SampledFrom([]string{"true", "false"})
		t.Repeat(map[string]func(*rapid.T){
			"image":     func(t *rapid.T) { s.setImage(images.Draw(t, "image")) },
			"hooks":     func(t *rapid.T) { s.setHooks(outcome.Draw(t, "pre"), outcome.Draw(t, "post")) },
			"pause":     func(t *rapid.T) { s.sandbox.Spec.Paused = rapid.Bool().Draw(t, "paused") },
			"kubelet":   func(*rapid.T) { s.runKubelet() },
			"reconcile": func(*rapid.T) { s.reconcile(false) },
			"crash":     func(*rapid.T) { s.reconcile(true) },
			"": func(*rapid.T) {
				s.Expect(s.sandbox.Status.Phase.Final()).To(BeFalse())
				s.Expect(s.sandbox.Status.Interruptions).To(BeZero(), "an upgrade's own deletion is no loss")
				wasStarted := started
				started = workload.Sandboxes.Wrap(s.sandbox).StartState() == workload.Started
				s.Expect(started || !wasStarted).To(BeTrue(), "the hub would move the Sandbox without its PVCs")
			},
		})
		s.setImage("last")
		s.setHooks("true", "true")
		s.sandbox.Spec.Paused = false
		s.Expect(s.settle()).To(BeElementOf("Running ", "Running True/Succeeded"))
		s.Expect(s.image()).To(Equal("last"))
		s.Expect(sandboxtest.Conditions(s.sandbox.Status)).NotTo(ContainElement(HavePrefix("False/")))
	})
}
