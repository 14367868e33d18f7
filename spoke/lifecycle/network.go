package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/render/networkpod"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// checkPoll is the shortest interval at which the seedlet asks an agent whether a rule is in force.
const checkPoll = 25 * time.Millisecond

// Network is what the controller has found out about a Sandbox's network rule.
type Network struct {
	// Rule is the one that the Pod should have.
	Rule seedbed.NetworkRule
	// Obstacle says why the spoke cannot guarantee the rule.
	Obstacle string
	// AgentAsked means that the Pod's agent has checked the rule, and AgentConfirms that the check has passed.
	AgentAsked, AgentConfirms bool
	Simulated                 bool
}

// NextRule returns the rule to store on a running Pod, or nil if the Pod has the right one. A check that has failed is repeated under the
// next serial, because an ephemeral container runs only once.
func NextRule(observed Observation) *netrule.Applied {
	applied := netrule.AppliedTo(observed.Pod)
	if applied.NetworkRule == observed.Network.Rule && (!applied.Exists() || networkpod.StateOf(observed.Pod) != networkpod.Failed) {
		return nil
	}
	return &netrule.Applied{NetworkRule: observed.Network.Rule, Serial: applied.Serial + 1}
}

// NeedsNetworkCheck reports whether a check of the Pod's rule must be started.
func NeedsNetworkCheck(observed Observation) bool {
	pod := observed.Pod
	return netrule.AppliedTo(pod).Exists() && observed.Network.Obstacle == "" && pod.Status.Phase == corev1.PodRunning &&
		observed.Sandbox.Status.Network.Checked != checkID(pod) && networkpod.StateOf(pod) == networkpod.NotStarted
}

// AgentCanAnswer reports whether the Pod's processes run.
func AgentCanAnswer(observed Observation) bool {
	return !(&state{SandboxStatus: observed.Sandbox.Status}).frozen()
}

func checkID(pod *corev1.Pod) string { return fmt.Sprint(pod.UID, "/", netrule.AppliedTo(pod).Serial) }

// noteNetwork reports the rule only once a check from inside the Pod has found it in force.
func (s *state) noteNetwork(observed Observation) {
	network, pod, checked := observed.Network, observed.Pod, s.Network.Checked
	if s.Phase.Final() || s.Phase == agents.SandboxTerminating {
		return
	}
	inForce := agents.NetworkStatus{Egress: network.Rule.Egress, Closed: network.Rule.Closed}
	s.Network = agents.NetworkStatus{}
	switch {
	case network.Rule == seedbed.NetworkRule{}:
		s.remove(agents.ConditionNetworkRule)
	case network.Obstacle != "":
		message := "The network rule cannot be guaranteed, because " + network.Obstacle
		s.set(agents.ConditionNetworkRule, false, agents.ReasonRuleNotEnforceable, message)
		s.Message = cmp.Or(s.Message, text.Message(message)) // A Pod that already runs stays ready, so nothing else would show this.
	case pod == nil && s.Phase == agents.SandboxPaused:
		s.Network = inForce
		s.set(agents.ConditionNetworkRule, true, agents.ReasonRuleInForce, "The Sandbox has no Pod. The next one starts under the rule")
	case pod != nil && netrule.AppliedTo(pod).NetworkRule == network.Rule && (checked == checkID(pod) || network.AgentConfirms || networkpod.StateOf(pod) == networkpod.Passed):
		s.Network, s.Network.Checked = inForce, checkID(pod)
		s.set(agents.ConditionNetworkRule, true, agents.ReasonRuleInForce, describeRule(network))
	default:
		s.awaitRule(observed)
	}
}

func (s *state) awaitRule(observed Observation) {
	const message = "Waiting for the spoke's network plugin to apply the network rule. If this lasts, the spoke's admin can check the plugin and the Deployment " + seedbed.EgressProxyName
	s.set(agents.ConditionNetworkRule, false, agents.ReasonRulePending, message)
	if pod := observed.Pod; pod != nil && networkpod.HoldsPodBack(pod) && NeedsWarning(observed, s.now) {
		s.Message = message
	}
	if observed.Network.AgentAsked {
		s.poll(meta.FindStatusCondition(s.Conditions, agents.ConditionNetworkRule).LastTransitionTime, checkPoll, warningAfter)
	}
}

func describeRule(network Network) string {
	if network.Simulated {
		return "The spoke's network is simulated, so nothing is really blocked"
	}
	return "A check from inside the Pod has found the rule in status.network in force"
}
