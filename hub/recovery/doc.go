// Package recovery matches workloads with their existing copies after the hub has lost state, so that no workload runs twice.
//
//   - After a restore, a workload has a binding or a restore mark from an earlier hub. Finder.FindCopy (finder.go) searches the
//     Seeds, and Decide (recovery.go) chooses the copy to adopt.
//   - A rollback of etcd leaves no trace on the hub. Finder.Inspect (rollback.go) detects it from copies that are newer than
//     their workloads.
//   - A workload that was created after the backup is lost, and its copy becomes an orphan. If the workload is applied again,
//     Finder.FindOrphan (orphans.go) finds that copy.
//   - In each case, KeepNetworkRule (network.go) keeps the older spec from opening the copy's network.
//
// controllers/hub/placement adopts the copies (recover.go), and cli/backup writes and restores backups.
package recovery
