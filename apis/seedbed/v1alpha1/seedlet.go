package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SeedletName is the name of a spoke's one Seedlet.
const SeedletName = "default"

// Seedlet is where the hub and a spoke's agent meet. It lives on the spoke, and is
// named "default". The hub writes its spec and the agent its status, so the agent
// needs no credential for the hub.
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

	// spec is written by the hub. It names no fleet while the spoke is in none.
	// +optional
	Spec SeedletSpec `json:"spec"`
	// status is written by the agent.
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
	// fleetID is the fleet that the spoke belongs to. Hubs of other fleets refuse it.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	FleetID string `json:"fleetID,omitempty"`

	// hubID is the UID of the kube-system namespace of the hub that holds the spoke.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	HubID string `json:"hubID,omitempty"`

	// formerHubs lists those that the spoke was taken over from, the last first. They leave it alone.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	FormerHubs []string `json:"formerHubs,omitempty"`

	// seed is the spoke's name on that hub.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Seed string `json:"seed,omitempty"`

	// datacenters holds what each of the Seed's datacenters adds to its Pods.
	// +optional
	Datacenters map[string]PodSettings `json:"datacenters,omitempty"`
}

// SeedletStatus is what a spoke tells the hub.
type SeedletStatus struct {
	// observedGeneration is the generation of the spec that the agent works by.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// version of the agent.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// lastHeartbeatTime moves every 10 seconds while the agent is running. The hub
	// only watches it move, so the two clusters' clocks need not agree.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +optional
	LastHeartbeatTime metav1.Time `json:"lastHeartbeatTime,omitzero"`

	// leaseChallenge is what the hub answers to renew the leases of Fenced workloads. It is empty while there are none.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	LeaseChallenge string `json:"leaseChallenge,omitempty"`

	// capabilities says what the spoke can run.
	// +optional
	Capabilities Capabilities `json:"capabilities,omitzero"`

	// nodes says what room each datacenter has. It changes at most once a second.
	// +optional
	Nodes *NodeReport `json:"nodes,omitempty"`

	// conditions holds Registered, which says whether the spoke is in a fleet and, if not, why.
	// RuntimesValid is present, and False, while a sidecar's configuration cannot be used.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SeedletRegistered is the condition that says whether a spoke is in a fleet.
const SeedletRegistered = "Registered"

// SeedletRuntimesValid is the condition that names sidecars whose configuration cannot be used.
const SeedletRuntimesValid = "RuntimesValid"

// Reasons of Registered, beside ReasonOtherFleet.
const (
	ReasonJoined          = "Joined"
	ReasonNoToken         = "NoToken"
	ReasonTokenDamaged    = "TokenDamaged"
	ReasonTokenExpired    = "TokenExpired"
	ReasonTokenRejected   = "TokenRejected"
	ReasonOtherSeedsToken = "OtherSeedsToken"
	ReasonHandoverFailed  = "HandoverFailed"
	ReasonAwaitingHub     = "AwaitingHub"
)

// Capabilities says what a spoke can run.
type Capabilities struct {
	// kinds lists the workload kinds that the spoke serves, such as Sandbox.
	// +listType=set
	// +optional
	Kinds []string `json:"kinds,omitempty"`

	// sandboxRuntime says who turns Sandboxes into Pods: "builtin" for the seedlet,
	// "external" for another controller.
	// +optional
	SandboxRuntime SandboxRuntime `json:"sandboxRuntime,omitempty"`

	// runtimes lists the sidecars that the spoke's admin has configured for Sandboxes.
	// +listType=set
	// +optional
	Runtimes []string `json:"runtimes,omitempty"`

	// freeze says whether the spoke can pause a Sandbox and keep its persistentContents.
	// +optional
	Freeze bool `json:"freeze,omitempty"`

	// fence says whether the spoke can run workloads with the failover mode Fenced.
	// +optional
	Fence bool `json:"fence,omitempty"`

	// podFields lists which the spoke has of the Pod fields that some clusters lack, such as hostUsers.
	// If it is empty, the hub goes by the spoke's version of Kubernetes.
	// +listType=set
	// +optional
	PodFields []string `json:"podFields,omitempty"`

	// trustedNamespaces lists those whose applications may bring CRDs, custom resources, webhooks and RBAC.
	// +listType=set
	// +optional
	TrustedNamespaces []string `json:"trustedNamespaces,omitempty"`
}

// SandboxRuntime says who turns a spoke's Sandboxes into Pods.
type SandboxRuntime string

// The values of SandboxRuntime.
const (
	SandboxRuntimeBuiltin  SandboxRuntime = "builtin"
	SandboxRuntimeExternal SandboxRuntime = "external"
)
