package lifecycle

import (
	"strings"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// noteUnsupported names what the Sandbox asks for that this runtime does not do.
func (s *state) noteUnsupported(sandbox *agents.Sandbox, outdatedClaims []string) {
	spec := &sandbox.Spec
	var names []string
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"spec.persistentContents", len(spec.PersistentContents) > 0},
		{"spec.shutdownTime", spec.ShutdownTime != nil},
		{"spec.pauseTime", spec.PauseTime != nil},
		{"spec.runtimes", len(spec.Runtimes) > 0},
		{"spec.upgradePolicy", spec.UpgradePolicy != nil},
		{"spec.lifecycle", spec.Lifecycle != nil},
		{"spec.pauseStrategy", spec.PauseStrategy != nil},
		{"the change in spec.volumeClaimTemplates for " + strings.Join(outdatedClaims, " and ") +
			" (a claim never changes, and a new one is made at the next resume)", len(outdatedClaims) > 0},
		{agents.InjectAgentRuntimeAnnotation, sandbox.Annotations[agents.InjectAgentRuntimeAnnotation] == "true"},
		{agents.InjectCSIPluginAnnotation, sandbox.Annotations[agents.InjectCSIPluginAnnotation] == "true"},
	} {
		if field.set {
			names = append(names, field.name)
		}
	}
	if len(names) == 0 {
		s.remove(agents.ConditionSpecApplied)
		return
	}
	s.set(agents.ConditionSpecApplied, false, agents.ReasonNotSupported, "Seedbed's own runtime does not act on "+strings.Join(names, ", "))
}
