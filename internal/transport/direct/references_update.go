package direct

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// managerPrefix starts the names of the field managers that write references. An API server takes those names from the user agents
// of the hub and of the seedlet.
const managerPrefix = "seedbed-"

// update gives a referenced object the wanted content. It removes the keys that the hub has sent earlier and no longer has, and
// keeps what the spoke's webhooks and controllers have added. The object's managed fields tell the two apart.
func update(ctx context.Context, spoke *connection.Spoke, found *metav1.PartialObjectMetadata, wanted client.Object) error {
	wanted = wanted.DeepCopyObject().(client.Object)
	wanted.SetResourceVersion(found.ResourceVersion)
	ours := slices.DeleteFunc(slices.Clone(found.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool {
		return !strings.HasPrefix(entry.Manager, managerPrefix) || entry.FieldsV1 == nil
	})
	if len(ours) == 0 {
		// Nothing says which keys the hub has sent, and a key that was removed from a Secret must not stay. One empty entry ends the
		// tracking of fields. Otherwise the next update would take the keys that this one changes for all that the hub has sent.
		wanted.SetFinalizers(found.Finalizers)
		wanted.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
		return spoke.Live.Update(ctx, wanted)
	}
	changes, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return err
	}
	for _, entry := range ours {
		var sent fieldSet
		if err := json.Unmarshal(entry.FieldsV1.GetRawBytes(), &sent); err != nil {
			return err
		}
		sent.removeMissing(changes)
	}
	patch, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	return spoke.Live.Patch(ctx, found.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

// fieldSet is a tree of managed fields. The key of a field is its name after "f:".
type fieldSet map[string]fieldSet

// removeMissing sets each field of the set that a merge patch lacks to null, which removes the field.
func (set fieldSet) removeMissing(patch map[string]any) {
	for key, children := range set {
		name, isField := strings.CutPrefix(key, "f:")
		value, present := patch[name]
		switch {
		case !isField:
		case len(children) > 0:
			nested, _ := value.(map[string]any)
			if nested == nil {
				nested = map[string]any{}
			}
			children.removeMissing(nested)
			if len(nested) > 0 {
				patch[name] = nested
			}
		case !present:
			patch[name] = nil
		}
	}
}
