package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// PodsOf returns the Pods that a part's object selects, sorted by name.
func (o *Observation) PodsOf(part *Part) (pods []*corev1.Pod) {
	var selector *metav1.LabelSelector
	switch obj := part.Live.(type) {
	case *appsv1.Deployment:
		selector = obj.Spec.Selector
	case *appsv1.StatefulSet:
		selector = obj.Spec.Selector
	case *appsv1.DaemonSet:
		selector = obj.Spec.Selector
	case *batchv1.Job:
		selector = obj.Spec.Selector
	}
	for i := range o.Pods {
		if pod := &o.Pods[i]; selector != nil && pod.DeletionTimestamp == nil && labels.SelectorFromValidatedSet(selector.MatchLabels).Matches(labels.Set(pod.Labels)) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods
}

// LacksPods reports whether a part has fewer Pods than it should. The API server may then have refused to create them.
func (o *Observation) LacksPods(part *Part) bool {
	if part.State == seedbed.StateRunning {
		return len(o.PodsOf(part)) == 0
	}
	return len(o.PodsOf(part)) < int(countsOf(part.Live).wanted)
}

// Draining reports whether a Pod that was deleted at or before deletedBy is still in its grace period. Such a Pod still runs,
// but no controller counts it.
func (o *Observation) Draining(deletedBy, now time.Time) bool {
	return slices.ContainsFunc(o.Pods, func(pod corev1.Pod) bool {
		end, grace := pod.DeletionTimestamp, time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0))*time.Second
		return end != nil && end.After(now) && !end.Add(-grace).After(deletedBy)
	})
}

// Stuck returns the Pods of an earlier spec that cannot start. A StatefulSet that updates in order would wait for them
// indefinitely.
func (o *Observation) Stuck() (stuck []*corev1.Pod) {
	for _, part := range o.Parts {
		set, ok := part.Live.(*appsv1.StatefulSet)
		if !ok || set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || set.Status.ObservedGeneration != set.Generation || countsOf(set).mayKeepOldPods {
			continue
		}
		for _, pod := range o.PodsOf(part) {
			troubled := slices.ContainsFunc(podstatus.Containers(pod), func(c corev1.ContainerStatus) bool { return podstatus.StartProblem(c) != "" })
			if troubled && pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision {
				stuck = append(stuck, pod)
			}
		}
	}
	return stuck
}

// ReplicaFailure says why a Deployment cannot create Pods. The other kinds report that only in Events.
func ReplicaFailure(deployment *appsv1.Deployment) string {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return condition.Message
		}
	}
	return ""
}

// heldBack reports whether a queue or another controller on the spoke keeps a part's Pods from being created or scheduled.
func (o *Observation) heldBack(part *Part) bool {
	return suspended(part) || slices.ContainsFunc(o.PodsOf(part), func(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) > 0 })
}

func suspended(part *Part) bool {
	job, isJob := part.Live.(*batchv1.Job)
	return isJob && ptr.Deref(job.Spec.Suspend, false)
}

func (o *Observation) progress(part *Part) string {
	switch c := countsOf(part.Live); {
	case suspended(part):
		return part.String() + " is suspended until a queue or another controller on the spoke lets it run"
	case part.State == seedbed.StateRunning:
		return text.Join("Waiting for "+part.String()+" to complete", o.podProblem(part))
	case c.paused:
		return part.String() + " was paused on the spoke, whose admin must resume it"
	case c.matchesNoNode:
		return part.String() + " matches no node"
	case c.available >= c.wanted:
		return text.Join(part.String()+" is updating its Pods", o.podProblem(part))
	default:
		return text.Join(fmt.Sprintf("%s has %d of %d Pods ready", part, c.available, c.wanted), o.podProblem(part))
	}
}

// podProblem returns the first problem that the status of one of a part's Pods shows.
func (o *Observation) podProblem(part *Part) string {
	for _, pod := range o.PodsOf(part) {
		if _, obstacle := podstatus.Obstacle(pod); obstacle != "" {
			return obstacle
		}
	}
	return o.Warning
}

// failure describes how a failed Job's Pod ended, as long as that Pod exists.
func (o *Observation) failure(part *Part) string {
	for _, pod := range o.PodsOf(part) {
		for _, container := range pod.Status.ContainerStatuses {
			if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
				return text.Join(fmt.Sprintf("its container exited with code %d", end.ExitCode), end.Reason)
			}
		}
	}
	return ""
}
