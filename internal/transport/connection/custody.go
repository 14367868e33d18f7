package connection

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/fencing"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
)

// checkCustody refuses a spoke that another hub of this fleet has taken over from this one.
func checkCustody(seedlet *seedbed.Seedlet, hubID string) error {
	if spec := &seedlet.Spec; spec.HubID != hubID && slices.Contains(spec.FormerHubs, hubID) {
		return invalid(seedbed.ReasonOtherHub,
			`Another hub of this fleet, in cluster %s, has taken the spoke over: to take it back, run "seedbed join" here`, text.Clip(spec.HubID, handshake.MaxWord))
	}
	return nil
}

// renewLeases answers the seedlet's challenge, on the condition that the Seedlet, and so who holds it, is as read.
// It takes a full cache to know whom to deny. A failure is left for the next probe.
func (l *link) renewLeases(ctx context.Context, seedlet *seedbed.Seedlet) {
	options, challenge := l.provider.options, seedlet.Status.LeaseChallenge
	if challenge == "" || challenge == l.answered || l.live == nil || seedlet.Spec.HubID != options.HubID {
		return
	}
	denied, err := l.provider.Vouch(ctx, l.name)
	if err == nil && len(denied) > fencing.MaxDenied {
		err = fmt.Errorf("more than %d superseded copies have yet to be removed", fencing.MaxDenied)
	}
	if err == nil {
		answered := seedlet.DeepCopy()
		metav1.SetMetaDataAnnotation(&answered.ObjectMeta, fencing.Annotation, fencing.Answer{Challenge: challenge, Denied: denied}.String())
		if err = l.endpoint.probes.Update(ctx, answered); err == nil {
			l.answered = challenge
		}
	}
	if err != nil && !apierrors.IsConflict(err) {
		log.FromContext(ctx).Error(err, "Cannot renew the leases")
	}
}
