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

// planNetwork returns the rule for a Pod with these labels. A pool's member with an agent is closed from the start if that is possible, so
// that a create through the edge need not wait for the network plugin.
func (r *Reconciler) planNetwork(ctx context.Context, sandbox *agents.Sandbox, pod labels.Set) (plan networkPlan, err error) {
	b, _ := binding.Of(sandbox)
	plan.Rule, plan.Simulated = b.Network, r.Network.Simulated
	optional := plan.Rule == seedbed.NetworkRule{}
	if optional {
		if possible, err := r.claimCanBringRule(ctx, sandbox); !possible {
			return plan, err
		}
		plan.Rule.Closed = true
	}
	if r.Network.Image == "" {
		plan.Obstacle, plan.withheld = "the spoke has no egress proxy, or does not isolate its Pods", true
		return plan, nil
	}
	namespace, policies := &corev1.Namespace{}, &networkingv1.NetworkPolicyList{}
	if err := errors.Join(r.client.Get(ctx, client.ObjectKey{Name: sandbox.Namespace}, namespace), r.client.List(ctx, policies, client.InNamespace(sandbox.Namespace), client.UnsafeDisableDeepCopy)); err != nil {
		return plan, err
	}
	adopted := namespace.Labels[seedbed.FleetLabel] == ""
	if plan.Obstacle = isolation.Conflict(netrule.Applied{NetworkRule: plan.Rule}, pod, policies.Items, adopted); plan.Obstacle != "" && optional {
		return networkPlan{}, nil
	}
	if plan.egressRuleIsLikely = plan.Rule.Closed; optional {
		plan.Rule.Closed = agents.HasAgent(sandbox.Spec.Runtimes)
	}
	plan.withheld = plan.Obstacle != "" && (adopted || !isolation.HasCommonPolicy(policies.Items))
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
