package sandbox

import (
	"cmp"
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
)

// observeUpgrade checks the new Pod of an upgrade, starts the hook that is due, and adds their results to the observation.
func (r *Reconciler) observeUpgrade(ctx context.Context, observed *lifecycle.Observation) {
	if lifecycle.NeedsPreflight(*observed) {
		observed.NewPodError = r.preflight(ctx, observed.Sandbox)
	}
	key := client.ObjectKeyFromObject(observed.Sandbox)
	if hook := lifecycle.DueHook(*observed, r.Clock.Now()); hook != nil {
		observed.HookResult = r.hooks.result(key, *hook)
	} else {
		r.hooks.forget(key)
	}
}

// preflight returns why the Sandbox's new Pod could not be created or could not get its PVCs, so that a mistake in the template does
// not cost the old Pod. The error is shown to the Sandbox's owner. It must not end the reconcile, or a webhook that is down would keep
// the Sandbox from being paused or deleted.
func (r *Reconciler) preflight(ctx context.Context, sandbox *agents.Sandbox) error {
	rendered, err := r.renderPod(ctx, sandbox)
	if err != nil {
		return err
	}
	if err := r.client.Create(ctx, rendered.pod, client.DryRunAll); err != nil && !apierrors.IsAlreadyExists(err) && !exceedsQuota(err) {
		return cmp.Or(r.explainSecurityViolation(ctx, sandbox.Namespace, rendered.template, rendered.spoke), errors.New(reconciler.StableMessage(err)))
	}
	return r.checkNewPVCs(ctx, sandbox, rendered.template)
}

// exceedsQuota reports whether a ResourceQuota has refused a Pod, which proves nothing while the quota also counts the old Pod. Only
// the text tells that refusal from a LimitRange's or a webhook's. An API server checks quotas after those.
func exceedsQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}
