// Package pool has the controllers for pools. SetReconciler (set.go) keeps each SandboxSet filled with unclaimed members, and
// ClaimReconciler (claim.go and claim_serve.go) hands members to SandboxClaims. Neither calls a spoke: a member is an ordinary
// Sandbox on the hub, which placement and dispatch run. The rules that both apply, and the cache that they share, are in hub/pool.
//
// # How a claim is served
//
// A claim usually needs several reconciles. Each runs these steps:
//
//  1. newScope reads the claim's SandboxSet and its template. A claim that is invalid, names no existing SandboxSet, or was
//     restored from a backup completes without taking a member.
//  2. undoInfeasibleResizes gives up a resize that cannot be done. handOverReady removes the claim's owner reference from each of
//     its Sandboxes that has become ready. The Sandbox then belongs to the tenant, and outlives the claim.
//  3. discardFailed deletes the claim's Sandboxes that failed or did not become ready in time. It also decides whether the claim
//     is complete, has timed out, or has had too many failures.
//  4. acquireSandboxes gets the Sandboxes that are still missing. It picks members that are ready both on the hub and in the
//     spoke's cache, and the pool cache assigns each to this claim, so that competing claims pick different members. takeMember
//     then marks each as claimed with a conditional patch, which guarantees that no member goes to two claims. If the pool has
//     too few members, createSandboxes creates new Sandboxes, unless spec.createOnNoStock is false.
//  5. updateStatus lists the claimed Sandboxes, and says what the claim is waiting for or why it completed.
//
// A claimed member no longer counts toward its SandboxSet, so SetReconciler creates a replacement. reconcileCompleted deletes a
// completed claim after its spec.ttlAfterCompleted.
package pool
