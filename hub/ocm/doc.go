// Package ocm is the transport that reaches a spoke through the ManifestWorks ("works") of Open Cluster Management.
//
// OCM's work agent takes over objects that already exist, recreates objects that were deleted on the spoke, and deletes the
// objects of a work that is lost. None of that is safe for a copy, so no work holds a copy directly. Instead each work holds a
// Parcel: one instruction, whose random id is the Parcel's spec.order. The seedlet carries out the instruction by the same rules
// as the direct transport, and answers with a receipt, which the work agent reports as status feedback.
//
// The format of Parcels and receipts is in internal/transport/parcel, and the seedlet's side is in controllers/spoke/parcel.
// controllers/hub/ocm creates Seeds for ManagedClusters, and deletes works that are no longer needed.
package ocm
