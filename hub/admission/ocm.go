package admission

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// decisions returns the clusters that the policy's OCM Placement has chosen, in order of name.
func (r Reader) decisions(ctx context.Context, policy *seedbed.PlacementPolicy) ([]string, error) {
	name, off := policy.Spec.OCMPlacement, conditions.Errorf(seedbed.ReasonInvalidPolicy,
		"PlacementPolicy %s has spec.ocmPlacement, but the hub does not run with Open Cluster Management", policy.Name)
	if !r.OCM {
		return nil, off
	}
	switch err := r.Client.Get(ctx, client.ObjectKey{Namespace: policy.Namespace, Name: name}, &clusterv1beta1.Placement{}); {
	case meta.IsNoMatchError(err):
		return nil, off
	case apierrors.IsNotFound(err):
		return nil, conditions.Errorf(seedbed.ReasonPolicyMissing, "Waiting for the OCM Placement %s, which PlacementPolicy %s names, to be created in this namespace", name, policy.Name)
	case err != nil:
		return nil, err
	}

	pages, clusters := &clusterv1beta1.PlacementDecisionList{}, sets.New[string]()
	err := r.Client.List(ctx, pages, client.InNamespace(policy.Namespace), client.MatchingLabels{clusterv1beta1.PlacementLabel: name})
	for _, page := range pages.Items {
		for _, decision := range page.Status.Decisions {
			clusters.Insert(decision.ClusterName)
		}
	}
	return sets.List(clusters), err
}
