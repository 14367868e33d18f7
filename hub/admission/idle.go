package admission

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// IdleTimeout returns a Sandbox's own idle timeout, or else its namespace's. It returns zero if there is none, and for other kinds.
func (r Reader) IdleTimeout(ctx context.Context, kind workload.Kind, w workload.Workload, admittedRevision string) (time.Duration, error) {
	path := field.NewPath("metadata", "annotations")
	if workload.AsSandbox(w) == nil {
		return 0, nil
	}
	if own, errs := sleep.IdleTimeout(w.Object().GetAnnotations(), path); len(errs) > 0 {
		return 0, conditions.Errorf(seedbed.ReasonInvalidSpec, "%v", errs.ToAggregate())
	} else if own != nil {
		return *own, nil
	}
	namespace := &corev1.Namespace{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: w.Object().GetNamespace()}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return 0, err
	}
	byDefault, errs := sleep.IdleTimeout(namespace.Annotations, path)
	if len(errs) > 0 {
		return 0, conditions.Errorf(seedbed.ReasonInvalidNamespace, "an admin must fix namespace %s: %v", namespace.Name, errs.ToAggregate())
	} else if byDefault == nil {
		return 0, nil
	}
	resolved, _, err := r.Templates.Resolve(ctx, kind, w, admittedRevision)
	// A job gets no requests while it works, and a pause could make it start again.
	if err != nil || !workload.AlwaysRestarts(resolved) {
		return 0, err
	}
	return *byDefault, nil
}
