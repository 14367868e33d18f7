package install

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The messages for an admin who has set ocm.enabled on a cluster without Open Cluster Management.
const (
	OCMMissing = "The value ocm.enabled has no effect, because Open Cluster Management is not installed in this cluster."
	OCMRemedy  = "Install it, and then restart the hub's Pods."
)

// ServesOCM reports whether the cluster has Open Cluster Management. If discovery fails, it returns true.
func ServesOCM(cluster client.Client) bool {
	_, err := cluster.RESTMapper().RESTMapping(schema.GroupKind{Group: clusterv1.GroupName, Kind: "ManagedCluster"})
	return !meta.IsNoMatchError(err)
}
