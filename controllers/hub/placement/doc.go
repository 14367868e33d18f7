// Package placement binds each workload to a Seed, admits later changes of its spec, and chooses a new Seed when the workload
// must move or fail over. It writes bindings, and controllers/hub/dispatch acts on them.
//
// reconcileState (controller.go) chooses a step by the state of the binding:
//
//   - Unbound: place (place.go) writes the first binding.
//   - Bound: admit (admit.go) admits a changed spec. startMove (move.go) then starts a move or a failover if one is due.
//   - Moving: escalateToFailover (move.go) turns the move into a failover if the old Seed has become unreachable.
//   - Recovering: reconcileRecovering (recover.go) adopts the existing copy of a restored workload.
//
// The decisions are made in hub/admission, hub/scheduler, hub/failover and hub/recovery. The allocator is in hub/state.
package placement
