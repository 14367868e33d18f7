// Package ocm makes a ManagedCluster of Open Cluster Management a tunnelled Seed. It copies the cluster's labels and taints to the Seed,
// and sends the seedlet and its link credential in ManifestWorks ("works").
//
// No work holds a workload or a tenant's Secret. Those go over the link, as for any other Seed. That also matters for safety: OCM's work
// agent takes over objects that already exist, and creates deleted objects again.
//
// controllers/hub/ocm has the controllers.
package ocm
