package lifecycle

import (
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
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var onePVC = map[string]types.UID{"data-box": "claim"}

func shutDown(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "TerminationByKubelet"}}
}

func outOfMemory(p *corev1.Pod) { p.Status.Reason = "OutOfmemory" }

// acknowledged gives the copy the binding of a hub that has set spec.paused for that many interruptions.
func acknowledged(count int32) func(*agents.Sandbox) {
	return func(s *agents.Sandbox) {
		b := binding.New("east", "default")
		b.Interruptions = count
		b.Attach(s)
		s.Status.Interruptions = 1
	}
}

func TestAPodThatIsEvictedOrDeleted(t *testing.T) {
	lost := conditions{"Ready": "False/PodLost"}
	pausing := conditions{"Ready": "False/Paused", "SandboxPaused": "False/DeletePod", "Interrupted": "True/PodLost"}
	paused := conditions{"Ready": "False/Paused", "SandboxPaused": "True/DeletePod", "Interrupted": "True/PodLost"}
	always := func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyAlways }
	check(t, []transition{
		{name: "has not succeeded at a node's shutdown", from: "Running", recorded: "pod", facts: Observation{Pod: pod("Succeeded", shutDown)}, to: "Failed", conditions: lost, message: "TerminationByKubelet"},
		{name: "has not succeeded if it was to run for ever", from: "Running", recorded: "pod", facts: Observation{Pod: pod("Succeeded", always)}, to: "Failed", conditions: lost},
		{name: "pauses a Sandbox with volumes", from: "Running", recorded: "pod", facts: Observation{PVCs: onePVC}, to: "Paused", conditions: paused, message: "PVCs are kept"},
		{name: "is deleted, if its node has only stopped it", from: "Running", recorded: "pod", facts: Observation{PVCs: onePVC, Pod: pod("Succeeded", shutDown)},
			delete: true, to: "Paused", conditions: pausing},
		{name: "is not one that met its own deadline", from: "Running", recorded: "pod",
			facts: Observation{PVCs: onePVC, Pod: pod("Failed", func(p *corev1.Pod) { p.Status.Reason = "DeadlineExceeded" })}, to: "Failed", conditions: conditions{"Ready": "False/Failed"}},
		{name: "is not replaced before the hub has heard of it", from: "Paused", had: "Interrupted=True/PodLost", spec: acknowledged(0), facts: Observation{PVCs: onePVC}, to: "Paused", conditions: paused},
		{name: "is replaced at a resume", from: "Paused", had: "Interrupted=True/PodLost", spec: acknowledged(1), facts: Observation{PVCs: onePVC}, needsPod: true,
			to: "Resuming", conditions: conditions{"Ready": "False/PodPending", "SandboxResumed": "False/CreatePod"}},
	})
}

func TestAPodThatItsNodeRefuses(t *testing.T) {
	refused := conditions{"Ready": "False/PodRefused"}
	ran := func(p *corev1.Pod) {
		p.Status.InitContainerStatuses = []corev1.ContainerStatus{{ContainerID: "containerd://1"}}
	}
	check(t, []transition{
		{name: "is deleted", from: "Pending", recorded: "pod", facts: Observation{Pod: pod("Failed", outOfMemory)}, delete: true, to: "Pending", conditions: refused, message: "OutOfmemory"},
		{name: "is then forgotten", from: "Pending", recorded: "pod", had: "Ready=False/PodRefused", to: "Pending", conditions: refused},
		{name: "and gets a successor", from: "Pending", had: "Ready=False/PodRefused", needsPod: true, to: "Pending", conditions: conditions{"Ready": "False/PodPending"}},
		{name: "ends a resume", from: "Resuming", recorded: "pod", facts: Observation{Pod: pod("Failed", outOfMemory)}, delete: true,
			to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "False/DeletePod", "Interrupted": "True/PodRefused"}, message: "OutOfmemory"},
		{name: "may be one that is being evicted", from: "Pending", recorded: "pod", had: "Ready=False/PodPending", facts: Observation{Pod: pod("Pending", shutDown, deleting)},
			to: "Pending", conditions: conditions{"Ready": "False/PodPending"}, message: "Waiting for the Pod to stop"},
		{name: "is one that was evicted before it started", from: "Pending", recorded: "pod", facts: Observation{Pod: pod("Failed", shutDown, deleting)}, to: "Pending", conditions: refused, message: "evicted"},
		{name: "is not one that has started a container", from: "Pending", recorded: "pod", facts: Observation{Pod: pod("Failed", outOfMemory, ran)}, to: "Failed", conditions: conditions{"Ready": "False/PodLost"}},
		{name: "is not one that ran until its node rebooted", from: "Running", recorded: "pod", facts: Observation{Pod: pod("Failed", outOfMemory)}, to: "Failed", conditions: conditions{"Ready": "False/PodLost"}},
	})
}

func TestRefusedPodsAreReplacedEverMoreSlowly(t *testing.T) {
	for waited, wait := range map[time.Duration]time.Duration{0: time.Second, 8 * time.Second: 8 * time.Second, time.Hour: time.Minute} {
		sandbox, refused := sandboxtest.New("box"), pod("Failed", outOfMemory)
		refused.CreationTimestamp, refused.Spec.NodeName = metav1.NewTime(now), "node"
		sandbox.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: "False", LastTransitionTime: metav1.NewTime(now.Add(-waited))}}
		NewWithT(t).Expect(Next(Observation{Sandbox: sandbox, Pod: refused}, now)).To(And(
			HaveField("RequeueAfter", wait), HaveField("DeletePod", false), HaveField("Status.NodeName", "")))
	}
}

func TestADeadlineOnlyPausesWhatHoldsData(t *testing.T) {
	expired := func(s *agents.Sandbox) { s.Spec.ShutdownTime = &metav1.Time{Time: now} }
	withWarden := pod("Running", ready)
	NewWithT(t).Expect(wardenpod.Add(withWarden, wardenpod.Options{Image: "warden", Port: 1234})).To(Succeed())
	check(t, []transition{
		{name: "volumes", from: "Running", recorded: "pod", spec: expired, facts: Observation{PVCs: onePVC, Pod: pod("Running")}, delete: true,
			to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "False/DeletePod", "Interrupted": "True/Expired"}},
		{name: "memory", from: "Running", recorded: "pod", spec: func(s *agents.Sandbox) { expired(s); s.Spec.PersistentContents = []string{"memory"} },
			facts: Observation{Pod: withWarden}, order: &wardenapi.Order{Serial: 1, Freeze: true},
			to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "False/SetPause", "Interrupted": "True/Expired"}},
	})
}

func TestATimedPauseReservesTheSandbox(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	for value, kept := range map[string]time.Duration{"90m": 90 * time.Minute, "forever": century, "-1h": century, "": century} {
		g, sandbox := NewWithT(t), sandboxtest.New("box")
		sandbox.Annotations = map[string]string{agents.ReservePausedAnnotation: value}
		sandbox.Spec.PauseTime, sandbox.Spec.ShutdownTime = &metav1.Time{Time: now}, &metav1.Time{Time: now}
		g.Expect(ReservedUntil(sandbox, now.Add(-time.Second))).To(BeNil())
		g.Expect(ReservedUntil(sandbox, now).Time).To(BeTemporally("==", now.Add(kept)))
		sandbox.Spec.Paused = true
		g.Expect(ReservedUntil(sandbox, now)).To(BeNil())
	}
}
