package workload

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Sandboxes is the kind Sandbox.
var Sandboxes Kind = sandboxKind{}

type sandboxKind struct{}

func (sandboxKind) Name() string                    { return agents.SandboxKind }
func (sandboxKind) Resource() string                { return "sandboxes" }
func (sandboxKind) RunsOnce() bool                  { return true }
func (sandboxKind) New() Workload                   { return sandbox{&agents.Sandbox{}} }
func (sandboxKind) NewList() client.ObjectList      { return &agents.SandboxList{} }
func (sandboxKind) Wrap(obj client.Object) Workload { return sandbox{obj.(*agents.Sandbox)} }

func (sandboxKind) GroupKind() schema.GroupKind {
	return agents.GroupVersion.WithKind(agents.SandboxKind).GroupKind()
}

// PodListOptions selects the Pod by name, because a Pod that an external runtime created may lack the label with the binding's id.
func (sandboxKind) PodListOptions(key client.ObjectKey, _ string) []client.ListOption {
	return []client.ListOption{
		client.InNamespace(key.Namespace),
		client.MatchingFields{"metadata.name": sandboxpod.PodName(key.Namespace, key.Name)},
		client.MatchingLabels{agents.CreatedByLabel: agents.CreatedBySandbox},
	}
}

// sandbox implements Workload, and all the optional interfaces except Application, for a Sandbox.
type sandbox struct {
	obj *agents.Sandbox
}

func (s sandbox) Object() client.Object { return s.obj }
func (s sandbox) Finished() bool        { return s.obj.Status.Phase.Final() }

func (s sandbox) Status() Status {
	status := &s.obj.Status
	return Status{
		ObservedGeneration: status.ObservedGeneration,
		Phase:              string(status.Phase),
		Message:            status.Message,
		Conditions:         slices.Clone(status.Conditions),
		VolumeClaims:       status.VolumeClaims,
	}
}

func (s sandbox) SetStatus(to Status) {
	status := &s.obj.Status
	status.ObservedGeneration = to.ObservedGeneration
	status.Phase = agents.SandboxPhase(to.Phase)
	status.Message = to.Message
	status.Conditions = to.Conditions
	status.VolumeClaims = to.VolumeClaims
}

// maxSchedules limits the entries of status.schedules that a spoke can report.
const maxSchedules = 4

func (s sandbox) StatusError() error { return statusDecodeError(s.obj.Unreadable.Status) }

func (s sandbox) SetStatusFrom(from Workload) {
	status := from.(sandbox).obj.Status.DeepCopy()
	// An external runtime reports the Pod's phase as it is. A Pod that always restarts has the phase Succeeded only if its node
	// stopped it, which is a failure.
	if status.Phase == agents.SandboxSucceeded && s.obj.Status.Phase != agents.SandboxSucceeded && AlwaysRestarts(from) {
		status.Phase, status.Message = agents.SandboxFailed, "The Pod was stopped by its node. This is a failure, because a Pod with restartPolicy Always cannot succeed by itself"
	}
	pod := &status.PodInfo
	for _, name := range []*string{&status.NodeName, &status.SandboxIP, &status.UpdateRevision, &pod.NodeName, &pod.PodIP} {
		*name = text.Clip(*name, maxNameLength)
	}
	pod.PodUID = types.UID(text.Clip(string(pod.PodUID), maxNameLength))
	pod.Labels, pod.Annotations = boundedMap(pod.Labels), boundedMap(pod.Annotations)
	status.PausedBy, status.Sleep.Cause = agents.PauseCause(text.Clip(string(status.PausedBy), maxNameLength)), agents.PauseCause(text.Clip(string(status.Sleep.Cause), maxNameLength))
	status.Schedules = status.Schedules[:min(len(status.Schedules), maxSchedules)]
	for i := range status.Schedules {
		status.Schedules[i].Reason = text.Clip(status.Schedules[i].Reason, maxNameLength)
	}
	status.Upgrade, status.Network.Checked = agents.UpgradeStatus{}, ""
	if b, _ := binding.Of(s.obj); status.Network.Egress != b.Network.Egress {
		status.Network.Egress = text.Message(status.Network.Egress)
	}
	s.obj.Status = *status
}

// AlwaysRestarts reports whether a Sandbox with an inline template has the restartPolicy Always, and so never finishes by itself.
func AlwaysRestarts(w Workload) bool {
	pod, err := w.(sandbox).obj.Spec.PodTemplate()
	return err == nil && cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) == corev1.RestartPolicyAlways
}

func (s sandbox) Settled() bool {
	conditions := s.obj.Status.Conditions
	if network := meta.FindStatusCondition(conditions, agents.ConditionNetworkRule); network != nil && network.Reason == agents.ReasonRulePending && !s.Finished() {
		return false
	}
	paused := meta.IsStatusConditionTrue(conditions, agents.ConditionPaused) && (s.obj.Spec.Paused || s.obj.Spec.PauseTime != nil || s.obj.Status.Sleep.Cause != "")
	if s.Finished() || paused {
		return true // A change of a frozen Pod waits for the resume.
	}
	update := meta.FindStatusCondition(conditions, agents.ConditionInplaceUpdate)
	return !s.obj.Spec.Paused && meta.IsStatusConditionTrue(conditions, agents.ConditionReady) && (update == nil || update.Reason != agents.ReasonInplaceUpdating)
}

func (s sandbox) RolledOut() bool {
	isFalse := func(conditionType string) bool {
		return meta.IsStatusConditionFalse(s.obj.Status.Conditions, conditionType)
	}
	// With the condition Resized, InplaceUpdate is about a claim's resize, which is no longer in the spec.
	updating := isFalse(agents.ConditionInplaceUpdate) && !isFalse(agents.ConditionResized)
	return s.obj.Status.ObservedGeneration == s.obj.Generation && !updating && !isFalse(agents.ConditionUpgrading)
}

func (s sandbox) StartState() StartState {
	status := &s.obj.Status
	ready := meta.FindStatusCondition(status.Conditions, agents.ConditionReady)
	switch {
	case cmp.Or(status.Phase, agents.SandboxPending) != agents.SandboxPending, status.NodeName != "", status.PodInfo.NodeName != "":
		return Started
	case ready != nil && (ready.Reason == agents.ReasonPodCreateFailed || ready.Reason == agents.ReasonPodRefused):
		return Refused
	case ready != nil && ready.Reason == agents.ReasonUnschedulable:
		return Unscheduled
	}
	return Delayed
}

func (s sandbox) PauseTime() *metav1.Time { return s.obj.Spec.PauseTime }

func (s sandbox) PauseRequested(now time.Time) bool {
	return s.obj.Spec.Paused || (s.obj.Spec.PauseTime != nil && !now.Before(s.obj.Spec.PauseTime.Time))
}

// PausedWithoutPod also evaluates the pause timer at the time of the pause, because the timer fires by the spoke's clock, which may be ahead.
func (s sandbox) PausedWithoutPod(now time.Time) bool {
	paused := meta.FindStatusCondition(s.obj.Status.Conditions, agents.ConditionPaused)
	if paused == nil || paused.Status != metav1.ConditionTrue || s.Frozen() || s.obj.Status.ObservedGeneration != s.obj.Generation {
		return false
	}
	b, _ := binding.Of(s.obj)
	return s.PauseRequested(now) || s.PauseRequested(paused.LastTransitionTime.Time) || sleep.NeedsCapacityToWake(s.obj, b)
}

func (s sandbox) Frozen() bool {
	paused := meta.FindStatusCondition(s.obj.Status.Conditions, agents.ConditionPaused)
	return paused != nil && paused.Reason == agents.ReasonSetPause
}

func (s sandbox) Pause() { s.obj.Spec.Paused = true }

func (s sandbox) Interruptions() (count int32, current bool) {
	return s.obj.Status.Interruptions, meta.IsStatusConditionTrue(s.obj.Status.Conditions, agents.ConditionInterrupted)
}

func (s sandbox) Expired() bool {
	return slices.ContainsFunc(s.obj.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == agents.ReasonExpired })
}

func (s sandbox) Fail(message string) {
	s.obj.Status.Phase, s.obj.Status.Message = agents.SandboxFailed, message
}

const (
	// maxNameLength and maxMapBytes limit the status fields that are mirrored from a spoke.
	maxNameLength = 253
	maxMapBytes   = 4096
)

// boundedMap returns the entries of m that fit in maxMapBytes. It takes them in key order, so that the result is deterministic.
func boundedMap(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	bounded, bytesLeft := map[string]string{}, maxMapBytes
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if value := text.Message(m[key]); len(key)+len(value) <= bytesLeft {
			bounded[key], bytesLeft = value, bytesLeft-len(key)-len(value)
		}
	}
	return bounded
}
