// Package deletion decides when the hub deletes an expired workload. It also creates the DataDeletions that record data which the
// hub deleted without an explicit request from the owner. The controllers that use it are in controllers/hub/gc and
// controllers/hub/dispatch.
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

// LifetimePolicy holds the lifetimes that a namespace's annotations set. A nil field means no limit.
type LifetimePolicy struct {
	Default      *time.Duration
	KeepFinished *time.Duration
}

// LifetimePolicyOf reads a namespace's annotations. A malformed annotation is ignored, and is named in the error.
func LifetimePolicyOf(namespace *corev1.Namespace) (LifetimePolicy, error) {
	var errs []error
	read := func(key string, minimum time.Duration) *time.Duration {
		value, set := namespace.Annotations[key]
		duration, err := time.ParseDuration(value)
		if set && err == nil && duration >= minimum {
			return &duration
		}
		if set {
			errs = append(errs, fmt.Errorf("the annotation %s of namespace %s is %q: an admin must make it a duration of at least %s, such as 90m or 24h",
				key, namespace.Name, value, minimum))
		}
		return nil
	}
	policy := LifetimePolicy{Default: read(seedbed.DefaultLifetimeAnnotation, time.Second), KeepFinished: read(seedbed.KeepFinishedAnnotation, 0)}
	return policy, errors.Join(errs...)
}

// DefaultDeadline returns the deadline that a workload gets with its first binding, or nil. A pool member gets its deadline
// when it is claimed instead.
func (p LifetimePolicy) DefaultDeadline(w workload.Workload) *metav1.Time {
	if expirable, ok := w.(workload.Expirable); !ok || expirable.Deadline() != nil || p.Default == nil || workload.IsUnclaimedMember(w.Object()) {
		return nil
	}
	return new(metav1.NewTime(w.Object().GetCreationTimestamp().Add(*p.Default)).Rfc3339Copy())
}

// DeletionTime returns when the hub will delete the workload, as far as is known now, and the rule that sets that time.
// The zero time means never.
func (p LifetimePolicy) DeletionTime(w workload.Workload) (end time.Time, rule Rule) {
	consider := func(t time.Time, by Rule) {
		if end.IsZero() || t.Before(end) {
			end, rule = t, by
		}
	}
	b, bound := binding.Of(w.Object())
	status := w.Status()
	if deadline := workload.EffectiveDeadline(w, b); deadline != nil {
		consider(deadline.Time, ShutdownTime)
	}
	// A workload whose binding was removed is not new, and may still be running, so the default does not apply to it.
	if deadline := p.DefaultDeadline(w); deadline != nil && !bound && !status.Delivered() {
		consider(deadline.Time, DefaultLifetime)
	}
	if finished := status.Condition(seedbed.WorkloadFinished); finished != nil && p.KeepFinished != nil && !workload.IsUnclaimedMember(w.Object()) {
		consider(finished.LastTransitionTime.Add(*p.KeepFinished), KeepFinished)
	}
	return end, rule
}

// Rule is the setting that makes a workload expire, worded for messages to the workload's owner.
type Rule string

// The values of Rule.
const (
	ShutdownTime    Rule = "its shutdownTime"
	DefaultLifetime Rule = "the namespace's " + seedbed.DefaultLifetimeAnnotation
	KeepFinished    Rule = "the namespace's " + seedbed.KeepFinishedAnnotation
)

// CopyHasExpired reports whether the copy c allows the deletion of a workload whose deadline has passed on the hub. The copy can
// have a later deadline after a restore or a rollback, or if the spoke has extended the deadline. If the workload holds data, or
// the spoke may still extend the deadline, the spoke must also have stopped the copy.
func CopyHasExpired(c, w workload.Workload, b binding.Binding, now time.Time) bool {
	expirable := c.(workload.Expirable)
	switch deadline := expirable.Deadline(); {
	case deadline == nil, now.Before(deadline.Time):
		return false
	case c.Finished(), expirable.Expired(), !workload.HasRun(c, b):
		return true
	}
	return !expirable.SpokeControlsDeadline() && workload.DataOf(w, b, now) == ""
}

// Expired reports whether the workload's DeletionTime has been reached.
func (p LifetimePolicy) Expired(w workload.Workload, now time.Time) bool {
	end, _ := p.DeletionTime(w)
	return !end.IsZero() && !now.Before(end)
}
