package admission

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// IdleTimeout returns the idle timeout that a bound Sandbox has now. It parses the spec only if the Sandbox's namespace has or had one.
func (r Reader) IdleTimeout(ctx context.Context, w workload.Workload, b binding.Binding) (time.Duration, error) {
	namespace := &corev1.Namespace{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: w.Object().GetNamespace()}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return 0, err
	}
	_, hasOwn := w.Object().GetAnnotations()[seedbed.IdleTimeoutAnnotation]
	if byDefault, errs := sleep.IdleTimeout(namespace.Annotations, nil); hasOwn || len(errs) > 0 || ptr.Deref(byDefault, 0) == b.IdleTimeout.Duration {
		return b.IdleTimeout.Duration, nil
	}
	resolved, _, err := r.Templates.Resolve(ctx, workload.Sandboxes, w, b.Template)
	if err != nil {
		return 0, err
	}
	needs, err := resolved.Requirements()
	if err != nil {
		return 0, conditions.Errorf(seedbed.ReasonInvalidSpec, "%v", err)
	}
	return EffectiveIdleTimeout(resolved, needs, namespace)
}

// EffectiveIdleTimeout returns a Sandbox's own idle timeout, or else its namespace's. It returns zero if there is none, and for other kinds.
func EffectiveIdleTimeout(resolved workload.Workload, needs workload.Requirements, namespace *corev1.Namespace) (time.Duration, error) {
	if needs.IdleTimeout != nil || workload.AsSandbox(resolved) == nil {
		return ptr.Deref(needs.IdleTimeout, 0), nil
	}
	byDefault, errs := sleep.IdleTimeout(namespace.Annotations, field.NewPath("metadata", "annotations"))
	if len(errs) > 0 {
		if b, bound := binding.Of(resolved.Object()); bound {
			return b.IdleTimeout.Duration, nil // An admin's mistake must not keep a Sandbox from waking.
		}
		return 0, conditions.Errorf(seedbed.ReasonInvalidNamespace, "an admin must fix namespace %s: %v", namespace.Name, errs.ToAggregate())
	}
	// A job gets no requests while it works, and a pause could make it start again.
	if byDefault == nil || !workload.AlwaysRestarts(resolved) {
		return 0, nil
	}
	return *byDefault, nil
}

// checkNoSettings refuses an application with one of a Sandbox's settings, so that a network rule is never ignored.
func checkNoSettings(w workload.Workload, needs workload.Requirements) error {
	if workload.AsSandbox(w) != nil {
		return nil
	}
	if keys := w.IgnoredKeys(""); len(keys) > 0 {
		return fmt.Errorf("metadata: Forbidden: only a Sandbox can have the key %s", keys[0])
	}
	return needs.MisplacedRule
}

// checkNoNamespaceRule refuses the workloads of a namespace that has a network rule, so that its admin does not rely on it.
func checkNoNamespaceRule(namespace *corev1.Namespace) error {
	key := netrule.KeyIn(namespace)
	if key == "" {
		return nil
	}
	return conditions.Errorf(seedbed.ReasonInvalidNamespace,
		"an admin must fix namespace %s: the key %s has no effect on a namespace, so set it on Sandboxes, templates or pools", namespace.Name, key)
}
