package lifecycle

import (
	"strings"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
)

// noteUnsupported names what the Sandbox asks for that this runtime does not do.
func (s *state) noteUnsupported(sandbox *agents.Sandbox, outdatedClaims []string) {
	spec := &sandbox.Spec
	var names []string
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"spec.upgradePolicy", spec.UpgradePolicy != nil},
		{"spec.lifecycle", spec.Lifecycle != nil},
		{"spec.pauseStrategy", spec.PauseStrategy != nil && (spec.PauseStrategy.Type == "Hibernate" || sandboxpod.Freezes(sandbox))},
		{"the change in spec.volumeClaimTemplates for " + strings.Join(outdatedClaims, " and ") +
			" (a claim never changes, and a new one is made at the next resume)", len(outdatedClaims) > 0},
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

// noteUnusedClaims names the claims whose templates have left the spec.
func (s *state) noteUnusedClaims(names []string) {
	if len(names) == 0 {
		s.remove(agents.ConditionDataKept)
		return
	}
	s.set(agents.ConditionDataKept, true, agents.ReasonClaimsUnused,
		"Claims whose templates have left the spec are kept until the Sandbox is deleted, and a new Pod does not mount them: "+strings.Join(names, ","))
}
