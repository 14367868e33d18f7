package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
)

// defaultHookTimeout applies to a hook whose timeoutSeconds is not positive. The CRD has the same default.
const defaultHookTimeout = time.Minute

// Hook is a command to run in a Pod, for one step of an upgrade.
type Hook struct {
	Step      string
	Pod       types.UID
	Container string
	Command   []string
	Timeout   time.Duration
}

// HookResult says how a Hook has ended.
type HookResult struct {
	// Failure completes the sentence "The hook ...", and is empty if the hook has succeeded.
	Failure string
}

// DueHook returns the hook that should be running now, or nil. A hook is due only once the stored status names its step, so that
// the Sandbox is no longer ready when the hook starts.
func DueHook(observed Observation, now time.Time) *Hook {
	if !Alive(observed.Pod) || !upgradeGoesFirst(observed, now) {
		return nil
	}
	switch step := (&state{SandboxStatus: observed.Sandbox.Status}).upgradeStep(); {
	case step == agents.ReasonPreUpgrade && observed.Outdated && observed.NewPodError == nil:
		return preUpgradeHook(observed)
	case step == agents.ReasonPostUpgrade && !observed.Outdated:
		return postUpgradeHook(observed)
	}
	return nil
}

// preUpgradeHook also returns nil if the container is not running. It then has nothing to save, and the hook would keep a
// corrected template from replacing a Pod that is in a crash loop.
func preUpgradeHook(observed Observation) *Hook {
	hook := newHook(observed.Pod, agents.ReasonPreUpgrade, ptr.Deref(observed.Sandbox.Spec.Lifecycle, agents.Lifecycle{}).PreUpgrade)
	if hook == nil || podstatus.Container(observed.Pod, hook.Container).State.Running == nil {
		return nil
	}
	return hook
}

func postUpgradeHook(observed Observation) *Hook {
	if observed.Sandbox.Status.Upgrade.WithoutHooks {
		return nil
	}
	return newHook(observed.Pod, agents.ReasonPostUpgrade, ptr.Deref(observed.Sandbox.Spec.Lifecycle, agents.Lifecycle{}).PostUpgrade)
}

func newHook(pod *corev1.Pod, step string, action *agents.UpgradeAction) *Hook {
	if action == nil || action.Exec == nil || len(action.Exec.Command) == 0 {
		return nil
	}
	hook := &Hook{Step: step, Pod: pod.UID, Container: hookContainer(pod), Command: action.Exec.Command, Timeout: defaultHookTimeout}
	if seconds := ptr.Deref(action.TimeoutSeconds, 0); seconds > 0 {
		hook.Timeout = time.Duration(seconds) * time.Second
	}
	return hook
}

// hookContainer returns the name of the template's first container. The Pod's first may be a sidecar that a webhook has added.
func hookContainer(pod *corev1.Pod) string {
	own := sandboxpod.RecordOf(pod).Containers
	for _, container := range pod.Spec.Containers {
		if _, ours := own[container.Name]; ours {
			return container.Name
		}
	}
	return ""
}

// noteOmittedHooks records which hooks the state of the old Pod rules out. A container whose command does not exist has never
// started, although its Pod's phase is Running.
func (s *state) noteOmittedHooks(old *corev1.Pod) {
	status := podstatus.Container(old, hookContainer(old))
	end := podstatus.LastExit(status)
	s.Upgrade.WithoutPreUpgrade = status.State.Running == nil
	s.Upgrade.WithoutHooks = status.State.Running == nil && (end == nil || end.Reason == "StartError")
}

// describeOmittedHooks returns a sentence to append to a message, or "" if none of the Sandbox's hooks was left out.
func (s *state) describeOmittedHooks(sandbox *agents.Sandbox) string {
	switch hooks := sandbox.Spec.Lifecycle; {
	case hooks != nil && s.Upgrade.WithoutHooks:
		return ". The hooks were left out, because the old Pod had not started"
	case hooks != nil && hooks.PreUpgrade != nil && s.Upgrade.WithoutPreUpgrade:
		return ". The hook preUpgrade was left out, because its container was not running"
	}
	return ""
}

// failHook records a hook's failure. The hook does not run again until the owner changes the template or the hooks.
func (s *state) failHook(sandbox *agents.Sandbox, step, message string) {
	s.Upgrade.FailedRevision = hookRevision(sandbox)
	s.setUpgradeStep(step, message)
}

func (s *state) hookStillFailed(sandbox *agents.Sandbox) bool {
	if s.Upgrade.FailedRevision != hookRevision(sandbox) || s.upgradeStep() == "" {
		s.Upgrade.FailedRevision = ""
	}
	return s.Upgrade.FailedRevision != ""
}

func hookRevision(sandbox *agents.Sandbox) string {
	return digest.Of(agents.SandboxSpec{Blueprint: sandbox.Spec.Blueprint, Runtimes: sandbox.Spec.Runtimes, Lifecycle: sandbox.Spec.Lifecycle})
}
