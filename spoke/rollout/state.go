package rollout

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// updateState updates the state of a part that runs Pods, from its live object.
func (p *Part) updateState() {
	switch {
	case p.Is("Job"):
		p.updateJobState()
	case !p.Is("Deployment", "StatefulSet", "DaemonSet"):
	case p.Live != nil && !p.drifted && !p.Terminating() && countsOf(p.Live).ready():
		p.State = seedbed.StateReady
	case p.State == seedbed.StateReady, p.State == seedbed.StateUnready:
		p.State = seedbed.StateUnready
	case p.Live != nil:
		p.State = seedbed.StateDeploying
	}
}

func (p *Part) updateJobState() {
	switch job, _ := p.Live.(*batchv1.Job); {
	case job == nil, p.State == seedbed.StateCompleted:
	case jobCondition(job, batchv1.JobComplete) != nil:
		p.State = seedbed.StateCompleted
	case jobCondition(job, batchv1.JobFailed) != nil:
		p.State = seedbed.StateFailed
	default:
		p.State = seedbed.StateRunning
	}
}

func jobCondition(job *batchv1.Job, wanted batchv1.JobConditionType) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if condition.Type == wanted && condition.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// counts is the status of a Deployment, a StatefulSet or a DaemonSet, in one form.
type counts struct {
	wanted, available int32
	// current means that the object's controller has seen its spec, and has no more Pods to replace.
	current bool
	// mayKeepOldPods means that the update strategy may leave Pods of an earlier spec running.
	mayKeepOldPods bool
	// hasOldPods means that such Pods exist.
	hasOldPods bool
	paused     bool
	// matchesNoNode means that a DaemonSet matches no node.
	matchesNoNode bool
}

func (c counts) ready() bool { return c.current && c.available >= c.wanted && !c.matchesNoNode }

func countsOf(live client.Object) (c counts) {
	var observed int64
	switch obj := live.(type) {
	case *appsv1.Deployment:
		status := obj.Status
		c.wanted, c.available, observed = ptr.Deref(obj.Spec.Replicas, 1), status.AvailableReplicas, status.ObservedGeneration
		c.current, c.paused = status.UpdatedReplicas == c.wanted && status.Replicas == c.wanted, obj.Spec.Paused
	case *appsv1.StatefulSet:
		status, strategy := obj.Status, obj.Spec.UpdateStrategy
		c.wanted, c.available, observed = ptr.Deref(obj.Spec.Replicas, 1), status.AvailableReplicas, status.ObservedGeneration
		held := ptr.Deref(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
		c.current = status.Replicas == c.wanted && (strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || status.UpdatedReplicas >= c.wanted-held)
		c.mayKeepOldPods, c.hasOldPods = held > 0 || strategy.Type == appsv1.OnDeleteStatefulSetStrategyType, status.UpdatedReplicas < status.Replicas
	case *appsv1.DaemonSet:
		status := obj.Status
		c.wanted, c.available, observed = status.DesiredNumberScheduled, status.NumberAvailable, status.ObservedGeneration
		c.current = obj.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType || status.UpdatedNumberScheduled >= c.wanted
		c.hasOldPods = status.UpdatedNumberScheduled < status.CurrentNumberScheduled
		c.matchesNoNode = c.wanted == 0 && observed == obj.Generation
	default:
		return c
	}
	c.current = c.current && observed == live.GetGeneration()
	return c
}
