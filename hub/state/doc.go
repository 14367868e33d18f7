// Package state holds what the hub's controllers know about all workloads together. It is kept only in memory.
//
//   - Allocator tracks allocated capacity and quota, queues pending workloads, and calls hub/scheduler for each in its turn.
//   - Totals counts workloads by phase and condition, for the status of the Seeds and the Fleet.
//   - StartFailures remembers where workloads recently failed to start.
//
// controllers/hub feeds the Allocator and the Totals from the hub's cache. controllers/hub/placement requests allocations, and
// writes them to bindings.
package state
