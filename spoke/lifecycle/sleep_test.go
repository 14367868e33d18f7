package lifecycle

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// sleeper plays the controller, the warden and the kubelet for one Sandbox.
type sleeper struct {
	Observation
	binding binding.Binding
	now     time.Time
	last    Step
	pods    int
}

func newSleeper(freezes bool, spec string) *sleeper {
	s := &sleeper{Observation: Observation{Sandbox: sandboxtest.New("box")}, binding: binding.New("seed", "default"), now: now}
	fields := sandboxtest.Decode[agents.SandboxSpec]("{" + spec + "}")
	s.Sandbox.Spec.Probes, s.Sandbox.Spec.AutoPausePolicy = fields.Probes, fields.AutoPausePolicy
	if freezes {
		s.Sandbox.Spec.PersistentContents = []string{agents.PersistMemory}
	}
	return s
}

// after lets time pass, and then reconciles until nothing changes.
func (s *sleeper) after(wait time.Duration) *agents.SandboxStatus {
	s.now = s.now.Add(wait)
	for range 5 {
		s.reconcile()
	}
	return &s.Sandbox.Status
}

func (s *sleeper) reconcile() {
	s.Sandbox.Labels, s.Sandbox.Annotations = s.binding.Labels(), labels.Merge(s.Sandbox.Annotations, s.binding.Annotations())
	if !RunsProbes(s.Observation, s.now) {
		s.Probes = nil
	}
	observed := WithSleep(s.Observation, s.now)
	if NeedsPod(observed, s.now) {
		s.Pod, s.pods = pod(corev1.PodRunning, ready), s.pods+1
		s.Pod.Status.PodIP, observed.Pod = "192.0.2.1", s.Pod
		if len(s.Sandbox.Spec.PersistentContents) > 0 {
			_ = wardenpod.Add(s.Pod, wardenpod.Options{Image: "warden", Port: 1234}) // It has an image, and the Pod has no port.
		}
	}
	if order := OrderToSend(observed, s.now); order != nil {
		observed.Warden = &wardenapi.Report{Serial: order.Serial, Frozen: order.Freeze}
	}
	s.last = Next(observed, s.now)
	if s.Sandbox.Status, s.Activity.IdleSince = s.last.Status, s.last.IdleSince; s.last.DeletePod {
		s.Pod = nil
	} else if s.last.Order != nil {
		s.Pod.Annotations = map[string]string{wardenapi.OrderAnnotation: s.last.Order.String()}
	}
}

func (s *sleeper) use(open bool) {
	if s.Activity.InUse && !open {
		s.Activity.LastUsed = s.now
	}
	s.Activity.InUse = open
}

func TestTheIdleTimeoutCountsFromTheLastCall(t *testing.T) {
	g, s := NewWithT(t), newSleeper(true, "")
	s.binding.IdleTimeout.Duration = time.Minute
	s.Sandbox.Annotations = map[string]string{seedbed.SpareAnnotation: "true"}
	s.after(0)
	g.Expect(s.after(time.Hour).Phase).To(Equal(agents.SandboxRunning), "a pool's member does not sleep")
	delete(s.Sandbox.Annotations, seedbed.SpareAnnotation)
	g.Expect(s.after(time.Hour).Phase).To(Equal(agents.SandboxRunning), "its timer starts with the claim")
	s.use(true)
	g.Expect(s.after(time.Hour).Phase).To(Equal(agents.SandboxRunning))
	s.use(false)
	g.Expect(s.after(59 * time.Second).Phase).To(Equal(agents.SandboxRunning))
	g.Expect(s.last.RequeueAfter).To(Equal(time.Second))
	g.Expect(s.after(time.Second).PausedBy).To(Equal(agents.PausedByIdleTimeout))

	s.Activity = Activity{}
	g.Expect(s.after(time.Hour).Phase).To(Equal(agents.SandboxPaused), "a restart of the seedlet does not wake it")
	s.use(true)
	s.reconcile()
	g.Expect(s.last.Wakefulness.Awake).To(BeTrue(), "one reconcile wakes it")
}

func TestCallsPostponeThePauseTimeOnlyWithOnIngressTraffic(t *testing.T) {
	for policy, phase := range map[string]agents.SandboxPhase{"": agents.SandboxPaused, "autoPausePolicy: {resume: {onIngressTraffic: {}}}": agents.SandboxRunning} {
		g, s := NewWithT(t), newSleeper(true, policy)
		s.Sandbox.Spec.PauseTime = new(metav1.NewTime(now.Add(time.Minute)))
		s.after(0)
		s.use(true)
		g.Expect(s.after(time.Hour).Phase).To(Equal(phase))
		s.use(false)
		g.Expect(s.after(recentUse).PausedBy).To(Equal(agents.PausedByPauseTime))
		s.use(true)
		g.Expect(s.after(0).Phase).To(Equal(phase))
		refused := s.last.Wakefulness.Refusal != ""
		g.Expect(refused).To(Equal(phase != agents.SandboxRunning))
	}
}

func TestProbesPlanASleepAndAWake(t *testing.T) {
	g, s := NewWithT(t), newSleeper(true, `probes: [{name: Busy}, {name: Next}], autoPausePolicy: {
		pause: {whenProbedIdleState: {probe: Busy, messageRegex: "^no$", thresholdDuration: 1m}},
		resume: {whenProbedScheduleTime: {probe: Next, timeFormat: datetime, leadTime: 5m}}}`)
	report := func(busy string, succeeded bool) {
		s.Probes = map[string]ProbeResult{"Busy": {Succeeded: succeeded, Message: busy}, "Next": {Succeeded: true, Message: now.Add(time.Hour).Format(time.DateTime)}}
	}
	at := func(wait time.Duration) *metav1.Time { return new(metav1.NewTime(now.Add(wait)).Rfc3339Copy()) }
	wake := HaveField("NextResumeTime.Time", BeTemporally("==", at(55*time.Minute).Time))
	s.after(0)
	report("no", false)
	g.Expect(s.after(0).Schedules).To(ConsistOf(wake), "a failed probe's message does not count")
	report("no", true)
	g.Expect(s.after(0).Schedules).To(ConsistOf(wake, agents.Schedule{Reason: "probedIdle", NextPauseTime: at(time.Minute)}))
	report("yes", true)
	g.Expect(s.after(time.Minute).Schedules).To(ConsistOf(wake))
	report("no", true)
	s.after(0)
	s.Probes = nil
	g.Expect(s.after(time.Minute).Phase).To(Equal(agents.SandboxRunning), "a seedlet that has restarted waits for a result")
	s.Probes = map[string]ProbeResult{"Busy": {Succeeded: true, Message: "no", Failing: true}}
	g.Expect(s.after(0).Phase).To(Equal(agents.SandboxRunning), "a probe that has begun to fail does not count as idle")
	report("no", true)
	g.Expect(s.after(0)).To(And(HaveField("PausedBy", agents.PausedByProbedIdle), HaveField("Schedules", ConsistOf(wake))))

	s.use(true)
	g.Expect(s.after(0).Phase).To(Equal(agents.SandboxPaused), "a request needs onIngressTraffic")
	s.use(false)
	g.Expect(s.after(53 * time.Minute).Phase).To(Equal(agents.SandboxRunning))
	report("no", true)
	s.after(0)
	g.Expect(s.after(4*time.Minute).Phase).To(Equal(agents.SandboxRunning), "it stays awake until its work is due")
	g.Expect(s.after(time.Minute)).To(And(HaveField("Sleep.Count", int32(2)), HaveField("Schedules", BeEmpty())))
	g.Expect(s.after(time.Hour).Phase).To(Equal(agents.SandboxPaused), "a time that has passed wakes it no more")
}

func TestSleepKeepsItsPromisesInAnyOrderOfEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, freezes := NewWithT(t), rapid.Bool().Draw(t, "freezes")
		s := newSleeper(freezes, "")
		s.binding.IdleTimeout.Duration = time.Minute
		s.after(0)
		for range rapid.IntRange(1, 40).Draw(t, "events") {
			before := *s.Sandbox.Status.DeepCopy()
			switch rapid.IntRange(0, 4).Draw(t, "event") {
			case 0:
				s.use(!s.Activity.InUse)
			case 1:
				s.Sandbox.Spec.Paused = !s.Sandbox.Spec.Paused
			case 2:
				s.binding.Wakes = before.Sleep.Count
			case 3:
				s.now = s.now.Add(time.Minute)
			}
			hadPod := s.Pod != nil
			s.reconcile()
			status, story := s.Sandbox.Status, fmt.Sprintf("from %+v", before)
			g.Expect(status.Sleep.Count > before.Sleep.Count && s.Activity.InUse).To(BeFalse(), "it never goes to sleep under a call, "+story)
			g.Expect(s.Sandbox.Spec.Paused && s.last.Wakefulness.Awake).To(BeFalse(), "a call never ends the owner's pause, "+story)
			g.Expect(!hadPod && s.Pod != nil && s.binding.Wakes < status.Sleep.Count).To(BeFalse(), "it gets a new Pod only with the hub's consent, "+story)
			g.Expect(freezes && s.pods > 1).To(BeFalse(), "a frozen Pod is kept, "+story)
		}
		s.Sandbox.Spec.Paused, s.binding.Wakes = false, s.Sandbox.Status.Sleep.Count
		s.use(true)
		g.Expect(s.after(0).Phase).To(Equal(agents.SandboxRunning))
	})
}
