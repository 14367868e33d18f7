// Package externalruntime holds what the hub does for a spoke on which another controller, such as OpenKruise's, runs the Sandboxes.
// Adapt writes into a copy what the seedlet would otherwise add to the Pod. CompleteStatus adds to a copy's status what that
// controller does not report, from the Pod itself. The package makes no API calls.
package externalruntime
