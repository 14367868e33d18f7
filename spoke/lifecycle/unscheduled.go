package lifecycle

import (
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// mustReplaceUnscheduled reports whether a Pod that has no node is outdated, or is already being deleted for that reason.
func (s *state) mustReplaceUnscheduled(observed Observation) bool {
	starting := s.Phase == agents.SandboxPending || (s.Phase == agents.SandboxResuming && !s.frozen())
	replacing := s.PodInfo.PodUID != "" && s.PodInfo.PodUID == s.Upgrade.ReplacedPodUID
	return starting && (replacing || (observed.Outdated && !hasNode(observed.Pod)))
}

// replaceUnscheduled replaces such a Pod. It runs no hook and keeps the phase, so that the hub can still move a Sandbox that no node
// can take. That move deletes the PVCs, to which a Pod with a node may have written. So such a Pod is replaced only by an upgrade.
func (s *state) replaceUnscheduled(observed Observation) {
	pod := observed.Pod
	if hasNode(pod) { // The Pod was scheduled before it could be deleted.
		s.Upgrade.WithoutHooks = true
		s.deleteForUpgrade(observed)
		return
	}
	s.recordPod(pod)
	s.Upgrade, s.Message = agents.UpgradeStatus{ReplacedPodUID: s.PodInfo.PodUID}, "The Pod has not started, and is being replaced because the template has changed"
	s.set(agents.ConditionReady, false, agents.ReasonUpgrading, s.Message)
	s.deletePod(observed.Sandbox, pod)
}

func hasNode(pod *corev1.Pod) bool { return pod != nil && pod.Spec.NodeName != "" }
