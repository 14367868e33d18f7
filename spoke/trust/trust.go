// Package trust tells in which of a spoke's namespaces an application may bring CRDs,
// custom resources, webhooks and RBAC.
package trust

import (
	"context"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The seedlet's rights while any namespace is trusted. A custom resource may be of any
// group, and a role may grant anything, so they amount to those of a cluster's admin.
// +kubebuilder:rbac:groups=*,resources=*,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;clusterroles,verbs=bind;escalate

const (
	// Binding names the ClusterRoleBinding that gives the seedlet those rights.
	Binding = "seedbed-application-powers"
	// annotation on it lists the namespaces, so that the list and the rights cannot disagree.
	annotation = "seedbed.dev/trusted-namespaces"
)

// Namespaces returns the trusted ones, sorted.
func Namespaces(ctx context.Context, spoke client.Reader) ([]string, error) {
	binding := &rbacv1.ClusterRoleBinding{}
	if err := spoke.Get(ctx, client.ObjectKey{Name: Binding}, binding); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return sets.List(sets.New(strings.Fields(binding.Annotations[annotation])...)), nil
}
