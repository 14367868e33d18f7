package v1alpha1

// The annotations that give one Sandbox a network rule. They can be on the Sandbox, in its Pod template, or on what it is created from.
const (
	// EgressAnnotation is "none", or a list of the address ranges and host names that a Sandbox may reach.
	EgressAnnotation = "seedbed.dev/egress"
	// ClosedAnnotation, set to "true", keeps the other Pods of a Sandbox's namespace from connecting to it. That is the default for a
	// Sandbox that has an egress rule, or was created through the edge.
	ClosedAnnotation = "seedbed.dev/closed"
	// E2BEgressAnnotation is like EgressAnnotation, and holds what a caller of the edge has asked for. Both apply, so that a caller can
	// only narrow a template's rule.
	E2BEgressAnnotation = "seedbed.dev/e2b-egress"
)

// NetworkKey is the label by which NetworkPolicies select the Pods of one network rule, and the annotation that holds the rule. Only the
// seedlet sets them, and their format is private.
const NetworkKey = "seedbed.dev/network"

// EgressProxyName is the name of the egress proxy's Deployment and Service on a spoke.
const EgressProxyName = "seedbed-egress"

// NetworkRule is what one Sandbox's network is limited to. The zero value leaves it as its namespace allows.
type NetworkRule struct {
	// Egress is a valid value of EgressAnnotation, or is empty.
	Egress string `json:"egress,omitempty"`
	// Closed means that the other Pods of the namespace cannot connect to the Sandbox.
	Closed bool `json:"closed,omitempty"`
}

// NetworkEnforcement says whether a spoke's network plugin enforces NetworkPolicy.
type NetworkEnforcement string

// The values of NetworkEnforcement.
const (
	NetworkEnforced    NetworkEnforcement = "Enforced"
	NetworkNotEnforced NetworkEnforcement = "NotEnforced"
	NetworkSimulated   NetworkEnforcement = "Simulated"
)

// SupportsNetworkRules reports whether a Sandbox with a network rule may be placed on the spoke.
func (c *Capabilities) SupportsNetworkRules() bool {
	return c.SandboxRuntime == SandboxRuntimeBuiltin && (c.NetworkPolicy == NetworkEnforced || c.NetworkPolicy == NetworkSimulated)
}

// SeedletNetworkPolicy is the condition that has the result of the seedlet's probe of its network plugin.
const SeedletNetworkPolicy = "NetworkPolicyEnforced"

// Reasons of a Seedlet's condition NetworkPolicyEnforced.
const (
	// ReasonProbeBlocked means that a NetworkPolicy has blocked the connections of the seedlet's probe.
	ReasonProbeBlocked = "ProbeBlocked"
	// ReasonProbeNotBlocked means that the probe has connected although a NetworkPolicy forbids that. Turn on the network plugin's
	// support for NetworkPolicy, or install a plugin that has it.
	ReasonProbeNotBlocked = "ProbeNotBlocked"
	// ReasonNotProbed means that the probe is turned off, or has had no result yet. The message says why.
	ReasonNotProbed = "NotProbed"
	// ReasonSimulated means that the spoke's nodes are simulated, so that it counts as enforcing although nothing is blocked.
	ReasonSimulated = "Simulated"
)
