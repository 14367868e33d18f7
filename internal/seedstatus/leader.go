package seedstatus

import (
	"cmp"
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// LeaderWatch follows the hub's Lease. Once it has seen the Lease move it goes by this machine's
// clock alone, so a clock that differs from the hub's does no harm. The zero value is ready.
type LeaderWatch struct {
	// renewed is the latest renewal, by the hub's clock, and seen is when that took place by this machine's.
	renewed, seen time.Time
}

// Look reads the Lease once. The Fleet is nil for a caller who may not read it.
func (w *LeaderWatch) Look(ctx context.Context, hub client.Reader, fleet *seedbed.Fleet, now time.Time) (Liveness, error) {
	key, lease := client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: LeaderLease}, &coordinationv1.Lease{}
	if fleet != nil {
		key.Namespace = cmp.Or(fleet.Status.Namespace, key.Namespace)
	}
	if err := hub.Get(ctx, key, lease); client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return LivenessUnknown, err
	}
	return w.judge(lease.Spec, fleet, now), nil
}

func (w *LeaderWatch) judge(lease coordinationv1.LeaseSpec, fleet *seedbed.Fleet, now time.Time) Liveness {
	term := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	// A hub that runs with no leader election renews no Lease, and has only the Fleet's slower heartbeat.
	if fleet != nil && (lease.RenewTime == nil || fleet.Status.LastHeartbeatTime.After(lease.RenewTime.Add(HeartbeatInterval))) {
		if fleet.Status.LastHeartbeatTime.IsZero() || HubSilent(fleet, now) {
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
	if ptr.Deref(lease.HolderIdentity, "") == "" || now.Sub(w.seen).Abs() > term {
		return NotLeading
	}
	return Leading
}

// CheckLeader is for a command that looks once. If the Lease seems old it waits a moment
// for a renewal, since the cause may be this machine's clock.
func CheckLeader(ctx context.Context, hub client.Reader, fleet *seedbed.Fleet) (liveness Liveness, err error) {
	watch := &LeaderWatch{}
	for giveUp := time.Now().Add(3 * time.Second); ; time.Sleep(500 * time.Millisecond) {
		if liveness, err = watch.Look(ctx, hub, fleet, time.Now()); liveness != NotLeading || time.Now().After(giveUp) {
			return liveness, err
		}
	}
}
