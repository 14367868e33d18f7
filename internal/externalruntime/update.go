package externalruntime

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// updateStateAnnotation is where OpenKruise's controller records an update in place on the Pod.
const updateStateAnnotation = "agents.kruise.io/inplace-update-state"

// checkUpdate makes the condition InplaceUpdate say what the Pod really has, and reports whether that may still change. OpenKruise's
// controller shows success for a change that it has refused, and never ends an update to a bad image, or to a new tag of the same
// image.
func checkUpdate(sandbox *agents.Sandbox, pod *corev1.Pod) (waiting bool) {
	template, err := sandbox.Spec.PodTemplate()
	reported := ptr.Deref(meta.FindStatusCondition(sandbox.Status.Conditions, agents.ConditionInplaceUpdate), metav1.Condition{})
	if err != nil || reported.Reason == agents.ReasonFailed {
		return false
	}
	fail := func(message string) {
		sandbox.Status.Message = message
		setCondition(sandbox, agents.ConditionInplaceUpdate, metav1.ConditionFalse, agents.ReasonFailed, message)
	}
	if difference := describeDifference(sandbox, &template.Spec, pod); difference != "" {
		fail("The spoke's Sandbox controller has not applied the change, so " + difference + ". To get a new Pod, pause and resume, or set spec.upgradePolicy")
		return reported.Reason == agents.ReasonInplaceUpdating
	}
	if reported.Reason != agents.ReasonInplaceUpdating {
		return false
	}
	if _, problem := podstatus.Obstacle(pod); problem != "" {
		fail(problem)
	} else if podstatus.Ready(pod) && restartedSinceUpdate(pod) {
		setCondition(sandbox, agents.ConditionInplaceUpdate, metav1.ConditionTrue, agents.ReasonSucceeded, "The Pod matches the template")
		setCondition(sandbox, agents.ConditionReady, metav1.ConditionTrue, agents.ReasonPodReady, "")
	}
	return true // While the controller thinks that it is updating, it does not report the Pod's readiness.
}

// describeDifference names something in which the Pod differs from the template, or returns "".
func describeDifference(sandbox *agents.Sandbox, template *corev1.PodSpec, pod *corev1.Pod) string {
	revision, labelled := pod.Labels[agents.PodTemplateHashLabel]
	outdated, containers := labelled && revision != sandbox.Status.UpdateRevision, sandboxpod.Containers(&pod.Spec)
	for _, wanted := range sandboxpod.Containers(&resources.WithDefaults(template).Spec) {
		at := slices.IndexFunc(containers, func(c *corev1.Container) bool { return c.Name == wanted.Name })
		if at < 0 {
			return "the Pod has no container " + wanted.Name
		}
		if has := containers[at]; !sameImage(has.Image, wanted.Image) {
			return fmt.Sprintf("container %s still has the image %s", has.Name, has.Image)
		} else if size := describeSize(has.Resources, wanted.Resources); size != "" {
			return fmt.Sprintf("container %s still has %s", has.Name, size)
		}
	}
	if outdated {
		return "the Pod still has its earlier template"
	}
	return ""
}

// sameImage ignores what a mirror's webhook changes: the registry, the path, and a digest that the template does not give.
func sameImage(inPod, inTemplate string) bool {
	if !strings.Contains(inTemplate, "@") {
		inPod, _, _ = strings.Cut(inPod, "@")
	}
	return strings.TrimSuffix(path.Base(inPod), ":latest") == strings.TrimSuffix(path.Base(inTemplate), ":latest")
}

// describeSize names a request or a limit that the template has, and that the container has another value for.
func describeSize(has, wanted corev1.ResourceRequirements) string {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if want, set := wanted.Requests[name]; set && !want.Equal(has.Requests[name]) {
			return fmt.Sprintf("the %s request %s", name, new(has.Requests[name]))
		}
		if want, set := wanted.Limits[name]; set && !want.Equal(has.Limits[name]) {
			return fmt.Sprintf("the %s limit %s", name, new(has.Limits[name]))
		}
	}
	return ""
}

// updateState is the part of updateStateAnnotation that Seedbed reads.
type updateState struct {
	UpdateTimestamp metav1.Time `json:"updateTimestamp"`
	// LastContainerStatuses has an entry for each container whose image was changed.
	LastContainerStatuses map[string]struct{} `json:"lastContainerStatuses"`
	UpdateResources       bool                `json:"updateResources"`
}

func updateStateOf(pod *corev1.Pod) (state updateState) {
	if json.Unmarshal([]byte(pod.Annotations[updateStateAnnotation]), &state) != nil {
		return updateState{}
	}
	return state
}

// restartedSinceUpdate reports whether the update changed only images, and each of those containers has started since.
func restartedSinceUpdate(pod *corev1.Pod) bool {
	state := updateStateOf(pod)
	for name := range state.LastContainerStatuses {
		if running := podstatus.Container(pod, name).State.Running; running == nil || running.StartedAt.Before(&state.UpdateTimestamp) {
			return false
		}
	}
	return len(state.LastContainerStatuses) > 0 && !state.UpdateResources
}
