// Package lifetime decides when the hub deletes a workload. It is pure.
package deletion

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// LifetimePolicy is what a namespace's annotations say. Nil means for ever.
type LifetimePolicy struct {
	Default      *time.Duration
	KeepFinished *time.Duration
}

// LifetimePolicyOf reads a namespace's annotations. One that is malformed is left out, and named in the error.
func LifetimePolicyOf(namespace *corev1.Namespace) (LifetimePolicy, error) {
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
	policy := LifetimePolicy{Default: read(seedbed.DefaultLifetimeAnnotation, time.Second), KeepFinished: read(seedbed.KeepFinishedAnnotation, 0)}
	return policy, errors.Join(errs...)
}

// DefaultDeadline returns the deadline that a workload gets with its first binding, or nil. A pool's member gets it when it is claimed.
func (p LifetimePolicy) DefaultDeadline(w workload.Workload) *metav1.Time {
	if mortal, ok := w.(workload.Expirable); !ok || mortal.Deadline() != nil || p.Default == nil || workload.IsUnclaimedMember(w.Object()) {
		return nil
	}
	return new(metav1.NewTime(w.Object().GetCreationTimestamp().Add(*p.Default)).Rfc3339Copy())
}

// End returns when the hub is to delete the workload, as far as is known now. Zero means never.
func (p LifetimePolicy) End(w workload.Workload) time.Time {
	end, _ := p.Ending(w)
	return end
}

// Ending is End, with the rule that sets that time.
func (p LifetimePolicy) Ending(w workload.Workload) (end time.Time, rule Rule) {
	consider := func(t time.Time, by Rule) {
		if end.IsZero() || t.Before(end) {
			end, rule = t, by
		}
	}
	b, bound := binding.Of(w.Object())
	status := w.Status()
	if deadline := workload.Deadline(w, b); deadline != nil {
		consider(deadline.Time, ShutdownTime)
	}
	// One that has lost its binding is no new workload, and may still run.
	if deadline := p.DefaultDeadline(w); deadline != nil && !bound && !status.Delivered() {
		consider(deadline.Time, DefaultLifetime)
	}
	if finished := status.Condition(seedbed.WorkloadFinished); finished != nil && p.KeepFinished != nil && !workload.IsUnclaimedMember(w.Object()) {
		consider(finished.LastTransitionTime.Add(*p.KeepFinished), KeepFinished)
	}
	return end, rule
}

// Rule is what ends a workload, as it is named to its owner.
type Rule string

// The values of Rule.
const (
	ShutdownTime    Rule = "its shutdownTime"
	DefaultLifetime Rule = "the namespace's " + seedbed.DefaultLifetimeAnnotation
	KeepFinished    Rule = "the namespace's " + seedbed.KeepFinishedAnnotation
)

// CopyAgrees reports whether a workload whose deadline has passed on the hub may be deleted, given its copy. The copy's
// deadline is the later one if the hub has gone back in time, or if the spoke has put it off. Where data is at
// stake, or the spoke may yet put it off, the spoke must also have stopped the copy.
func CopyAgrees(c, w workload.Workload, b binding.Binding, now time.Time) bool {
	held := c.(workload.Expirable)
	switch deadline := held.Deadline(); {
	case deadline == nil, now.Before(deadline.Time):
		return false
	case c.Finished(), held.Expired(), !workload.HasRun(c, b):
		return true
	}
	return !held.SpokeDecides() && workload.DataOf(w, b, now) == ""
}

// Over reports whether that time has come.
func (p LifetimePolicy) Over(w workload.Workload, now time.Time) bool {
	end := p.End(w)
	return !end.IsZero() && !now.Before(end)
}
