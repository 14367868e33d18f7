package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SeedStatus is what the hub last saw of a spoke.
type SeedStatus struct {
	// observedGeneration is the generation of the Seed that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase sums up the conditions for people. Programs should read the conditions.
	// +optional
	Phase SeedPhase `json:"phase,omitempty"`

	// message says why the Seed is not Healthy, and what to do.
	// +optional
	Message string `json:"message,omitempty"`

	// conditions is a map from type to condition. True is always the good state.
	// KubeconfigValid: the kubeconfig parses, is safe, is accepted, and leads to the
	// right cluster. Reachable: probes answer and watches are alive.
	// ClusterInitialized: the spoke has served Seedbed's CRDs; it never returns to
	// False. ResourcesReconciled: the seedlet is alive, of a compatible version, and
	// has taken its spec.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(t, t in ['KubeconfigValid', 'Reachable', 'ClusterInitialized', 'ResourcesReconciled'])",message="unknown condition type"
	// +kubebuilder:validation:XValidation:rule="!('ClusterInitialized' in oldSelf) || oldSelf['ClusterInitialized'].status != 'True' || ('ClusterInitialized' in self && self['ClusterInitialized'].status == 'True')",message="ClusterInitialized stays True once it is True"
	// +optional
	Conditions map[SeedConditionType]SeedCondition `json:"conditions,omitempty"`

	// clusterID is the UID of the spoke's kube-system namespace, noted when the hub
	// first finds a seedlet there. A kubeconfig that later leads elsewhere makes the
	// Seed Invalid.
	// +optional
	ClusterID string `json:"clusterID,omitempty"`

	// credential describes the kubeconfig that the conditions are about.
	// +optional
	Credential CredentialStatus `json:"credential,omitzero"`

	// versions of the software on the spoke, as last seen.
	// +optional
	Versions SeedVersions `json:"versions,omitzero"`

	// capabilities is what the spoke's seedlet last said it can run.
	// +optional
	Capabilities Capabilities `json:"capabilities,omitzero"`

	Totals `json:",inline"`
	Usage  `json:",inline"`

	// orphans counts the copies on the spoke that the hub has no record of. "seedbed orphans" lists them.
	// +optional
	Orphans int64 `json:"orphans,omitempty"`

	// startFailures counts the workloads that failed to start here in the last 10 minutes. Those
	// of the same namespace and images are placed elsewhere first.
	// +listType=map
	// +listMapKey=reason
	// +optional
	StartFailures []StartFailures `json:"startFailures,omitempty"`

	// inheritedTime is when this hub first reached the spoke, if it found it held by an earlier hub of
	// the fleet, and was not restored by "seedbed restore".
	// +optional
	InheritedTime metav1.Time `json:"inheritedTime,omitzero"`

	// nodes is the seedlet's last report, which placement goes by. With none, only declared capacity limits it.
	// +optional
	Nodes *NodeReport `json:"nodes,omitempty"`

	// datacenters holds the totals, capacity and use of each datacenter.
	// +optional
	Datacenters map[string]DatacenterStatus `json:"datacenters,omitempty"`
}

// StartFailures counts the workloads that failed to start on a Seed for one reason.
type StartFailures struct {
	// reason is ImagePullFailed, or NotReady for a Sandbox that a pool or a claim gave up for another cause.
	Reason string `json:"reason"`

	// count is the number of workloads.
	Count int64 `json:"count"`

	// lastTime is when the hub saw the latest.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	LastTime metav1.Time `json:"lastTime"`
}

// Reasons of StartFailures.
const (
	ReasonImagePullFailed = "ImagePullFailed"
	ReasonNotReady        = "NotReady"
)

// SeedPhase sums up a Seed's conditions.
//
// +kubebuilder:validation:Enum=Healthy;Unhealthy;Invalid;Paused;Terminating
type SeedPhase string

// The phases of a Seed. The first that applies wins.
const (
	// SeedPhaseTerminating means that the Seed is being deleted.
	SeedPhaseTerminating SeedPhase = "Terminating"
	// SeedPhasePaused means that the Seed bears SkipReconcilingAnnotation.
	SeedPhasePaused SeedPhase = "Paused"
	// SeedPhaseInvalid means bad credentials or the wrong cluster.
	SeedPhaseInvalid SeedPhase = "Invalid"
	// SeedPhaseHealthy means that all four conditions are True.
	SeedPhaseHealthy SeedPhase = "Healthy"
	// SeedPhaseUnhealthy is anything else, an outage included.
	SeedPhaseUnhealthy SeedPhase = "Unhealthy"
)

// SeedConditionType is a key of SeedStatus.Conditions.
type SeedConditionType string

// The conditions of a Seed.
const (
	SeedKubeconfigValid     SeedConditionType = "KubeconfigValid"
	SeedReachable           SeedConditionType = "Reachable"
	SeedClusterInitialized  SeedConditionType = "ClusterInitialized"
	SeedResourcesReconciled SeedConditionType = "ResourcesReconciled"
)

// Reasons of KubeconfigValid.
const (
	ReasonKubeconfigAccepted   = "Accepted"
	ReasonCredentialExpiring   = "CredentialExpiring"
	ReasonCredentialExpired    = "CredentialExpired"
	ReasonKubeconfigMissing    = "KubeconfigMissing"
	ReasonKubeconfigUnparsable = "KubeconfigUnparsable"
	ReasonKubeconfigUnsafe     = "KubeconfigUnsafe"
	ReasonCredentialRejected   = "CredentialRejected"
	ReasonCertificateUntrusted = "CertificateUntrusted"
	ReasonHubCluster           = "HubCluster"
	ReasonDuplicateCluster     = "DuplicateCluster"
	ReasonClusterChanged       = "ClusterChanged"
	ReasonOtherHub             = "OtherHub"
	ReasonOtherFleet           = "OtherFleet"
	ReasonTransportUnsupported = "TransportUnsupported"
)

// Reasons of Reachable.
const (
	ReasonProbeSucceeded = "ProbeSucceeded"
	ReasonProbeFailed    = "ProbeFailed"

	ReasonManagedClusterAccepted    = "ManagedClusterAccepted"
	ReasonManagedClusterAvailable   = "ManagedClusterAvailable"
	ReasonManagedClusterMissing     = "ManagedClusterMissing"
	ReasonManagedClusterUnavailable = "ManagedClusterUnavailable"
	ReasonAwaitingWorkAgent         = "AwaitingWorkAgent"
	ReasonWorkRefused               = "WorkRefused"
	ReasonWatchFailed               = "WatchFailed"
)

// Reasons of ClusterInitialized and ResourcesReconciled.
const (
	ReasonCRDsServed          = "CRDsServed"
	ReasonCRDsMissing         = "CRDsMissing"
	ReasonSeedletReady        = "SeedletReady"
	ReasonSeedletMissing      = "SeedletMissing"
	ReasonSeedletSilent       = "SeedletSilent"
	ReasonSeedletIncompatible = "SeedletIncompatible"
	ReasonSpecPending         = "SpecPending"
)

// ReasonNotChecked goes with Unknown: another condition's failure hides this one.
const ReasonNotChecked = "NotChecked"

// SeedCondition is one fact about a Seed.
type SeedCondition struct {
	// status is True, False or Unknown.
	// +kubebuilder:validation:Enum=True;False;Unknown
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=7
	Status metav1.ConditionStatus `json:"status"`

	// lastHeartbeatTime is when the hub last confirmed the condition. A running hub
	// moves it every 30 seconds.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	LastHeartbeatTime metav1.Time `json:"lastHeartbeatTime"`

	// lastTransitionTime is when status last changed.
	// +optional
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`

	// reason is the cause in one CamelCase word.
	// +optional
	Reason string `json:"reason,omitempty"`

	// message gives the cause, and what to do, for people.
	// +optional
	Message string `json:"message,omitempty"`
}

// CredentialStatus describes the hub's credential for a spoke.
type CredentialStatus struct {
	// secretVersion is the resourceVersion of the Secret that the hub last tried.
	// +optional
	SecretVersion string `json:"secretVersion,omitempty"`

	// expires is when the token or client certificate lapses. It is unset if it names no end.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`
}

// SeedVersions holds the versions found on a spoke.
type SeedVersions struct {
	// seedlet is the version of Seedbed's agent.
	// +optional
	Seedlet string `json:"seedlet,omitempty"`
	// cluster is the version of the Kubernetes API server.
	// +optional
	Cluster string `json:"cluster,omitempty"`
}

// DatacenterStatus holds the totals, capacity and use of one datacenter.
type DatacenterStatus struct {
	// workloads is the number of workloads placed in the datacenter.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	Workloads int64 `json:"workloads"`

	// unfinished counts those of them that have not finished, which is what maxWorkloads caps.
	// +optional
	Unfinished int64 `json:"unfinished,omitempty"`

	Usage `json:",inline"`

	// message says why nothing can be placed in the datacenter, if its declaration is the cause.
	// +optional
	Message string `json:"message,omitempty"`
}
