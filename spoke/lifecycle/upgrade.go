package lifecycle

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// An upgrade replaces the Pod of a Sandbox whose upgradePolicy is Recreate. The reason of the condition Upgrading stores the step:
//
//	PreUpgrade ──────► UpgradePod ──────► PostUpgrade ──────► Succeeded
//	PreUpgradeFailed   UpgradePodFailed   PostUpgradeFailed
//
// Once the old Pod is deleted, a further change of the template goes back to UpgradePod, and not to PreUpgrade. The hook
// preUpgrade typically saves what postUpgrade restores, and in the new Pod it would overwrite that.

const (
	// maxPauseDelay is how long a pause waits for the new Pod of an upgrade to become ready.
	maxPauseDelay = time.Minute
	// preflightInterval is how often the seedlet checks whether the spoke still refuses the new Pod.
	preflightInterval = 30 * time.Second
)

// Outdated reports whether upgradePolicy asks for the Pod to be replaced. An upgrade whose old Pod is gone continues even without
// that policy.
func Outdated(sandbox *agents.Sandbox, pod *corev1.Pod) bool {
	if !ReplacesPod(sandbox) || !Alive(pod) {
		return false
	}
	record := sandboxpod.RecordOf(pod)
	return pod.Labels[agents.PodTemplateHashLabel] != sandboxpod.Revision(sandbox) || !slices.Equal(record.Runtimes, sandboxpod.RuntimeSet(sandbox)) ||
		resizeIsStuck(pod, record)
}

// ReplacesPod reports whether a change of the template replaces the Pod. Otherwise the Pod is updated in place.
func ReplacesPod(sandbox *agents.Sandbox) bool {
	return sandboxpod.Recreates(sandbox) || (&state{SandboxStatus: sandbox.Status}).pastPreUpgrade()
}

// NeedsPreflight reports whether the next step depends on whether the spoke would accept the new Pod.
func NeedsPreflight(observed Observation) bool {
	phase := observed.Sandbox.Status.Phase
	return observed.Outdated && observed.Sandbox.DeletionTimestamp == nil &&
		(phase == agents.SandboxRunning || phase == agents.SandboxUpgrading) && !(&state{SandboxStatus: observed.Sandbox.Status}).pastPreUpgrade()
}

// upgradeStep returns the step of an unfinished upgrade, or "" if there is none.
func (s *state) upgradeStep() string {
	if condition := meta.FindStatusCondition(s.Conditions, agents.ConditionUpgrading); condition != nil && condition.Status == metav1.ConditionFalse {
		return condition.Reason
	}
	return ""
}

func (s *state) pastPreUpgrade() bool {
	return !slices.Contains([]string{"", agents.ReasonPreUpgrade, agents.ReasonPreUpgradeFailed}, s.upgradeStep())
}

// upgradeGoesFirst reports whether an upgrade continues although the Sandbox should be paused. The pause waits only while the
// upgrade makes progress.
func upgradeGoesFirst(observed Observation, now time.Time) bool {
	sandbox, pod := observed.Sandbox, observed.Pod
	if sandbox.Status.Phase != agents.SandboxUpgrading || sandbox.DeletionTimestamp != nil || due(sandbox.Spec.ShutdownTime, now) {
		return false
	}
	switch (&state{SandboxStatus: sandbox.Status}).upgradeStep() {
	case agents.ReasonPreUpgrade, agents.ReasonPostUpgrade:
		return true
	case agents.ReasonUpgradePod:
		return !Alive(pod) || observed.Outdated || podstatus.Ready(pod) || now.Sub(pod.CreationTimestamp.Time) < maxPauseDelay
	}
	return false
}

// entersUpgrade reports whether a Sandbox that is starting or resuming, or has just done so, has an upgrade to begin or to finish.
func (s *state) entersUpgrade(observed Observation) bool {
	switch {
	case Paused(observed.Sandbox, s.now) || s.frozen():
		return false
	case s.Phase == agents.SandboxRunning:
		return observed.Outdated || s.pastPreUpgrade()
	case s.Phase == agents.SandboxPending, s.Phase == agents.SandboxResuming:
		return s.pastPreUpgrade() || (observed.Outdated && !podFinished(observed.Pod) && hasNode(observed.Pod))
	}
	return false
}

// upgrade takes the next step of an upgrade.
func (s *state) upgrade(observed Observation) {
	pod, recorded := observed.Pod, s.PodInfo.PodUID
	replacing := recorded != "" && recorded == s.Upgrade.ReplacedPodUID
	switch {
	case replacing:
		s.deleteForUpgrade(observed)
	case recorded != "" && (!Alive(pod) || (podFinished(pod) && disrupted(pod) && (!refused(pod) || !s.pastPreUpgrade()))):
		s.handleLostPod(observed)
	case Alive(pod) && s.finishesSandbox(observed):
		s.finish(pod)
	case s.Phase == agents.SandboxUpgrading && Paused(observed.Sandbox, s.now) && !upgradeGoesFirst(observed, s.now):
		s.pauseUpgrade(observed)
	case !s.pastPreUpgrade():
		s.prepareUpgrade(observed)
	case observed.Outdated:
		s.deleteForUpgrade(observed)
	default:
		s.awaitNewPod(observed)
	}
}

// finishesSandbox reports whether the Pod has ended in a way that ends the Sandbox too. A finished Sandbox cannot be corrected, so
// a new Pod does that only by succeeding when no step of the upgrade is left.
func (s *state) finishesSandbox(observed Observation) bool {
	pod := withoutLingeringSidecars(observed.Pod)
	if !s.pastPreUpgrade() {
		return podFinished(pod)
	}
	return pod.Status.Phase == corev1.PodSucceeded && !observed.Outdated && postUpgradeHook(observed) == nil
}

// prepareUpgrade runs the step PreUpgrade, during which the old Pod is still there.
func (s *state) prepareUpgrade(observed Observation) {
	sandbox := observed.Sandbox
	switch {
	case !observed.Outdated: // The owner has undone the change.
		s.abandonUpgrade()
		s.runAfterUpgrade(observed)
	case observed.NewPodError != nil:
		s.setUpgradeStep(agents.ReasonPreUpgradeFailed, "The old Pod is kept, because the new one could not be created: "+observed.NewPodError.Error())
		s.Upgrade.FailedRevision = ""
		s.requeueAfter(preflightInterval)
	case s.hookStillFailed(sandbox):
		s.repeatUpgradeStep()
	case !NeedsPreflight(observed): // The Sandbox was not Running when it was observed.
		s.setUpgradeStep(agents.ReasonPreUpgrade, "Checking the new Pod")
	case preUpgradeHook(observed) == nil, observed.HookResult != nil && observed.HookResult.Failure == "":
		s.noteOmittedHooks(observed.Pod)
		s.deleteForUpgrade(observed)
	case observed.HookResult != nil:
		s.failHook(sandbox, agents.ReasonPreUpgradeFailed, "The hook preUpgrade "+observed.HookResult.Failure+". The old Pod still runs: correct the template or the hook, or undo the change")
	default:
		s.setUpgradeStep(agents.ReasonPreUpgrade, "The hook preUpgrade is running in the old Pod")
	}
}

// deleteForUpgrade deletes the recorded Pod, and forgets it once it is gone, so that NeedsPod asks for a new one.
func (s *state) deleteForUpgrade(observed Observation) {
	pod := observed.Pod
	s.recordPod(pod)
	s.Upgrade.ReplacedPodUID, s.Upgrade.FailedRevision = s.PodInfo.PodUID, ""
	s.setUpgradeStep(agents.ReasonUpgradePod, cmp.Or(describeTerminatingPod(pod), "Waiting for the new Pod to be created"))
	s.deletePod(observed.Sandbox, pod)
}

// awaitNewPod runs the steps UpgradePod and PostUpgrade, for a Pod that has the present template.
func (s *state) awaitNewPod(observed Observation) {
	sandbox, pod := observed.Sandbox, observed.Pod
	const remedy = ". The PVCs are kept, and the upgrade continues once the template is corrected"
	s.recordPod(pod)
	ready, reason, message := readiness(observed)
	hookBegun := s.upgradeStep() == agents.ReasonPostUpgrade || s.upgradeStep() == agents.ReasonPostUpgradeFailed
	switch {
	case refused(pod):
		s.setUpgradeStep(agents.ReasonUpgradePodFailed, describeRefusal(pod)+". The PVCs are kept, and another Pod will be created")
		if s.retryIsDue(pod) {
			s.deleteForUpgrade(observed)
		}
	case pod != nil && withoutLingeringSidecars(pod).Status.Phase == corev1.PodFailed:
		s.setUpgradeStep(agents.ReasonUpgradePodFailed, text.Join("The new Pod has failed", describeEnd(withoutLingeringSidecars(pod)))+remedy)
	case pod != nil && podFinished(withoutLingeringSidecars(pod)):
		s.setUpgradeStep(agents.ReasonUpgradePodFailed, "The new Pod has exited with code 0 before the hook postUpgrade could succeed"+remedy)
	case s.hookStillFailed(sandbox):
		s.repeatUpgradeStep()
	case ready, hookBegun:
		s.runPostUpgrade(observed)
	case pod != nil && podstatus.DescribeCrash(pod) != "":
		s.setUpgradeStep(agents.ReasonUpgradePodFailed, text.Join("The new Pod does not become ready", podstatus.DescribeCrash(pod))+remedy)
	case slices.Contains([]string{agents.ReasonPodCreateFailed, agents.ReasonStartContainerFailed, agents.ReasonUnschedulable}, reason):
		s.setUpgradeStep(agents.ReasonUpgradePodFailed, text.Join("The new Pod does not start", strings.TrimSuffix(message, "."))+remedy)
	default:
		s.setUpgradeStep(agents.ReasonUpgradePod, message)
		if pod != nil {
			s.poll(pod.CreationTimestamp, warningAfter, maxPoll)
		}
	}
}

func (s *state) runPostUpgrade(observed Observation) {
	omitted := s.describeOmittedHooks(observed.Sandbox)
	switch result := observed.HookResult; {
	case postUpgradeHook(observed) == nil, result != nil && result.Failure == "":
		s.Upgrade = agents.UpgradeStatus{}
		s.set(agents.ConditionUpgrading, true, agents.ReasonSucceeded, "The Pod was replaced"+omitted)
		s.runAfterUpgrade(observed)
	case result != nil:
		s.failHook(observed.Sandbox, agents.ReasonPostUpgradeFailed, "The hook postUpgrade "+result.Failure+omitted+". The new Pod runs: correct the hook or the template, or remove the hook")
	default:
		s.setUpgradeStep(agents.ReasonPostUpgrade, "The hook postUpgrade is running in the new Pod")
	}
}

// runAfterUpgrade leaves the phase Upgrading. A resume that was under way continues.
func (s *state) runAfterUpgrade(observed Observation) {
	if meta.IsStatusConditionFalse(s.Conditions, agents.ConditionResumed) {
		s.Phase = agents.SandboxResuming
	}
	s.run(observed)
}

// pauseUpgrade pauses a Sandbox whose upgrade is stuck.
func (s *state) pauseUpgrade(observed Observation) {
	if pod := observed.Pod; Alive(pod) && pod.Status.Phase != corev1.PodRunning {
		s.deleteForPause(observed.Sandbox, pod)
	} else {
		s.pause(observed)
	}
}

// suspendUpgrade is called at each pause. An upgrade whose old Pod is gone continues after the resume, so that postUpgrade still
// runs. Any other is given up.
func (s *state) suspendUpgrade() {
	if !s.pastPreUpgrade() {
		s.abandonUpgrade()
		return
	}
	s.Upgrade.FailedRevision = ""
	s.set(agents.ConditionUpgrading, false, agents.ReasonUpgradePod, "The upgrade continues when the Sandbox is resumed")
}

func (s *state) abandonUpgrade() {
	if s.upgradeStep() != "" {
		s.Upgrade = agents.UpgradeStatus{}
		s.remove(agents.ConditionUpgrading)
	}
}

func (s *state) setUpgradeStep(step, message string) {
	s.Phase, s.Message = agents.SandboxUpgrading, text.Message(message)
	s.set(agents.ConditionUpgrading, false, step, message)
	s.set(agents.ConditionReady, false, agents.ReasonUpgrading, message)
	s.remove(agents.ConditionInplaceUpdate, agents.ConditionResizePending, agents.ConditionPaused)
	if meta.IsStatusConditionFalse(s.Conditions, agents.ConditionResumed) {
		s.set(agents.ConditionResumed, false, agents.ReasonCreatePod, "Waiting for the upgrade to finish")
	}
}

func (s *state) repeatUpgradeStep() {
	s.setUpgradeStep(s.upgradeStep(), meta.FindStatusCondition(s.Conditions, agents.ConditionUpgrading).Message)
}
