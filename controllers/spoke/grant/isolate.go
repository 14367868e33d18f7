package grant

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/tenancy"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=create
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,resourceNames=seedbed-isolation,verbs=get;list;watch;update;delete

// isolate keeps the NetworkPolicy of a namespace that a hub made. An adopted one is its admin's to guard.
func (r *Reconciler) isolate(ctx context.Context, namespace *corev1.Namespace) error {
	fleet, found := namespace.Labels[seedbed.FleetLabel], &networkingv1.NetworkPolicy{}
	if fleet == "" {
		return nil
	}
	err := r.client.Get(ctx, client.ObjectKey{Namespace: namespace.Name, Name: isolation.Name}, found)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return err
	case err == nil && found.Labels[seedbed.FleetLabel] == "":
		return nil // the admin has put their own in its place
	case r.Isolation == nil && err == nil:
		return r.client.Delete(ctx, found, client.Preconditions{UID: &found.UID})
	case r.Isolation == nil:
		return nil
	}

	allowed, _ := tenancy.Ranges(text.List(namespace.Annotations[seedbed.AllowEgressAnnotation])) // the hub has reported any that is bad
	wanted := isolation.Policy(namespace.Name, *r.Isolation, allowed)
	if err != nil {
		wanted.Labels = map[string]string{seedbed.FleetLabel: fleet}
		return client.IgnoreAlreadyExists(r.client.Create(ctx, wanted))
	}
	if equality.Semantic.DeepEqual(found.Spec, wanted.Spec) {
		return nil
	}
	found.Spec = wanted.Spec
	return r.client.Update(ctx, found)
}
