package seed

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// writeStatus writes a change of health at once, and totals and heartbeats at their
// own pace. It returns the time until the next of those is due.
func (r *Reconciler) writeStatus(ctx context.Context, seed *seedbed.Seed, report *seedstatus.Report) (time.Duration, error) {
	now, before := r.Clock.Now(), seed.Status
	status := seedstatus.Status(seed, report, now)

	counted := r.count(seed, status, report)
	counted.Orphans = r.orphans(ctx, seed)
	newTotals := !equality.Semantic.DeepEqual(counted, status)
	var untilTotals time.Duration
	// Placement trusts the nodes as soon as it sees the Seed healthy and current, so they go with that news.
	if newTotals && status.ObservedGeneration == before.ObservedGeneration && status.Phase == before.Phase {
		untilTotals = r.pace.Wait(seed.Name, now)
	}
	if untilTotals == 0 {
		status = counted
	}

	changed := !equality.Semantic.DeepEqual(status, before)
	var untilBeat time.Duration
	if report != nil { // with no report there is nothing to confirm
		if untilBeat = seedstatus.UntilBeat(before.Conditions[seedbed.SeedReachable].LastHeartbeatTime, now); changed || untilBeat == 0 {
			seedstatus.Beat(&status, now)
			changed, untilBeat = true, seedstatus.HeartbeatInterval
		}
	}
	if changed {
		seed.Status = status
		if err := r.writes.UpdateStatus(ctx, r.client, seed); err != nil {
			return 0, err
		}
		if newTotals && untilTotals == 0 {
			r.pace.Wrote(seed.Name, r.Clock.Now())
		}
		r.announce(ctx, seed, before)
	}
	return reconciler.Soonest(untilTotals, untilBeat), nil
}

// count returns the status with the present totals, capacity and use.
func (r *Reconciler) count(seed *seedbed.Seed, status seedbed.SeedStatus, report *seedstatus.Report) seedbed.SeedStatus {
	if report != nil && report.Capabilities != nil {
		status.Nodes = report.Nodes
	}
	described := *seed
	described.Status = status
	status.Usage, status.Datacenters = scheduler.NewSeed(&described, true, r.Allocator.SeedUse(seed.Name)).Usage()

	status.StartFailures = r.Allocator.StartFailures.On(seed.Name, r.Clock.Now())
	var counts map[string]int64
	status.Totals, counts = r.Totals.Seed(seed.Name)
	for name, count := range counts {
		datacenter := status.Datacenters[name]
		datacenter.Workloads = count
		status.Datacenters[name] = datacenter
	}
	return *status.DeepCopy()
}

// announce gives an Event and a log line for each change of phase or of its cause.
func (r *Reconciler) announce(ctx context.Context, seed *seedbed.Seed, before seedbed.SeedStatus) {
	status := seed.Status
	if len(status.Conditions) == 0 || (status.Phase == before.Phase && status.Message == before.Message) {
		return
	}
	eventType, note := corev1.EventTypeNormal, status.Message
	switch status.Phase {
	case seedbed.SeedPhaseHealthy:
		note = "The Seed takes workloads"
	case seedbed.SeedPhaseInvalid, seedbed.SeedPhaseUnhealthy:
		eventType = corev1.EventTypeWarning
	}
	log.FromContext(ctx).Info("A Seed's health has changed", "seed", seed.Name, "phase", status.Phase, "previousPhase", before.Phase, "message", note)
	r.recorder.Eventf(seed, nil, eventType, string(status.Phase), "Probe", "%s", note)
}
