package recovery

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// BindingUnconfirmed reports whether a workload was created with a binding already on it, and its status has shown neither a copy
// nor a PVC since. The objects on the spoke that have this binding may then belong to another workload.
func BindingUnconfirmed(w workload.Workload) bool {
	b, _ := binding.Of(w.Object())
	if !b.Restored && !b.BelongsToOtherUID(w.Object()) {
		return false
	}
	status := w.Status()
	sawCopy := status.Delivered() && status.Condition(seedbed.WorkloadDispatched).Reason != seedbed.ReasonCopyLost
	return !sawCopy && len(status.VolumeClaims) == 0
}

// HasForeignBinding reports whether a workload's binding belongs to a workload or a copy with a different name. That happens when
// an admin creates a workload from the exported manifest of another workload.
func (f *Finder) HasForeignBinding(ctx context.Context, kind workload.Kind, w workload.Workload) (bool, error) {
	if !BindingUnconfirmed(w) {
		return false, nil
	}
	key := client.ObjectKeyFromObject(w.Object())
	b, _ := binding.Of(w.Object())
	sharesBinding := func(other workload.Workload) bool {
		obj := other.Object()
		if client.ObjectKeyFromObject(obj) == key || !strings.Contains(obj.GetAnnotations()[seedbed.BindingAnnotation], b.ID) {
			return false // The substring check avoids decoding every binding on the Seed.
		}
		theirs, _ := binding.Of(obj)
		return theirs.ID == b.ID
	}
	onHub, err := workload.ListCached(ctx, f.Hub, kind, workload.OnSeed(b.Seed))
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(onHub, func(other workload.Workload) bool { return sharesBinding(other) && !BindingUnconfirmed(other) }) {
		return true, nil
	}
	copies, err := f.Transport.List(ctx, transport.Ref{Kind: kind, Key: key, Binding: b})
	if errors.Is(err, transport.ErrNotConnected) {
		return false, nil
	}
	return slices.ContainsFunc(copies, sharesBinding), err
}
