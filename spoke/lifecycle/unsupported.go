package lifecycle

import (
	"strings"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
)

// noteUnsupported sets the condition SpecApplied, which names the fields of the spec that this runtime ignores.
func (s *state) noteUnsupported(sandbox *agents.Sandbox, outdatedPVCs []string) {
	spec := &sandbox.Spec
	var names []string
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"spec.upgradePolicy, whose type must be Recreate", sandboxpod.HasUpgradePolicy(sandbox) && !sandboxpod.Recreates(sandbox)},
		{"spec.lifecycle without the upgradePolicy Recreate", spec.Lifecycle != nil && !ReplacesPod(sandbox)},
		{"spec.pauseStrategy", spec.PauseStrategy != nil && (spec.PauseStrategy.Type == "Hibernate" || sandboxpod.FreezesOnPause(sandbox))},
		{"the change in spec.volumeClaimTemplates for " + strings.Join(outdatedPVCs, " and ") +
			" (an existing PVC never changes, and a new PVC is created with the next Pod)", len(outdatedPVCs) > 0},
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

// noteUnusedPVCs sets the condition DataKept, which names the PVCs whose templates were removed from the spec.
func (s *state) noteUnusedPVCs(names []string) {
	if len(names) == 0 {
		s.remove(agents.ConditionDataKept)
		return
	}
	s.set(agents.ConditionDataKept, true, agents.ReasonClaimsUnused,
		"The templates of these PVCs were removed from the spec. The PVCs are kept until the Sandbox is deleted, and a new Pod does not mount them: "+strings.Join(names, ","))
}
