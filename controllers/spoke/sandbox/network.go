package sandbox

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/render/networkpod"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
)

// +kubebuilder:rbac:groups="",resources=pods/ephemeralcontainers,verbs=patch

// maxRechecks limits a Pod's ephemeral containers, because none can be removed.
const maxRechecks = 200

// networkPlan is the rule for a Sandbox's Pod, and what stands in its way.
type networkPlan struct {
	lifecycle.Network
	// withheld means that the Pod must not get the rule's label, because the rule's policy could allow what the admin's deny.
	withheld bool
	// egressRuleIsLikely means that the Pod is closed, or is a pool's member that could get a rule from its claim.
	egressRuleIsLikely bool
}

// planNetwork returns the plan for a Pod with these labels.
func (r *Reconciler) planNetwork(ctx context.Context, sandbox *agents.Sandbox, pod labels.Set) (networkPlan, error) {
	if b, _ := binding.Of(sandbox); b.Network != (seedbed.NetworkRule{}) {
		return r.planRule(ctx, sandbox.Namespace, b.Network, pod)
	}
	if possible, err := r.claimCanBringRule(ctx, sandbox); !possible {
		return networkPlan{}, err
	}
	return r.planForUnclaimedMember(ctx, sandbox, pod)
}

// planForUnclaimedMember prepares a pool's member that has no rule for one from its claim. A member with an agent is closed from the start,
// so that a create through the edge need not wait for the network plugin. Nobody has asked for that, so an obstacle only leaves it out.
func (r *Reconciler) planForUnclaimedMember(ctx context.Context, sandbox *agents.Sandbox, pod labels.Set) (networkPlan, error) {
	closed, err := r.planRule(ctx, sandbox.Namespace, seedbed.NetworkRule{Closed: true}, pod)
	switch {
	case err != nil, closed.Obstacle != "":
		return networkPlan{}, err
	case agents.HasAgent(sandbox.Spec.Runtimes):
		return closed, nil
	}
	return networkPlan{egressRuleIsLikely: true}, nil
}

// planRule finds out whether the spoke can guarantee a rule for a Pod with these labels.
func (r *Reconciler) planRule(ctx context.Context, namespaceName string, rule seedbed.NetworkRule, pod labels.Set) (networkPlan, error) {
	plan := networkPlan{Network: lifecycle.Network{Rule: rule, Simulated: r.Network.Simulated}}
	if r.Network.Image == "" {
		plan.Obstacle, plan.withheld = "the spoke has no egress proxy, or does not isolate its Pods", true
		return plan, nil
	}
	namespace, policies := &corev1.Namespace{}, &networkingv1.NetworkPolicyList{}
	if err := errors.Join(
		r.client.Get(ctx, client.ObjectKey{Name: namespaceName}, namespace),
		r.client.List(ctx, policies, client.InNamespace(namespaceName), client.UnsafeDisableDeepCopy),
	); err != nil {
		return plan, err
	}
	spoke := isolation.Namespace{Namespace: namespace, Policies: policies.Items, PodAddresses: r.PodAddresses}
	plan.Obstacle, plan.egressRuleIsLikely = spoke.Conflict(rule, pod), rule.Closed
	plan.withheld = plan.Obstacle != "" && (spoke.Adopted() || !spoke.HasCommonPolicy())
	return plan, nil
}

func (r *Reconciler) claimCanBringRule(ctx context.Context, sandbox *agents.Sandbox) (bool, error) {
	if !metav1.HasAnnotation(sandbox.ObjectMeta, seedbed.SpareAnnotation) || r.Network.Image == "" {
		return false, nil
	}
	if template, err := sandbox.Spec.PodTemplate(); err != nil || template.Spec.HostNetwork {
		return false, nil //nolint:nilerr // The creation of the Pod reports a malformed template.
	}
	seedlet := &seedbed.Seedlet{}
	err := r.client.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet, client.UnsafeDisableDeepCopy)
	return err == nil && seedlet.Status.Capabilities.SupportsNetworkRules(), client.IgnoreNotFound(err)
}

// reconcileNetwork gives a running Pod its changed rule, and has that checked. It does so for a frozen Pod too, which may wake at any time.
func (r *Reconciler) reconcileNetwork(ctx context.Context, observed *lifecycle.Observation) error {
	sandbox, pod := observed.Sandbox, observed.Pod
	plan, err := r.planNetwork(ctx, sandbox, labelsOfPod(sandbox, pod))
	if observed.Network = plan.Network; err != nil || !lifecycle.Alive(pod) || plan.withheld {
		return err
	}
	if next := lifecycle.NextRule(*observed); next != nil {
		if err := r.podWrites.Patch(ctx, r.client, pod, func() { next.StoreOn(pod) }); reconciler.Refused(err) {
			observed.Network.Obstacle = "the spoke refuses to label the Pod: " + reconciler.StableMessage(err)
			return nil
		} else if err != nil {
			return err
		}
	}
	if egress := plan.Rule.Egress; egress != "" && netrule.ReadEgress(egress).NeedsProxy() && !networkpod.HasResolver(pod, r.Network) && plan.Obstacle == "" {
		observed.Network.Obstacle = "the egress proxy is not among the Pod's DNS servers, so the Pod cannot reach the rule's host names: give the Sandbox a new Pod, with at most two nameservers of its own"
	}
	if lifecycle.NeedsNetworkCheck(*observed) {
		return r.checkNetwork(ctx, observed)
	}
	return nil
}

// labelsOfPod returns the labels that the Pod has, or will have.
func labelsOfPod(sandbox *agents.Sandbox, pod *corev1.Pod) labels.Set {
	if pod != nil {
		return pod.Labels
	}
	if template, err := sandboxpod.Parse(sandbox); err == nil {
		return template.Metadata().Labels
	}
	return nil
}

// checkNetwork asks the Pod's agent to make the check, or else adds an ephemeral container for it.
func (r *Reconciler) checkNetwork(ctx context.Context, observed *lifecycle.Observation) error {
	pod := observed.Pod
	if _, hasAgent := agentpod.Of(pod); hasAgent && lifecycle.AgentCanAnswer(*observed) {
		result, err := callAgent[agentapi.NetworkCheck](ctx, r, pod, fmt.Sprint(agentapi.NetworkCheckPath, r.Network.Proxy, "/", netrule.AppliedTo(pod).Label()))
		if err == nil {
			observed.Network.AgentAsked, observed.Network.AgentConfirms = true, result.Passed
			return nil
		}
	}
	if len(pod.Spec.EphemeralContainers) >= maxRechecks {
		observed.Network.Obstacle = fmt.Sprint("a Pod without a running agent can be checked only ", maxRechecks, " times: give the Sandbox a new Pod")
		return nil
	}
	before := pod.DeepCopy()
	pod.Spec.EphemeralContainers = append(pod.Spec.EphemeralContainers, networkpod.Recheck(pod, r.Network))
	err := r.client.SubResource("ephemeralcontainers").Patch(ctx, pod, patchFrom(before))
	if reconciler.Refused(err) {
		observed.Pod, observed.Network.Obstacle = before, "the spoke refuses the container that checks it: "+reconciler.StableMessage(err)
		return nil
	} else if err == nil {
		r.podWrites.Record(pod)
	}
	return err
}

// requestsForPolicy returns the Sandboxes whose rule a NetworkPolicy may conflict with. The policy of a rule conflicts with none.
func (r *Reconciler) requestsForPolicy(ctx context.Context, policy client.Object) (requests []reconcile.Request) {
	sandboxes := &agents.SandboxList{}
	if isolation.IsForRule(policy.(*networkingv1.NetworkPolicy)) || r.client.List(ctx, sandboxes, client.InNamespace(policy.GetNamespace()), client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	for i := range sandboxes.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&sandboxes.Items[i])})
	}
	return requests
}
