package lifecycle

import (
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func pod(phase corev1.PodPhase, changes ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "pod"}, Status: corev1.PodStatus{Phase: phase}}
	for _, change := range changes {
		change(p)
	}
	return p
}

func ready(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

func deleting(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: now} }

func container(state corev1.ContainerState) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: state}}
	}
}

type conditions = map[string]string

// transition is one row of the state machine.
type transition struct {
	name     string
	from     agents.SandboxPhase
	recorded types.UID
	// had is "type=status/reason", for a condition that the stored status has.
	had   string
	spec  func(*agents.Sandbox)
	facts Observation

	needsPod, delete bool
	order            *wardenapi.Order
	to               agents.SandboxPhase
	conditions       conditions
	message          string
	// once means that a second look gives no order.
	once bool
}

func paused(s *agents.Sandbox) { s.Spec.Paused = true }

func check(t *testing.T, table []transition) {
	for _, tc := range table {
		t.Run(tc.name, func(t *testing.T) {
			g, sandbox, observed := NewWithT(t), sandboxtest.New("box"), tc.facts
			sandbox.Status.Phase, sandbox.Status.PodInfo.PodUID, observed.Sandbox = tc.from, tc.recorded, sandbox
			if conditionType, rest, ok := strings.Cut(tc.had, "="); ok {
				status, reason, _ := strings.Cut(rest, "/")
				sandbox.Status.Conditions = []metav1.Condition{{
					Type: conditionType, Status: metav1.ConditionStatus(status), Reason: reason, LastTransitionTime: metav1.NewTime(now),
				}}
			}
			if tc.spec != nil {
				tc.spec(sandbox)
			}

			step := Next(observed, now)
			g.Expect(NeedsPod(observed, now)).To(Equal(tc.needsPod), "needs a Pod")
			g.Expect(step.DeletePod).To(Equal(tc.delete), "deletes the Pod")
			g.Expect(step.Order).To(Equal(tc.order))
			g.Expect(step.Status).To(And(HaveField("Phase", tc.to), HaveField("Message", ContainSubstring(tc.message))))
			g.Expect(conditionsButStopping(step)).To(Equal(tc.conditions))

			if sandbox.Status = step.Status; NeedsPod(observed, now) == tc.needsPod && !tc.once {
				g.Expect(Next(observed, now.Add(time.Minute))).To(
					And(HaveField("Status", step.Status), HaveField("DeletePod", tc.delete), HaveField("Order", tc.order)), "a second look, as after a crash, gives the same step")
			}
		})
	}
}

func TestRunning(t *testing.T) {
	waiting := func(reason string) func(*corev1.Pod) {
		return container(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}})
	}
	lost := conditions{"Ready": "False/PodLost"}
	check(t, []transition{
		{name: "new", needsPod: true, to: "Pending", conditions: conditions{"Ready": "False/PodPending"}},
		{name: "refused", facts: Observation{CreateError: errors.New("quota")}, needsPod: true,
			to: "Pending", conditions: conditions{"Ready": "False/PodCreateFailed"}, message: "quota"},
		{name: "cannot pull", from: "Pending", recorded: "pod", facts: Observation{Pod: pod("Pending", waiting("ErrImagePull"))},
			to: "Pending", conditions: conditions{"Ready": "False/StartContainerFailed"}, message: "main cannot start: ErrImagePull"},
		{name: "cannot mount", from: "Pending", recorded: "pod", facts: Observation{Pod: pod("Pending", waiting("ContainerCreating")), Warning: "FailedMount"},
			to: "Pending", conditions: conditions{"Ready": "False/PodPending"}, message: "FailedMount"},
		{name: "runs, not ready", from: "Pending", recorded: "pod", facts: Observation{Pod: pod("Running")}, to: "Running", conditions: conditions{"Ready": "False/PodReady"}},
		{name: "ready", from: "Pending", recorded: "pod", facts: Observation{Pod: pod("Running", ready)}, to: "Running", conditions: conditions{"Ready": "True/PodReady"}},
		{name: "has been restarted", from: "Running", recorded: "pod", facts: Observation{Pod: pod("Running", ready, func(p *corev1.Pod) {
			p.Status.ContainerStatuses = *sandboxtest.Decode[[]corev1.ContainerStatus](`[{name: main, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]`)
		})}, to: "Running", conditions: conditions{"Ready": "True/PodReady"}, message: "OOMKilled"},
		{name: "cannot follow a change", from: "Running", recorded: "pod", facts: Observation{Pod: pod("Running", ready), Update: Progress{Reason: "Failed", Message: "no"}},
			to: "Running", conditions: conditions{"Ready": "True/PodReady", "InplaceUpdate": "False/Failed"}, message: "no"},
		{name: "is not ready while its image changes", from: "Running", recorded: "pod",
			facts: Observation{Pod: pod("Running", ready), Update: Progress{Reason: "InplaceUpdating", Restarting: true}},
			to:    "Running", conditions: conditions{"Ready": "False/InplaceUpdating", "InplaceUpdate": "False/InplaceUpdating"}},
		{name: "succeeds", from: "Running", recorded: "pod", facts: Observation{Pod: pod("Succeeded")}, to: "Succeeded", conditions: conditions{"Ready": "False/Succeeded"}},
		{name: "runs out of memory", from: "Running", recorded: "pod",
			facts: Observation{Pod: pod("Failed", container(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}}))},
			to:    "Failed", conditions: conditions{"Ready": "False/Failed"}, message: "code 137: OOMKilled"},
		{name: "is evicted by its node", from: "Running", recorded: "pod", facts: Observation{Pod: pod("Failed", func(p *corev1.Pod) { p.Status.Reason = "Evicted" })},
			to: "Failed", conditions: lost, message: "Evicted"},
		{name: "loses its Pod", from: "Running", recorded: "pod", to: "Failed", conditions: lost},
		{name: "loses a Pod that may have run unseen", from: "Pending", recorded: "pod", to: "Failed", conditions: lost},
		{name: "has its Pod deleted", from: "Running", recorded: "pod", facts: Observation{Pod: pod("Running", ready, deleting)}, to: "Failed", conditions: lost},
		{name: "stays finished", from: "Failed", to: "Failed", conditions: conditions{}},
		{name: "is deleted", from: "Running", recorded: "pod", spec: func(s *agents.Sandbox) { s.DeletionTimestamp = &metav1.Time{Time: now} },
			facts: Observation{Pod: pod("Running", ready)}, delete: true, to: "Terminating", conditions: conditions{"Ready": "False/Terminating"}},
	})
}

func TestPausingByDeletion(t *testing.T) {
	const begun = "SandboxPaused=False/DeletePod"
	pausing, done := conditions{"Ready": "False/Paused", "SandboxPaused": "False/DeletePod"}, conditions{"Ready": "False/Paused", "SandboxPaused": "True/DeletePod"}
	check(t, []transition{
		{name: "created paused", spec: paused, to: "Paused", conditions: done},
		{name: "starts", from: "Running", recorded: "pod", spec: paused, facts: Observation{Pod: pod("Running", ready)}, delete: true, to: "Paused", conditions: pausing},
		{name: "is not failed by it", from: "Paused", recorded: "pod", had: begun, spec: paused, facts: Observation{Pod: pod("Failed", deleting)}, to: "Paused", conditions: pausing},
		{name: "ends first", from: "Paused", recorded: "pod", had: begun, spec: paused, facts: Observation{Pod: pod("Succeeded")},
			to: "Succeeded", conditions: conditions{"Ready": "False/Succeeded"}},
		{name: "completes though no longer wanted", from: "Paused", recorded: "pod", had: begun, to: "Paused", conditions: done},
		{name: "starts to resume", from: "Paused", needsPod: true, to: "Resuming", conditions: conditions{"Ready": "False/PodPending", "SandboxResumed": "False/CreatePod"}},
		{name: "has resumed", from: "Resuming", recorded: "pod", facts: Observation{Pod: pod("Running", ready)},
			to: "Running", conditions: conditions{"Ready": "True/PodReady", "SandboxResumed": "True/CreatePod"}},
	})
}

func TestAPauseGivesFiveSecondsUnlessTheTemplateSays(t *testing.T) {
	grace := func(spec string) *int64 {
		sandbox := sandboxtest.WithTemplate(`spec: ` + spec)
		paused(sandbox)
		return Next(Observation{Sandbox: sandbox, Pod: pod("Running")}, now).GracePeriodSeconds
	}
	g := NewWithT(t)
	g.Expect(grace(`{}`)).To(HaveValue(BeEquivalentTo(5)))
	g.Expect(grace(`{terminationGracePeriodSeconds: 60}`)).To(BeNil())
}

func TestFreezing(t *testing.T) {
	keep := func(s *agents.Sandbox) { s.Spec.PersistentContents = []string{"memory"} }
	keepPaused := func(s *agents.Sandbox) { keep(s); paused(s) }
	withWarden := func(order wardenapi.Order, report *wardenapi.Report, changes ...func(*corev1.Pod)) Observation {
		p := pod("Running", ready)
		NewWithT(t).Expect(wardenpod.Add(p, wardenpod.Options{Image: "warden", Port: 1234})).To(Succeed())
		p.Annotations = map[string]string{wardenapi.OrderAnnotation: order.String()}
		p.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: wardenpod.Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
		for _, change := range changes {
			change(p)
		}
		return Observation{Pod: p, Warden: report}
	}
	crashed := func(p *corev1.Pod) { p.Status.InitContainerStatuses[0].State = corev1.ContainerState{} }
	runs, pending := container(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}), func(p *corev1.Pod) { p.Status.Phase = corev1.PodPending }
	probed := func(p *corev1.Pod) {
		p.Spec.Containers = []corev1.Container{{Name: "main", StartupProbe: &corev1.Probe{}}}
	}
	const begun, complete = "SandboxPaused=False/SetPause", "SandboxPaused=True/SetPause"
	freeze, thaw, frozen := wardenapi.Order{Serial: 3, Freeze: true}, wardenapi.Order{Serial: 4}, &wardenapi.Report{Serial: 3, Frozen: true}
	pausing, done := conditions{"Ready": "False/Paused", "SandboxPaused": "False/SetPause"}, conditions{"Ready": "False/Paused", "SandboxPaused": "True/SetPause"}
	thawing := conditions{"Ready": "False/Paused", "SandboxResumed": "False/ResumePod"}

	table := []transition{
		{name: "gives the order", from: "Running", spec: keepPaused, facts: withWarden(wardenapi.Order{Serial: 2}, nil), order: &freeze, to: "Paused", conditions: pausing},
		{name: "keeps a container unready", from: "Running", spec: keepPaused, facts: withWarden(wardenapi.Order{}, nil, container(corev1.ContainerState{})),
			order: &wardenapi.Order{Serial: 1, Freeze: true, Unready: []string{"main"}}, to: "Paused", conditions: pausing},
		{name: "keeps a Pod of which only part runs", from: "Pending", spec: keepPaused, facts: withWarden(wardenapi.Order{}, nil, runs, pending),
			order: &wardenapi.Order{Serial: 1, Freeze: true, Unready: []string{"main"}}, to: "Paused", conditions: pausing},
		{name: "waits for a startup probe", from: "Running", spec: keepPaused, facts: withWarden(wardenapi.Order{}, nil, runs, probed),
			to: "Paused", conditions: pausing, message: "main to pass its startup probe"},
		{name: "is confirmed", from: "Paused", had: begun, spec: keepPaused, facts: withWarden(freeze, frozen), to: "Paused", conditions: done},
		{name: "gets no answer", from: "Paused", had: begun, spec: keepPaused, facts: withWarden(freeze, nil), to: "Paused", conditions: pausing, message: "port 1234"},
		{name: "gets the answer to an earlier order", from: "Paused", had: begun, spec: keepPaused, facts: withWarden(freeze, &wardenapi.Report{Serial: 1, Frozen: true}),
			to: "Paused", conditions: pausing},
		{name: "does not take", from: "Paused", had: begun, spec: keepPaused, facts: withWarden(freeze, &wardenapi.Report{Serial: 3, Problem: "EPERM"}),
			to: "Paused", conditions: pausing, message: "EPERM"},
		{name: "outlasts a lost answer", from: "Paused", had: complete, spec: keepPaused, facts: withWarden(freeze, nil), to: "Paused", conditions: done},
		{name: "is in doubt once the warden has died", from: "Paused", had: complete, spec: keepPaused, facts: withWarden(freeze, nil, crashed),
			to: "Paused", conditions: pausing, message: "not running"},
		{name: "loses its frozen Pod", from: "Paused", had: complete, spec: keepPaused, to: "Failed", conditions: conditions{"Ready": "False/PodLost"}},
		{name: "orders the thaw", from: "Paused", had: complete, spec: keep, facts: withWarden(freeze, frozen), order: &thaw, to: "Resuming", conditions: thawing},
		{name: "awaits the thaw", from: "Resuming", had: "SandboxResumed=False/ResumePod", spec: keep, facts: withWarden(thaw, frozen), to: "Resuming", conditions: thawing},
		{name: "stores a thaw that the warden has already carried out", from: "Paused", had: complete, spec: keep, facts: withWarden(freeze, &wardenapi.Report{Serial: 4}),
			order: &thaw, to: "Running", conditions: conditions{"Ready": "True/PodReady", "SandboxResumed": "True/ResumePod"}, once: true},
		{name: "freezes again after a thaw that was sent and never stored", from: "Paused", had: complete, spec: keepPaused, facts: withWarden(freeze, &wardenapi.Report{Serial: 4}),
			order: &wardenapi.Order{Serial: 5, Freeze: true}, to: "Paused", conditions: pausing},
		{name: "has thawed", from: "Resuming", had: "SandboxResumed=False/ResumePod", spec: keep, facts: withWarden(thaw, &wardenapi.Report{Serial: 4}),
			to: "Running", conditions: conditions{"Ready": "True/PodReady", "SandboxResumed": "True/ResumePod"}},
		{name: "deletes a Pod that has nothing to keep yet", from: "Pending", spec: keepPaused, facts: Observation{Pod: pod("Pending")}, delete: true,
			to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "False/DeletePod"}},
		{name: "spares a Pod that has no warden", from: "Running", spec: keepPaused, facts: Observation{Pod: pod("Running", ready)},
			to: "Running", conditions: conditions{"Ready": "True/PodReady", "SandboxPaused": "False/SetPause"}, message: "cannot be frozen"},
	}
	for i := range table {
		table[i].recorded = "pod"
	}
	check(t, table)
}

func TestTimersFireInEveryPhase(t *testing.T) {
	passed := &metav1.Time{Time: now}
	pause, shutdown := func(s *agents.Sandbox) { s.Spec.PauseTime = passed }, func(s *agents.Sandbox) { s.Spec.PauseTime, s.Spec.ShutdownTime = passed, passed }
	expired := conditions{"Ready": "False/Expired"}
	table := []transition{
		{name: "pauses before there is a Pod", spec: pause, to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "True/DeletePod"}},
		{name: "expires before there is a Pod", spec: shutdown, to: "Failed", conditions: expired},
		{name: "expires while paused", from: "Paused", had: "SandboxPaused=True/DeletePod", spec: shutdown, to: "Failed", conditions: expired},
		{name: "removes a finished Pod, and keeps the result", from: "Succeeded", recorded: "pod", spec: shutdown, facts: Observation{Pod: pod("Succeeded")},
			delete: true, to: "Succeeded", conditions: conditions{}},
		{name: "stays expired when the time is moved", from: "Failed", recorded: "pod", had: "Ready=False/Expired", facts: Observation{Pod: pod("Running")},
			delete: true, to: "Failed", conditions: expired},
	}
	for phase, podPhase := range map[agents.SandboxPhase]corev1.PodPhase{"Pending": "Pending", "Running": "Running", "Resuming": "Pending"} {
		table = append(table,
			transition{name: "pauses when " + string(phase), from: phase, recorded: "pod", spec: pause, facts: Observation{Pod: pod(podPhase)},
				delete: true, to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "False/DeletePod"}},
			transition{name: "expires when " + string(phase), from: phase, recorded: "pod", spec: shutdown, facts: Observation{Pod: pod(podPhase)},
				delete: true, to: "Failed", conditions: expired, message: "2030-01-02T03:04:05Z"})
	}
	check(t, table)
}

func TestASandboxIsRequeuedForItsNextTimer(t *testing.T) {
	for _, phase := range []agents.SandboxPhase{"", "Pending", "Paused", "Failed"} {
		g, sandbox := NewWithT(t), sandboxtest.New("box")
		sandbox.Status.Phase = phase
		sandbox.Spec.PauseTime, sandbox.Spec.ShutdownTime = &metav1.Time{Time: now.Add(time.Minute)}, &metav1.Time{Time: now.Add(time.Hour)}
		g.Expect(Next(Observation{Sandbox: sandbox}, now).RequeueAfter).To(Equal(time.Minute))
		g.Expect(Next(Observation{Sandbox: sandbox}, now.Add(time.Minute)).RequeueAfter).To(Equal(59 * time.Minute))
		g.Expect(Next(Observation{Sandbox: sandbox}, now.Add(time.Hour)).RequeueAfter).To(BeZero())
	}
}
