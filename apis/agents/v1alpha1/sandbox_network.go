package v1alpha1

// NetworkStatus is the network rule that is in force for a Sandbox.
type NetworkStatus struct {
	// egress is "none", or lists the address ranges and host names that the Sandbox may reach, as far as its namespace allows them.
	// It is empty if only the namespace limits that.
	// +optional
	Egress string `json:"egress,omitempty"`
	// closed means that the other Pods of the namespace cannot connect to the Sandbox.
	// +optional
	Closed bool `json:"closed,omitempty"`
	// checked identifies the check that has found the rule in force. Only the copy on the spoke has it.
	// +optional
	Checked string `json:"checked,omitempty"`
}

// ConditionNetworkRule is an addition by Seedbed. It is present while the Sandbox has a network rule, and is True once that is in force.
const ConditionNetworkRule = "NetworkRuleApplied"

// Reasons of a Sandbox's condition NetworkRuleApplied.
const (
	// ReasonRuleInForce means that a check from inside the Pod has found the rule in force, or that the Sandbox is paused and has no Pod.
	ReasonRuleInForce = "RuleInForce"
	// ReasonRulePending means that the spoke's network plugin has not been seen to apply the rule yet. A new Pod's containers wait for that.
	ReasonRulePending = "RulePending"
	// ReasonRuleNotEnforceable means that the spoke cannot guarantee the rule, for example because another NetworkPolicy selects the Pod.
	// The message says why.
	ReasonRuleNotEnforceable = "RuleNotEnforceable"
)
