package sandbox

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// enquire adds what the Pod's own status does not tell. With no answer, the state machine goes on without.
func (r *Reconciler) enquire(ctx context.Context, facts *lifecycle.Observation) {
	var err error
	switch pod := facts.Pod; {
	case lifecycle.NeedsWarden(*facts):
		facts.Warden, err = wardenapi.Ask(ctx, pod.Status.PodIP, wardenpod.Port(pod), string(pod.UID))
	case lifecycle.NeedsWarning(*facts, r.Clock.Now()):
		facts.Warning, err = lookup.LastWarning(ctx, r.live, pod)
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("No answer about the Pod", "cause", err.Error())
	}
}
