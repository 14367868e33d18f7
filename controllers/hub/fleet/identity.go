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

var key = client.ObjectKey{Name: seedbed.FleetName}

// Identify returns the fleet's id. If the hub has no Fleet, or one with no id, it
// gets the wanted id, or a random one. A Fleet with another id is an error.
func Identify(ctx context.Context, c client.Client, wanted string) (string, error) {
	fleet := &seedbed.Fleet{}
	lostRace := func(err error) bool { return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) }
	err := retry.OnError(retry.DefaultBackoff, lostRace, func() error {
		*fleet = seedbed.Fleet{}
		if err := c.Get(ctx, key, fleet); client.IgnoreNotFound(err) != nil || fleet.Spec.ID != "" {
			return err
		}
		fleet.Name, fleet.Spec.ID = key.Name, cmp.Or(wanted, binding.NewID())
		if fleet.UID == "" {
			return c.Create(ctx, fleet)
		}
		return c.Update(ctx, fleet)
	})
	if err != nil {
		return "", fmt.Errorf("settle the fleet's id: %w", err)
	}
	if wanted != "" && fleet.Spec.ID != wanted {
		return "", &OtherIDError{Found: fleet.Spec.ID, Wanted: wanted}
	}
	return fleet.Spec.ID, nil
}

// OtherIDError means that the hub's Fleet is not the one that this process serves.
type OtherIDError struct {
	Found, Wanted string
}

func (e *OtherIDError) Error() string {
	return fmt.Sprintf("the hub's Fleet has the id %q, not %q", e.Found, e.Wanted)
}
