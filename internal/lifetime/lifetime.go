// Package lifetime decides when the hub deletes a workload. It is pure.
//
// It is not part of Seedbed's public Go API.
package lifetime

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Policy is what a namespace's annotations say. Nil means for ever.
type Policy struct {
	Default      *time.Duration
	KeepFinished *time.Duration
}

// PolicyOf reads a namespace's annotations. One that is malformed is left out, and named in the error.
func PolicyOf(namespace *corev1.Namespace) (Policy, error) {
	var errs []error
	read := func(key string, least time.Duration) *time.Duration {
		value, set := namespace.Annotations[key]
		duration, err := time.ParseDuration(value)
		if set && err == nil && duration >= least {
			return &duration
		}
		if set {
			errs = append(errs, fmt.Errorf("the annotation %s of namespace %s is %q: an admin must make it a duration of at least %s, such as 90m or 24h",
				key, namespace.Name, value, least))
		}
		return nil
	}
	policy := Policy{Default: read(seedbed.DefaultLifetimeAnnotation, time.Second), KeepFinished: read(seedbed.KeepFinishedAnnotation, 0)}
	return policy, errors.Join(errs...)
}

// DefaultDeadline returns the deadline that a workload gets with its first binding, or nil. A pool's member gets it when it is claimed.
func (p Policy) DefaultDeadline(w workload.Workload) *metav1.Time {
	if mortal, ok := w.(workload.Mortal); !ok || mortal.Deadline() != nil || p.Default == nil || workload.Spare(w.Object()) {
		return nil
	}
	return new(metav1.NewTime(w.Object().GetCreationTimestamp().Add(*p.Default)).Rfc3339Copy())
}

// End returns when the hub is to delete the workload, as far as is known now. Zero means never.
func (p Policy) End(w workload.Workload) (end time.Time) {
	consider := func(t time.Time) {
		if end.IsZero() || t.Before(end) {
			end = t
		}
	}
	_, bound := binding.Of(w.Object())
	status := w.Status()
	if mortal, ok := w.(workload.Mortal); ok && mortal.Deadline() != nil && (!mortal.SpokeDecides() || !bound || !status.Delivered() || w.Finished()) {
		consider(mortal.Deadline().Time)
	}
	// One that has lost its binding is no new workload, and may still run.
	if deadline := p.DefaultDeadline(w); deadline != nil && !bound && !status.Delivered() {
		consider(deadline.Time)
	}
	if finished := status.Condition(seedbed.WorkloadFinished); finished != nil && p.KeepFinished != nil && !workload.Spare(w.Object()) {
		consider(finished.LastTransitionTime.Add(*p.KeepFinished))
	}
	return end
}

// Over reports whether that time has come.
func (p Policy) Over(w workload.Workload, now time.Time) bool {
	end := p.End(w)
	return !end.IsZero() && !now.Before(end)
}
