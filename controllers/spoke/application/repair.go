package application

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

// applyOrRepair applies a part. Server-side apply merges the part with what someone has changed on the spoke, and the result can be
// invalid: a renumbered port, for example, becomes a second port of the same name. Such a change is first undone in place.
//
// A dry run returns no object.
func (r *Reconciler) applyOrRepair(ctx context.Context, part *rollout.Part, dryRun bool) (client.Object, error) {
	var stages []string
	if dryRun {
		stages = []string{metav1.DryRunAll}
	}
	live, err := r.serverSideApply(ctx, part, &client.ApplyOptions{DryRun: stages})
	if !apierrors.IsInvalid(err) || part.Live == nil || namesImmutableField(part, err) {
		return live, err
	}
	repaired, repairErr := r.repair(ctx, part, stages)
	switch {
	case repaired == nil || (apierrors.IsInvalid(repairErr) && !namesImmutableField(part, repairErr)):
		return nil, cmp.Or(client.IgnoreNotFound(repairErr), err) // The part itself is invalid.
	case repairErr != nil || dryRun:
		return nil, repairErr
	}
	// The patch has made the seedlet a second manager of those fields, which would keep a later apply from removing them.
	merge, err := csaupgrade.UpgradeManagedFieldsPatch(repaired, sets.New(string(fieldOwner)), string(fieldOwner))
	if merge != nil {
		err = r.client.Patch(ctx, repaired, client.RawPatch(types.JSONPatchType, merge))
	}
	if err != nil {
		return nil, err
	}
	return r.serverSideApply(ctx, part)
}

// repair patches the spec of the live object, so that nothing in it conflicts with the part. It returns nil if there is no spec.
func (r *Reconciler) repair(ctx context.Context, part *rollout.Part, dryRun []string) (*unstructured.Unstructured, error) {
	wanted, err := plan.Manifest(withoutTTL(part.Item.Object))
	if err != nil || wanted.Object["spec"] == nil {
		return nil, err
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(part.GroupVersionKind())
	if err := r.live.Get(ctx, part.Key(), live); err != nil || live.GetUID() != part.Live.GetUID() {
		return nil, err
	}
	repaired := live.DeepCopy()
	repaired.Object["spec"] = rollout.Overwrite(repaired.Object["spec"], wanted.Object["spec"])
	return repaired, r.client.Patch(ctx, repaired, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}), fieldOwner, &client.PatchOptions{DryRun: dryRun})
}
