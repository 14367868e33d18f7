package fleet

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var fleetKey = client.ObjectKey{Name: seedbed.FleetName}

// Identify returns the fleet's id. If the Fleet is missing or has no id, Identify stores the wanted id, or a random id if wanted
// is empty. It returns an *OtherIDError if the Fleet's id differs from the wanted id.
func Identify(ctx context.Context, c client.Client, wanted string) (string, error) {
	fleet := &seedbed.Fleet{}
	lostRace := func(err error) bool { return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) }
	err := retry.OnError(retry.DefaultBackoff, lostRace, func() error {
		*fleet = seedbed.Fleet{}
		if err := c.Get(ctx, fleetKey, fleet); client.IgnoreNotFound(err) != nil || fleet.Spec.ID != "" {
			return err
		}
		fleet.Name, fleet.Spec.ID = fleetKey.Name, cmp.Or(wanted, binding.NewID())
		if fleet.UID == "" {
			return c.Create(ctx, fleet)
		}
		return c.Update(ctx, fleet)
	})
	if err != nil {
		return "", fmt.Errorf("read or set the fleet's id: %w", err)
	}
	if wanted != "" && fleet.Spec.ID != wanted {
		return "", &OtherIDError{Found: fleet.Spec.ID, Wanted: wanted}
	}
	return fleet.Spec.ID, nil
}

// OtherIDError means that the hub's Fleet has a different id than the fleet that this process serves.
type OtherIDError struct {
	Found, Wanted string
}

func (e *OtherIDError) Error() string {
	return fmt.Sprintf("the hub's Fleet has the id %q, not %q", e.Found, e.Wanted)
}
