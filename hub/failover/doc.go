// Package failover decides when a bound workload must leave its Seed. The controllers carry out its decisions.
//
// # What is decided here
//
//   - DecideFailover (failover.go) decides whether a workload fails over from an unreachable Seed, and when. It applies the
//     workload's failover mode, the grace period, the failover hold, an admin's release, and the expiry of the fencing lease.
//   - DecideMove (move.go) decides whether a workload moves because its Seed is being drained, or because it could not start.
//     MoveDecision.DataLoss decides whether a failover or a move may delete the workload's data.
//   - OutageTracker (outage.go) measures how long each Seed has been unreachable, and decides whether the failover hold applies.
//   - Auditor.RenewLeases (audit.go) decides which copies must not have their fencing leases renewed.
//
// # The steps of a failover
//
//  1. controllers/hub/seed passes the result of probing each Seed to the OutageTracker (trackOutage).
//  2. controllers/hub/placement calls DecideFailover, allocates capacity on another Seed, and changes the binding to the state
//     FailingOver (startMove and escalateToFailover, in move.go).
//  3. controllers/hub/dispatch creates a Tombstone for the old copy, and writes the new binding (abandonCopy, in failover.go).
//     It then creates the new copy like any other.
//  4. The Tombstone controller deletes the old copy once its Seed is reachable again (controllers/hub/gc, in tombstone.go).
//
// In the failover mode Fenced, the old copy must stop before the new copy starts. internal/fencing carries the hub's lease
// renewals to the spoke, and spoke/warden freezes a Pod whose lease has expired. Step 2 waits for that: see FenceWait.
//
// The states of a binding are defined in internal/workload/binding.
package failover
