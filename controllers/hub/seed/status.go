package seed

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// writeStatus writes a change of health at once, and rate limits the writes of totals and heartbeats. It returns the time until
// the next of those writes is due.
func (r *Reconciler) writeStatus(ctx context.Context, seed *seedbed.Seed, report *seedstatus.Report) (time.Duration, error) {
	now, before := r.Clock.Now(), seed.Status
	status := seedstatus.Compute(seed, report, now)

	counted := r.withTotals(seed, status, report)
	counted.Orphans = r.countOrphans(ctx, seed)
	newTotals := !equality.Semantic.DeepEqual(counted, status)
	var untilTotals time.Duration
	// Placement trusts the node report as soon as the Seed is healthy and current. The totals, which include that report, are
	// therefore not delayed when the phase or the generation changes.
	if newTotals && status.ObservedGeneration == before.ObservedGeneration && status.Phase == before.Phase {
		untilTotals = r.pacer.Wait(seed.Name, now)
	}
	if untilTotals == 0 {
		status = counted
	}

	changed := !equality.Semantic.DeepEqual(status, before)
	var untilHeartbeat time.Duration
	if report != nil { // Without a report, a heartbeat would confirm nothing.
		untilHeartbeat = seedstatus.UntilHeartbeat(before.Conditions[seedbed.SeedReachable].LastHeartbeatTime, now)
		if changed || untilHeartbeat == 0 {
			seedstatus.SetHeartbeat(&status, now)
			changed, untilHeartbeat = true, seedstatus.HeartbeatInterval
		}
	}
	if changed {
		seed.Status = status
		if err := r.writes.UpdateStatus(ctx, r.client, seed); err != nil {
			return 0, err
		}
		if newTotals && untilTotals == 0 {
			r.pacer.Wrote(seed.Name, r.Clock.Now())
		}
		r.recordHealthChange(ctx, seed, before)
	}
	return reconciler.Soonest(untilTotals, untilHeartbeat), nil
}

// withTotals returns the status with the current totals, capacity and usage.
func (r *Reconciler) withTotals(seed *seedbed.Seed, status seedbed.SeedStatus, report *seedstatus.Report) seedbed.SeedStatus {
	if report != nil && report.Capabilities != nil {
		status.Nodes = report.Nodes
	}
	described := *seed
	described.Status = status
	status.Usage, status.Datacenters = scheduler.NewSeed(&described, true, r.Allocator.SeedUsage(seed.Name)).Usage()

	status.StartFailures = r.Allocator.StartFailures.ForSeed(seed.Name, r.Clock.Now())
	var counts map[string]int64
	status.Totals, counts = r.Totals.Seed(seed.Name)
	for name, count := range counts {
		datacenter := status.Datacenters[name]
		datacenter.Workloads = count
		status.Datacenters[name] = datacenter
	}
	return *status.DeepCopy()
}

// recordHealthChange emits an Event and a log line if the Seed's phase or message has changed.
func (r *Reconciler) recordHealthChange(ctx context.Context, seed *seedbed.Seed, before seedbed.SeedStatus) {
	status := seed.Status
	if len(status.Conditions) == 0 || (status.Phase == before.Phase && status.Message == before.Message) {
		return
	}
	eventType, message := corev1.EventTypeNormal, status.Message
	switch status.Phase {
	case seedbed.SeedPhaseHealthy:
		message = "The Seed accepts workloads"
	case seedbed.SeedPhaseInvalid, seedbed.SeedPhaseUnhealthy:
		eventType = corev1.EventTypeWarning
	}
	log.FromContext(ctx).Info("A Seed's health has changed", "seed", seed.Name, "phase", status.Phase, "previousPhase", before.Phase, "message", message)
	r.recorder.Eventf(seed, nil, eventType, string(status.Phase), "Probe", "%s", message)
}

// orphanCountInterval is how often orphans are counted again on a Seed that had none.
const orphanCountInterval = 10 * time.Second

// trackOutage passes the connection's report to the OutageTracker. It does not use the stored status, which another hub
// process may have written.
func (r *Reconciler) trackOutage(target connection.Target, report *seedstatus.Report) {
	if report == nil {
		return
	}
	seed := target.Seed
	probed := *seed
	probed.Status = seedstatus.Compute(seed, report, r.Clock.Now())
	access := seedstatus.AccessTo(seed.Name, &probed)
	_, restored := seedbed.RestoreMark(seed)
	r.Outages.Observe(seed.Name, failover.SeedState{
		Joined: seedstatus.ClusterID(&probed) != "" && !access.TakenOver, Down: access.Down(),
		Tunnelled: seed.Spec.Connection.Tunnelled(), AwaitsFirstLink: restored || len(target.Kubeconfig) == 0,
	})
}

// updateAnnotations stores the cluster's id in an annotation, which backups include. It also removes the restore mark and the
// admin's failover release, which apply only until the Seed is reached.
func (r *Reconciler) updateAnnotations(ctx context.Context, seed *seedbed.Seed, report *seedstatus.Report) error {
	if report == nil || seed.Status.ClusterID == "" {
		return nil
	}
	wanted := labels.Merge(seed.Annotations, labels.Set{seedbed.ClusterIDAnnotation: seed.Status.ClusterID})
	delete(wanted, seedbed.RestoredAnnotation)
	if seedstatus.AccessTo(seed.Name, seed).StaleCause.Reason == "" {
		delete(wanted, seedbed.FailoverAnnotation)
	}
	if _, restored := seedbed.RestoreMark(seed); !restored && maps.Equal(wanted, seed.Annotations) {
		return nil
	}
	return r.writes.Patch(ctx, r.client, seed, func() {
		seed.Annotations = wanted
		delete(seed.Labels, seedbed.RestoredAnnotation)
	})
}

// countOrphans returns the number of orphans on the Seed, or the last known number if the Seed is unreachable.
func (r *Reconciler) countOrphans(ctx context.Context, seed *seedbed.Seed) int64 {
	value, _ := r.noOrphansAt.Load(seed.Name)
	if last, _ := value.(time.Time); seed.Status.Orphans == 0 && r.Clock.Since(last) < orphanCountInterval {
		return 0
	}
	count, err := r.Auditor.CountOrphans(ctx, seed.Name)
	if err != nil {
		return seed.Status.Orphans
	}
	if count == 0 {
		r.noOrphansAt.Store(seed.Name, r.Clock.Now())
	}
	return count
}
