// Package pool makes the decisions for pools (SandboxSets) and claims (SandboxClaims): which members are fit to hand out, which
// to create and delete, when a claim is completed, and what the status of each says. The reconcilers that call this package and
// carry out its decisions are in controllers/hub/pool. Store is the only type here that calls the API server.
//
// # How a claim is served
//
// ClaimReconciler, in controllers/hub/pool, drives these steps. None of them calls a spoke.
//
//  1. ParseClaim validates the claim (claim_request.go).
//  2. ProgressOf works out what the claim already has, and how many Sandboxes are missing (progress.go).
//  3. Cache.Assign sets unclaimed members aside for the claim (cache.go). Requirements.Evaluate decides which members are fit
//     (fitness.go), both by the hub's object and by the cached status of the copy on the spoke.
//  4. ClaimRequest.Mark labels each member as claimed, and Store.Patch writes it (store.go). The patch is conditional on the
//     member's resource version, so no two claims can get the same member.
//  5. If the pool has too few members, ClaimRequest.NewSandbox builds the rest on demand. The claim owns a Sandbox that is new,
//     or is being updated in place, until the Sandbox is ready. Progress.ReadyToHandOver then lists it, and the reconciler
//     removes the owner reference.
//  6. Progress.CompletionCause decides whether the claim is completed, and Progress.Status returns its status.
//
// # How a pool is kept full
//
// SetReconciler, in controllers/hub/pool, drives these steps.
//
//  1. Store.LoadTemplate reads what members are created from (template.go).
//  2. NewInventory groups the unclaimed members by their fitness (inventory.go). That depends on each member's Seed (member.go)
//     and on its readiness over time (readiness.go).
//  3. Inventory.Plan lists the members to adopt, delete and create (plan.go), and Inventory.Status returns the pool's status.
//
// Members are ordinary Sandboxes, which are placed and dispatched like any other workload.
package pool
