package namespace

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// A rule's policy is named after the rule, so these verbs cannot be limited by name. Whoever may create a policy can already allow anything.
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create;update;delete

// isolate reconciles Seedbed's NetworkPolicies in a namespace. It keeps them in a namespace that is no longer adopted, because
// the Pods there still run.
func (r *Reconciler) isolate(ctx context.Context, namespace *corev1.Namespace) error {
	all := &networkingv1.NetworkPolicyList{}
	if err := r.client.List(ctx, all, client.InNamespace(namespace.Name)); err != nil {
		return err
	}
	ours := map[string]*networkingv1.NetworkPolicy{}
	admins := slices.DeleteFunc(all.Items, func(policy networkingv1.NetworkPolicy) bool {
		isOurs := isolation.IsOurs(&policy)
		if isOurs {
			ours[policy.Name] = &policy
		}
		return isOurs
	})
	if len(ours) == 0 && !workload.NamespaceAllowsHub(namespace) {
		return nil
	}
	rules, err := r.rulesInUse(ctx, namespace.Name)
	if err != nil {
		return err
	}
	for _, wanted := range r.policies(namespace, admins, rules) {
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

// ruleIndex indexes the Pods that have a network rule under the value "true".
const ruleIndex = "hasNetworkRule"

func hasRule(pod client.Object) bool { return pod.GetLabels()[seedbed.NetworkKey] != "" }

// ruleChanged passes the events after which a rule may have its first Pod, or has lost its last.
var ruleChanged = predicate.Funcs{
	CreateFunc: func(e event.CreateEvent) bool { return hasRule(e.Object) },
	DeleteFunc: func(e event.DeleteEvent) bool { return hasRule(e.Object) },
	UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetLabels()[seedbed.NetworkKey] != e.ObjectNew.GetLabels()[seedbed.NetworkKey]
	},
}

// rulesInUse returns one rule for each value of the label that a namespace's Pods have.
func (r *Reconciler) rulesInUse(ctx context.Context, namespace string) (rules []netrule.Applied, err error) {
	pods, seen := &corev1.PodList{}, sets.New[string]()
	err = r.client.List(ctx, pods, client.InNamespace(namespace), client.MatchingFields{ruleIndex: "true"}, client.UnsafeDisableDeepCopy)
	for i := range pods.Items {
		label := pods.Items[i].Labels[seedbed.NetworkKey]
		if seen.Has(label) {
			continue
		}
		if rule := netrule.AppliedTo(&pods.Items[i]); rule.Label() == label {
			rules = append(rules, rule)
			seen.Insert(label)
		}
	}
	return rules, err
}

func (r *Reconciler) policies(namespace *corev1.Namespace, admins []networkingv1.NetworkPolicy, rules []netrule.Applied) []*networkingv1.NetworkPolicy {
	if r.Isolation == nil {
		return nil
	}
	allowed, _ := tenancy.ParseCIDRs(text.List(namespace.Annotations[seedbed.AllowEgressAnnotation])) // An invalid range allows nothing.
	mark, policies := namespace.Labels[seedbed.FleetLabel], []*networkingv1.NetworkPolicy{isolation.Policy(namespace.Name, *r.Isolation, allowed)}
	if mark == "" {
		mark, policies = isolation.AdoptedMark, isolation.AdoptedPolicies(namespace.Name, *r.Isolation, allowed, admins)
	}
	// The common policy goes first, because the namespace's policy may be about to stop selecting the Pods that have a rule.
	policies = slices.Insert(policies, 0, isolation.CommonPolicy(namespace.Name, *r.Isolation))
	for _, rule := range rules {
		policies = append(policies, isolation.RulePolicy(namespace.Name, *r.Isolation, allowed, rule))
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
