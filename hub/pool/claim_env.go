package pool

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// markForAgent gives a Sandbox what the edge and the agent need to know of its claim. These keys are not sent to a spoke, so no Pod sees
// them. A member may have had a port URL while it was unclaimed, and that must not lead to its new owner's work.
func (r *ClaimRequest) markForAgent(sandbox *agents.Sandbox) {
	inherit := func(to, from map[string]string, key string) {
		if delete(to, key); from[key] != "" {
			to[key] = from[key]
		}
	}
	inherit(sandbox.Labels, r.Labels, seedbed.IDPrefixLabel)
	inherit(sandbox.Annotations, r.Annotations, seedbed.E2BAnnotation)
	inherit(sandbox.Annotations, r.Annotations, seedbed.EnvAnnotation)
	if r.SealedEnv != "" {
		sandbox.Annotations[seedbed.EnvAnnotation] = r.SealedEnv
	}
}

func checkEnvVars(env map[string]string, path *field.Path) field.ErrorList {
	if err := agentapi.CheckEnv(env); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return nil
}

// SealEnv returns the value of seedbed.EnvAnnotation for a claim's spec.envVars, or "" if the claim has none to apply.
func (s *Store) SealEnv(ctx context.Context, claim *agents.SandboxClaim) (string, error) {
	if len(claim.Spec.EnvVars) == 0 || claim.Spec.SkipInitRuntime {
		return "", nil
	}
	keys, err := keyring.Read(ctx, s.Client, s.Templates.Namespace)
	if err != nil {
		return "", err
	}
	return keys.SealEnv(claim.Namespace, claim.Spec.EnvVars), nil
}

// EnvObstacle returns why a claim's spec.envVars do not reach the commands in its Sandboxes, or "" if they do. template may be nil.
func (s *Store) EnvObstacle(ctx context.Context, claim *agents.SandboxClaim, template *Template) string {
	const noRuntime = "the SandboxSet does not list " + agents.RuntimeAgent + " in its runtimes"
	switch {
	case len(claim.Spec.EnvVars) == 0:
		return ""
	case claim.Spec.SkipInitRuntime:
		return "spec.skipInitRuntime is set"
	case template != nil && !template.hasAgent:
		return noRuntime
	}
	owned, _ := s.SandboxesOf(claim)
	slices.SortFunc(owned, func(a, b *Member) int { return cmp.Compare(a.Name, b.Name) })
	for _, m := range owned {
		if m.Spec.TemplateRef == nil && !agents.HasAgent(m.Spec.Runtimes) {
			return "Sandbox " + m.Name + " was created while " + noRuntime
		}
		if _, seed := s.AvailabilityOn(ctx, m.Binding.Seed); seed != nil && !seed.Status.Capabilities.Agent {
			return "the " + agents.RuntimeAgent + " on Seed " + seed.Name + " is not Seedbed's own agent"
		}
	}
	return ""
}
