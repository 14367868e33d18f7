// Package pool makes the decisions for pools (SandboxSets) and claims (SandboxClaims): which members are fit to hand out, which
// to create and delete, when a claim is completed, and what the status of each says. The reconcilers that call this package and
// carry out its decisions are in controllers/hub/pool. Store is the only type here that calls the API server.
//
// # Claims
//
// The documentation of controllers/hub/pool says step by step how a claim is served. These are the parts that it uses:
//
//   - ClaimRequest is a valid claim. It marks a member as claimed, or builds a new Sandbox (claim_request.go).
//   - Progress is what a claim already has, and decides whether the claim is completed (progress.go).
//   - Requirements.Evaluate decides whether a member is fit to hand out (fitness.go).
//   - Cache.Assign assigns a member to one claim, so that competing claims pick different members (cache.go).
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
