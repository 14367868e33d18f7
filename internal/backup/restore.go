package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/recovery"
)

const atOnce = 8

// Outcome counts a restore's objects.
type Outcome struct{ Made, Kept int64 }

// Restore creates what the hub lacks, and leaves what it has, so it can be run again.
func (b *Backup) Restore(ctx context.Context, hub client.Client) (Outcome, error) {
	fleet, err := theFleet(ctx, hub)
	switch install := "seedbed install --fleet-id " + b.FleetID; {
	case errors.Is(err, errNoHub):
		return Outcome{}, fmt.Errorf("%w: first run %q", err, install)
	case err != nil:
		return Outcome{}, err
	case fleet.Spec.ID != b.FleetID:
		return Outcome{}, fmt.Errorf(`the backup is of fleet %s, and this hub of fleet %s: if the hub is new, run "seedbed uninstall" and then %q`, b.FleetID, fleet.Spec.ID, install)
	}

	var made, kept atomic.Int64
	for rest := b.Objects; len(rest) > 0 && err == nil; {
		// The objects of one kind do not depend on each other.
		group := &errgroup.Group{}
		group.SetLimit(atOnce)
		for kind := rest[0].GetKind(); len(rest) > 0 && rest[0].GetKind() == kind; rest = rest[1:] {
			obj := rest[0].DeepCopy()
			if obj.GetNamespace() == b.Namespace {
				obj.SetNamespace(fleet.Status.Namespace)
			}
			group.Go(func() error {
				isNew, err := restore(ctx, hub, obj)
				if err != nil {
					return fmt.Errorf("%s %s: %w; mend that, and run this again", kind, path.Join(obj.GetNamespace(), obj.GetName()), err)
				}
				map[bool]*atomic.Int64{true: &made, false: &kept}[isNew].Add(1)
				return nil
			})
		}
		err = group.Wait()
	}
	return Outcome{made.Load(), kept.Load()}, err
}

func restore(ctx context.Context, hub client.Client, saved *unstructured.Unstructured) (isNew bool, err error) {
	obj := saved.DeepCopy()
	if err = hub.Create(ctx, obj); apierrors.IsAlreadyExists(err) {
		err = complete(ctx, hub, saved, obj)
	} else {
		isNew = true
	}
	status, finished := saved.Object["status"]
	if err != nil || !finished || recovery.Origin(obj) != recovery.Origin(saved) {
		return isNew, err
	}
	patch, _ := json.Marshal(map[string]any{"status": status}) // it came from JSON
	return isNew, client.IgnoreNotFound(hub.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch)))
}

// complete reads the object that is there. Every cluster makes some namespaces and accounts itself, and those get what they lack.
func complete(ctx context.Context, hub client.Client, saved, found *unstructured.Unstructured) error {
	if err := hub.Get(ctx, client.ObjectKeyFromObject(saved), found); err != nil {
		return err
	}
	before := found.DeepCopy()
	switch pullSecrets := saved.Object["imagePullSecrets"]; {
	case saved.GetKind() == "Namespace":
		found.SetLabels(labels.Merge(saved.GetLabels(), found.GetLabels()))
		found.SetAnnotations(labels.Merge(saved.GetAnnotations(), found.GetAnnotations()))
	case saved.GetKind() == "ServiceAccount" && pullSecrets != nil && found.Object["imagePullSecrets"] == nil:
		found.Object["imagePullSecrets"] = pullSecrets
	default:
		return nil
	}
	return hub.Patch(ctx, found, client.MergeFrom(before))
}
