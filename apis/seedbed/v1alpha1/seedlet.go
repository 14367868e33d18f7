package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SeedletName is the name of a spoke's one Seedlet.
const SeedletName = "default"

// Seedlet is the object through which the hub and a spoke's seedlet exchange settings and status. Each spoke has one, named
// "default". The hub writes its spec and the seedlet writes its status, so the seedlet reads and writes nothing on the hub.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=seedbed
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Seed,type=string,JSONPath=`.spec.seed`
// +kubebuilder:printcolumn:name=Fleet,type=string,JSONPath=`.spec.fleetID`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Heartbeat,type=date,JSONPath=`.status.lastHeartbeatTime`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Registered")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="a spoke has one Seedlet, named default"
type Seedlet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is written by the hub. Its fleetID is empty while the spoke belongs to no fleet.
	// +optional
	Spec SeedletSpec `json:"spec"`
	// status is written by the seedlet.
	// +optional
	Status SeedletStatus `json:"status,omitzero"`
}

// SeedletList is a list of Seedlets.
//
// +kubebuilder:object:root=true
type SeedletList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Seedlet `json:"items"`
}

// SeedletSpec is what the hub tells a spoke.
type SeedletSpec struct {
	// fleetID is the id of the fleet that the spoke belongs to. The hub of any other fleet refuses the spoke.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	FleetID string `json:"fleetID,omitempty"`

	// hubID identifies the hub that manages the spoke, by the UID of its kube-system namespace.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	HubID string `json:"hubID,omitempty"`

	// formerHubs lists the ids of the hubs that the spoke was taken over from, the latest first. A hub that finds its own id
	// here leaves the spoke alone.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	FormerHubs []string `json:"formerHubs,omitempty"`

	// seed is the name of the spoke's Seed on the hub.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Seed string `json:"seed,omitempty"`

	// datacenters holds the settings that each of the Seed's datacenters adds to its Pods.
	// +optional
	Datacenters map[string]PodSettings `json:"datacenters,omitempty"`
}

// SeedletStatus is what a spoke tells the hub.
type SeedletStatus struct {
	// observedGeneration is the generation of the spec that the seedlet has applied.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// version is the version of the seedlet.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// lastHeartbeatTime is updated every 10 seconds while the seedlet is running. The hub only checks that it changes, so the
	// clocks of the two clusters need not agree.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +optional
	LastHeartbeatTime metav1.Time `json:"lastHeartbeatTime,omitzero"`

	// leaseChallenge is a random value that the hub answers to renew the fencing leases of the spoke's Fenced workloads. It is
	// empty while there are none.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	LeaseChallenge string `json:"leaseChallenge,omitempty"`

	// capabilities says what the spoke can run.
	// +optional
	Capabilities Capabilities `json:"capabilities,omitzero"`

	// nodes summarizes the spoke's nodes, from which the hub computes the capacity of each datacenter. It changes at most once a
	// second.
	// +optional
	Nodes *NodeReport `json:"nodes,omitempty"`

	// link says where a link to the seedlet ends.
	// +optional
	Link *SeedletLink `json:"link,omitempty"`

	// linkSecretVersion is the resource version of the Secret seedbed-link that the condition Linked describes.
	// +optional
	LinkSecretVersion string `json:"linkSecretVersion,omitempty"`

	// conditions holds Registered, which says whether the spoke is in a fleet, and if not, why. Linked is present if the seedlet
	// dials the hub. NetworkPolicyEnforced has the result of the probe of the network plugin. RuntimesValid is present, and False, while the configuration of a sidecar is invalid.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SeedletRegistered is the condition that says whether a spoke is in a fleet.
const SeedletRegistered = "Registered"

// SeedletRuntimesValid is the condition that names the sidecars whose configuration is invalid.
const SeedletRuntimesValid = "RuntimesValid"

// Reasons of a Seedlet's condition Registered.
const (
	// ReasonJoined means that the spoke is a Seed of a fleet.
	ReasonJoined = "Joined"
	// ReasonNoToken means that the seedlet has no join token. Give it one from "seedbed token create", or run "seedbed join".
	ReasonNoToken = "NoToken"
	// ReasonTokenDamaged means that the join token is cut short or otherwise damaged. Copy the whole token again.
	ReasonTokenDamaged = "TokenDamaged"
	// ReasonTokenExpired means that the join token has expired. Create a new one.
	ReasonTokenExpired = "TokenExpired"
	// ReasonTokenRejected means that the hub rejects the join token, because it has been used or replaced. Create a new one.
	ReasonTokenRejected = "TokenRejected"
	// ReasonOtherSeedsToken means that the join token is for another Seed than the one in join.seed, or than the Seed that this
	// cluster already is.
	ReasonOtherSeedsToken = "OtherSeedsToken"
	// ReasonTokenNotForTunnel means that the chart's value join.tunnel is set, but the join token is for a direct Seed. Create one
	// with "seedbed token create --tunnel".
	ReasonTokenNotForTunnel = "TokenNotForTunnel"
	// ReasonHandoverFailed means that the seedlet could not give the hub its credential. The message says whether the hub is
	// unreachable, or a permission is missing.
	ReasonHandoverFailed = "HandoverFailed"
	// ReasonAwaitingHub means that the seedlet has given the hub its credential, and waits for the hub to connect. If this
	// lasts, the hub cannot reach the spoke, and the Seed's status says why.
	ReasonAwaitingHub = "AwaitingHub"
)

// Capabilities says what a spoke can run.
type Capabilities struct {
	// kinds lists the workload kinds that the spoke serves, such as Sandbox.
	// +listType=set
	// +optional
	Kinds []string `json:"kinds,omitempty"`

	// sandboxRuntime says which controller turns Sandboxes into Pods: "builtin" for the seedlet, or "external" for another
	// controller.
	// +optional
	SandboxRuntime SandboxRuntime `json:"sandboxRuntime,omitempty"`

	// runtimes lists the sidecars that the spoke offers to Sandboxes.
	// +listType=set
	// +optional
	Runtimes []string `json:"runtimes,omitempty"`

	// agent says whether the runtime agent-runtime is Seedbed's own agent. The edge, and a SandboxClaim's envVars, need that.
	// +optional
	Agent bool `json:"agent,omitempty"`

	// freeze says whether the spoke can pause a Sandbox and keep its persistentContents.
	// +optional
	Freeze bool `json:"freeze,omitempty"`

	// sleep says whether the spoke can put Sandboxes to sleep, and run their probes.
	// +optional
	Sleep bool `json:"sleep,omitempty"`

	// networkPolicy says whether the spoke's network plugin enforces NetworkPolicy, which the seedlet finds out by trying it. It is
	// Enforced, NotEnforced, or Simulated for a spoke with simulated nodes, and is empty while that is not known.
	// +optional
	NetworkPolicy NetworkEnforcement `json:"networkPolicy,omitempty"`

	// fence says whether the spoke can run workloads with the failover mode Fenced.
	// +optional
	Fence bool `json:"fence,omitempty"`

	// podFields lists the Pod fields that this spoke supports, out of those that some clusters lack, such as hostUsers. If it is
	// empty, the hub infers them from the spoke's Kubernetes version.
	// +listType=set
	// +optional
	PodFields []string `json:"podFields,omitempty"`

	// trustedNamespaces lists the namespaces whose applications may create CRDs, custom resources, webhooks and RBAC objects.
	// +listType=set
	// +optional
	TrustedNamespaces []string `json:"trustedNamespaces,omitempty"`
}

// SandboxRuntime says which controller turns a spoke's Sandboxes into Pods.
type SandboxRuntime string

// The values of SandboxRuntime.
const (
	SandboxRuntimeBuiltin  SandboxRuntime = "builtin"
	SandboxRuntimeExternal SandboxRuntime = "external"
)
