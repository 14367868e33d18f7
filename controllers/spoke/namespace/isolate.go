package namespace

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,resourceNames=seedbed-isolation;seedbed-isolation-ingress-1;seedbed-isolation-ingress-2;seedbed-isolation-ingress-3;seedbed-isolation-ingress-4;seedbed-isolation-egress-1;seedbed-isolation-egress-2;seedbed-isolation-egress-3;seedbed-isolation-egress-4,verbs=update;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,resourceNames=seedbed-isolation-ipv6;seedbed-isolation-ingress-1-ipv6;seedbed-isolation-ingress-2-ipv6;seedbed-isolation-ingress-3-ipv6;seedbed-isolation-ingress-4-ipv6;seedbed-isolation-egress-1-ipv6;seedbed-isolation-egress-2-ipv6;seedbed-isolation-egress-3-ipv6;seedbed-isolation-egress-4-ipv6,verbs=update;delete

// isolate reconciles Seedbed's NetworkPolicies in a namespace. It keeps them in a namespace that is no longer adopted, because
// the Pods there still run.
func (r *Reconciler) isolate(ctx context.Context, namespace *corev1.Namespace) error {
	all := &networkingv1.NetworkPolicyList{}
	if err := r.client.List(ctx, all, client.InNamespace(namespace.Name)); err != nil {
		return err
	}
	ours := map[string]*networkingv1.NetworkPolicy{}
	admins := slices.DeleteFunc(all.Items, func(policy networkingv1.NetworkPolicy) bool {
		isOurs := strings.HasPrefix(policy.Name, isolation.Name) && policy.Labels[seedbed.FleetLabel] != ""
		if isOurs {
			ours[policy.Name] = &policy
		}
		return isOurs
	})
	if len(ours) == 0 && !workload.NamespaceAllowsHub(namespace) {
		return nil
	}
	for _, wanted := range r.policies(namespace, admins) {
		if err := r.put(ctx, wanted, ours[wanted.Name]); err != nil {
			return err
		}
		delete(ours, wanted.Name)
	}
	for _, left := range ours {
		if err := r.client.Delete(ctx, left, client.Preconditions{UID: &left.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (r *Reconciler) policies(namespace *corev1.Namespace, admins []networkingv1.NetworkPolicy) []*networkingv1.NetworkPolicy {
	if r.Isolation == nil {
		return nil
	}
	allowed, _ := tenancy.ParseCIDRs(text.List(namespace.Annotations[seedbed.AllowEgressAnnotation])) // An invalid range allows nothing.
	mark, policies := namespace.Labels[seedbed.FleetLabel], []*networkingv1.NetworkPolicy{isolation.Policy(namespace.Name, *r.Isolation, allowed)}
	if mark == "" {
		mark, policies = isolation.AdoptedMark, isolation.AdoptedPolicies(namespace.Name, *r.Isolation, allowed, admins)
	}
	var split []*networkingv1.NetworkPolicy
	for _, policy := range policies {
		// The admin may have replaced a policy with their own of the same name.
		if !slices.ContainsFunc(admins, func(other networkingv1.NetworkPolicy) bool { return other.Name == policy.Name }) {
			policy.Labels = map[string]string{seedbed.FleetLabel: mark}
			split = append(split, isolation.SplitIPv6(policy)...)
		}
	}
	return split
}

func (r *Reconciler) put(ctx context.Context, wanted, found *networkingv1.NetworkPolicy) error {
	switch {
	case found == nil:
		return client.IgnoreAlreadyExists(r.client.Create(ctx, wanted))
	case equality.Semantic.DeepEqual(found.Spec, wanted.Spec):
		return nil
	}
	found.Spec = wanted.Spec
	return r.client.Update(ctx, found)
}
