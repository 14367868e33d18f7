package sandbox

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// observePod adds the warden's report or a warning Event to the observation, if the next step needs one.
// If the call fails, the state machine continues without the answer.
func (r *Reconciler) observePod(ctx context.Context, observed *lifecycle.Observation) {
	var err error
	switch pod, order := observed.Pod, lifecycle.OrderToSend(*observed, r.Clock.Now()); {
	case order != nil:
		observed.Warden, err = r.Warden.Address(pod).Send(ctx, *order)
	case lifecycle.NeedsWarning(*observed, r.Clock.Now()):
		observed.Warning, err = lookup.LastWarning(ctx, r.live, pod)
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot read the warden's report or the Pod's Events", "cause", err.Error())
	}
}
