// Package dispatch creates, updates and deletes the copy of each bound workload, and mirrors the copy's status to the hub.
// controllers/hub/placement decides where the copy belongs.
//
// Reconcile (controller.go) chooses a step by the state of the binding:
//
//   - Bound: deliver (deliver.go) sends the admitted spec and its references.
//   - Moving: reconcileMoving (move.go) deletes the copy. completeMove writes the new binding once the copy is gone.
//   - FailingOver: abandonCopy (failover.go) creates a Tombstone, and writes the new binding without waiting.
//   - Deleting: deleteCopy (sync.go) deletes the copy, its PVCs and its unused references, and then the finalizer is removed.
//     deletion.go handles the deletions that must orphan the copy, or that missed the finalizer.
//   - SeedLeft: reconcileSeedLeft (leave.go) waits for the Seed to join again.
//
// internal/transport makes the calls to spokes, hub/refsync syncs references, and hub/statussync computes the status.
package dispatch
