package sandbox

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
)

// observeUpgrade checks the new Pod of an upgrade, starts the hook that is due, and adds their results to the observation.
func (r *Reconciler) observeUpgrade(ctx context.Context, observed *lifecycle.Observation) (err error) {
	if lifecycle.NeedsPreflight(*observed) {
		if observed.NewPodError, err = r.preflight(ctx, observed.Sandbox); err != nil {
			return err
		}
	}
	key := client.ObjectKeyFromObject(observed.Sandbox)
	if hook := lifecycle.DueHook(*observed, r.Clock.Now()); hook != nil {
		observed.HookResult = r.hooks.result(key, *hook)
	} else {
		r.hooks.forget(key)
	}
	return nil
}

// preflight returns why the spoke would refuse the Sandbox's new Pod, so that a mistake in the template does not cost the old one.
// It ignores the answer Forbidden, because a ResourceQuota gives that as long as it also counts the old Pod.
func (r *Reconciler) preflight(ctx context.Context, sandbox *agents.Sandbox) (refusal, err error) {
	rendered, refusal := r.renderPod(ctx, sandbox)
	if refusal != nil {
		return refusal, nil
	}
	if violation := r.explainSecurityViolation(ctx, sandbox.Namespace, rendered.template, rendered.spoke); violation != nil {
		return violation, nil
	}
	switch err := r.client.Create(ctx, rendered.pod, client.DryRunAll); {
	case apierrors.IsAlreadyExists(err), apierrors.IsForbidden(err):
		return nil, nil
	case reconciler.Refused(err):
		return errors.New(reconciler.StableMessage(err)), nil
	default:
		return nil, err
	}
}
