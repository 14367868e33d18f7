package connection

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
)

// sentSpec is the last try at writing the Seedlet's spec.
type sentSpec struct {
	sent time.Time
	// wanted is what was sent. stored is what the spoke's webhooks made of it, and counts as the same.
	wanted, stored seedbed.SeedletSpec
	refusal        error
}

// sendSpec keeps the Seedlet's spec current. A spoke that refuses it is still reachable.
func (l *link) sendSpec(ctx context.Context, seed *seedbed.Seed, seedlet *seedbed.Seedlet, now time.Time) error {
	same, last := equality.Semantic.DeepEqual, l.spec
	wanted := handshake.Spec(seed, l.provider.options.FleetID, l.provider.options.HubID)
	wanted.FormerHubs = handshake.FormerHubs(&seedlet.Spec, wanted.HubID)
	repeat := same(wanted, last.wanted)
	switch {
	case seedstatus.Paused(seed), same(seedlet.Spec, wanted), repeat && last.refusal == nil && same(seedlet.Spec, last.stored):
		l.spec.refusal = nil
		return nil
	case repeat && last.refusal != nil && now.Sub(last.sent) < reconciler.MaxBackoff:
		return nil
	}

	updated := seedlet.DeepCopy()
	wanted.DeepCopyInto(&updated.Spec)
	switch err := l.endpoint.probes.Update(ctx, updated); {
	case err == nil:
		*seedlet, l.spec = *updated, sentSpec{sent: now, wanted: wanted, stored: updated.Spec}
	case apierrors.IsConflict(err):
		return errUndecided
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsInternalError(err):
		l.spec = sentSpec{sent: now, wanted: wanted, refusal: err}
	default:
		return err
	}
	return nil
}
