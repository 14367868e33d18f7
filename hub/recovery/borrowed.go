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

// Unproven reports whether a workload was created with its binding, and has shown neither a copy nor a claim since.
// What bears that binding on the spoke may then belong to another workload.
func Unproven(w workload.Workload) bool {
	b, _ := binding.Of(w.Object())
	if !b.Restored && !b.MadeForAnother(w.Object()) {
		return false
	}
	status := w.Status()
	sawCopy := status.Delivered() && status.Condition(seedbed.WorkloadDispatched).Reason != seedbed.ReasonCopyLost
	return !sawCopy && len(status.VolumeClaims) == 0
}

// Borrowed reports whether a workload's binding is that of a workload or a copy with another name. That
// happens when an admin creates a workload from the exported manifest of another.
func (s *Finder) Borrowed(ctx context.Context, kind workload.Kind, w workload.Workload) (bool, error) {
	if !Unproven(w) {
		return false, nil
	}
	key := client.ObjectKeyFromObject(w.Object())
	b, _ := binding.Of(w.Object())
	sharesBinding := func(other workload.Workload) bool {
		obj := other.Object()
		if client.ObjectKeyFromObject(obj) == key || !strings.Contains(obj.GetAnnotations()[seedbed.BindingAnnotation], b.ID) {
			return false // without decoding every binding on the Seed
		}
		theirs, _ := binding.Of(obj)
		return theirs.ID == b.ID
	}
	onHub, err := workload.Cached(ctx, s.Hub, kind, workload.OnSeed(b.Seed))
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(onHub, func(other workload.Workload) bool { return sharesBinding(other) && !Unproven(other) }) {
		return true, nil
	}
	copies, err := s.Transport.List(ctx, transport.Ref{Kind: kind, Key: key, Binding: b})
	if errors.Is(err, transport.ErrNotConnected) {
		return false, nil
	}
	return slices.ContainsFunc(copies, sharesBinding), err
}
