// Package trust reads in which of a spoke's namespaces an application may create CRDs, custom resources, webhooks and RBAC
// objects.
package trust

import (
	"context"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The seedlet has these permissions while any namespace is trusted. A custom resource can be of any group, and a role can grant
// anything, so they equal those of a cluster admin.
// +kubebuilder:rbac:groups=*,resources=*,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;clusterroles,verbs=bind;escalate

const (
	// Binding is the name of the ClusterRoleBinding that gives the seedlet those permissions.
	Binding = "seedbed-application-powers"
	// annotation lists the trusted namespaces. It is on that ClusterRoleBinding, so the list and the permissions cannot disagree.
	annotation = "seedbed.dev/trusted-namespaces"
)

// Namespaces returns the trusted namespaces, sorted.
func Namespaces(ctx context.Context, spoke client.Reader) ([]string, error) {
	binding := &rbacv1.ClusterRoleBinding{}
	if err := spoke.Get(ctx, client.ObjectKey{Name: Binding}, binding); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return sets.List(sets.New(strings.Fields(binding.Annotations[annotation])...)), nil
}
