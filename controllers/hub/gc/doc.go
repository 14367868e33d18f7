// Package gc has the hub's controllers that delete what is no longer needed:
//
//   - ExpiryReconciler deletes workloads whose lifetime is over. hub/deletion decides when that is.
//   - TombstoneReconciler deletes the copies that Tombstones name. hub/failover describes its part in a failover.
//   - TemplateReconciler deletes unused template revisions, which hub/templates creates.
//   - DataDeletionReconciler deletes old DataDeletions.
package gc
