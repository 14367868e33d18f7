package seedstatus

import (
	"cmp"
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// LeaderLease is the name of the Lease that the leading hub renews every second. Every user of the hub may read it.
const LeaderLease = "seedbed-hub"

// Liveness says whether a hub is leading, and so whether any status on the hub is current.
type Liveness int

// The values of Liveness.
const (
	// LivenessUnknown means that the caller can read neither the Lease nor the Fleet.
	LivenessUnknown Liveness = iota
	Leading
	NotLeading
)

// LeaderWatch tracks the hub's leader Lease. Once it has seen a renewal, it uses only this machine's clock, so a difference from
// the hub's clock does not matter. The zero value is ready to use.
type LeaderWatch struct {
	// renewed is the time of the latest renewal by the hub's clock. seen is the time of that renewal by this machine's clock.
	renewed, seen time.Time
}

// Check reads the Lease once, and reports whether a hub is leading. fleet is nil if the caller may not read the Fleet.
func (w *LeaderWatch) Check(ctx context.Context, hub client.Reader, fleet *seedbed.Fleet, now time.Time) (Liveness, error) {
	key, lease := client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: LeaderLease}, &coordinationv1.Lease{}
	if fleet != nil {
		key.Namespace = cmp.Or(fleet.Status.Namespace, key.Namespace)
	}
	if err := hub.Get(ctx, key, lease); client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return LivenessUnknown, err
	}
	return w.evaluate(lease.Spec, fleet, now), nil
}

func (w *LeaderWatch) evaluate(lease coordinationv1.LeaseSpec, fleet *seedbed.Fleet, now time.Time) Liveness {
	leaseDuration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	// A hub that runs without leader election renews no Lease, so only the Fleet's slower heartbeat shows that it is running.
	if fleet != nil && (lease.RenewTime == nil || fleet.Status.LastHeartbeatTime.After(lease.RenewTime.Add(HeartbeatInterval))) {
		if fleet.Status.LastHeartbeatTime.IsZero() || HubHeartbeatStale(fleet, now) {
			return NotLeading
		}
		return Leading
	}
	switch {
	case lease.RenewTime == nil:
		return LivenessUnknown
	case w.renewed.IsZero():
		w.renewed, w.seen = lease.RenewTime.Time, lease.RenewTime.Time
	case !w.renewed.Equal(lease.RenewTime.Time):
		w.renewed, w.seen = lease.RenewTime.Time, now
	}
	if ptr.Deref(lease.HolderIdentity, "") == "" || now.Sub(w.seen).Abs() > leaseDuration {
		return NotLeading
	}
	return Leading
}

// CheckLeader reports whether a hub is leading, for a command that checks only once. If the Lease seems to have expired,
// CheckLeader waits up to three seconds for a renewal, because this machine's clock may be wrong.
func CheckLeader(ctx context.Context, hub client.Reader, fleet *seedbed.Fleet) (liveness Liveness, err error) {
	watch := &LeaderWatch{}
	for deadline := time.Now().Add(3 * time.Second); ; time.Sleep(500 * time.Millisecond) {
		if liveness, err = watch.Check(ctx, hub, fleet, time.Now()); liveness != NotLeading || time.Now().After(deadline) {
			return liveness, err
		}
	}
}

// reasonNotCurrent is the reason that conditions are shown with while no hub keeps them current. It is never stored.
const reasonNotCurrent = "NotCurrent"

// UnknownSeed returns a deep copy of a Seed with its phase and conditions set to Unknown, to show while no hub keeps the status
// current.
func UnknownSeed(seed *seedbed.Seed) *seedbed.Seed {
	seed = seed.DeepCopy()
	seed.Status.Phase, seed.Status.Message = "Unknown", ""
	for conditionType, condition := range seed.Status.Conditions {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionUnknown, reasonNotCurrent, ""
		seed.Status.Conditions[conditionType] = condition
	}
	return seed
}

// UnknownConditions returns a workload's conditions set to Unknown, to show while no hub keeps the status current.
func UnknownConditions(conditions []metav1.Condition) []metav1.Condition {
	conditions = slices.Clone(conditions)
	for i := range conditions {
		conditions[i].Status, conditions[i].Reason, conditions[i].Message = metav1.ConditionUnknown, reasonNotCurrent, ""
	}
	return conditions
}
