package direct

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Deliver implements transport.Transport.
func (t *Transport) Deliver(ctx context.Context, ref transport.Ref, observed, wanted workload.Workload) error {
	spoke, err := t.spoke(ref)
	if err != nil {
		return err
	}
	if err := t.checkPVCNames(ctx, spoke, ref, observed, wanted); err != nil {
		return err
	}
	if observed == nil {
		return t.create(ctx, spoke, ref, wanted)
	}
	updated := workload.Clone(ref.Kind, observed)
	workload.UpdateCopy(updated, wanted)
	// Unlike an update, a patch keeps fields that the spoke's CRD knows and our types do not.
	return translateError(ref, spoke.Live.Patch(ctx, updated.Object(), client.MergeFromWithOptions(observed.Object(), client.MergeFromWithOptimisticLock{})))
}

// Withdraw implements transport.Transport.
func (t *Transport) Withdraw(ctx context.Context, ref transport.Ref, observed workload.Workload) error {
	spoke, err := t.spoke(ref)
	if err != nil {
		return err
	}
	preconditions := client.Preconditions{UID: new(observed.Object().GetUID())}
	if ref.Binding.Next != nil {
		preconditions.ResourceVersion = new(observed.Object().GetResourceVersion())
	}
	err = spoke.Live.Delete(ctx, observed.Object(), preconditions, client.PropagationPolicy(metav1.DeletePropagationBackground))
	return translateError(ref, client.IgnoreNotFound(err))
}

// create creates the copy. It does not use server-side apply, which could take over an object of the same name that Seedbed did
// not create.
func (t *Transport) create(ctx context.Context, spoke *connection.Spoke, ref transport.Ref, wanted workload.Workload) error {
	if _, err := t.ensureNamespace(ctx, spoke, ref); err != nil {
		return err
	}
	err := spoke.Live.Create(ctx, wanted.Object())
	t.inFlight.record(ref, err)
	if !apierrors.IsAlreadyExists(err) {
		return translateError(ref, err)
	}

	found, err := read(ctx, spoke.Live, ref)
	switch {
	case err != nil:
		return translateError(ref, err)
	case found == nil || t.isBindingCopy(found, ref):
		return transport.ErrOutdated
	case found.Object().GetLabels()[seedbed.FleetLabel] == t.fleetID:
		return conditions.Errorf(seedbed.ReasonNameTaken,
			`Seed %s already has a %s %s that is an earlier workload's copy, and may hold its data: use another name, or ask an admin to adopt or delete that copy with "seedbed orphans"`,
			ref.Binding.Seed, ref.Kind.Name(), ref.Key)
	}
	return conditions.Errorf(seedbed.ReasonNameTaken,
		"Seed %s already has a %s %s that is not this workload's copy: remove that object from the spoke, or use another name",
		ref.Binding.Seed, ref.Kind.Name(), ref.Key)
}
