package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SeedStatus is what the hub last saw of a spoke.
type SeedStatus struct {
	// observedGeneration is the generation of the Seed that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase summarizes the conditions for people. Programs should read the conditions.
	// +optional
	Phase SeedPhase `json:"phase,omitempty"`

	// message says why the Seed is not Healthy, and what to do.
	// +optional
	Message string `json:"message,omitempty"`

	// conditions maps each condition type to the condition. True is always the good state. KubeconfigValid: the kubeconfig
	// parses, is safe, is accepted, and leads to the right cluster. Reachable: the spoke answers probes, and the hub's watches
	// work. ClusterInitialized: the spoke has served Seedbed's CRDs; it never returns to False. ResourcesReconciled: the seedlet
	// is running, has a compatible version, and has applied its spec. Linked: the data link to the seedlet works; the phase
	// does not depend on it.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(t, t in ['KubeconfigValid', 'Reachable', 'ClusterInitialized', 'ResourcesReconciled', 'Linked'])",message="unknown condition type"
	// +kubebuilder:validation:XValidation:rule="!('ClusterInitialized' in oldSelf) || oldSelf['ClusterInitialized'].status != 'True' || ('ClusterInitialized' in self && self['ClusterInitialized'].status == 'True')",message="ClusterInitialized stays True once it is True"
	// +optional
	Conditions map[SeedConditionType]SeedCondition `json:"conditions,omitempty"`

	// clusterID is the UID of the spoke's kube-system namespace. The hub records it when it first finds a seedlet there. If the
	// kubeconfig later leads to another cluster, the Seed becomes Invalid.
	// +optional
	ClusterID string `json:"clusterID,omitempty"`

	// credential describes the kubeconfig that the conditions are about.
	// +optional
	Credential CredentialStatus `json:"credential,omitzero"`

	// versions has the versions of the software on the spoke, as the hub last saw them.
	// +optional
	Versions SeedVersions `json:"versions,omitzero"`

	// capabilities says what the spoke can run, as its seedlet last reported.
	// +optional
	Capabilities Capabilities `json:"capabilities,omitzero"`

	Totals `json:",inline"`
	Usage  `json:",inline"`

	// orphans is the number of copies on the spoke that belong to no workload on the hub. "seedbed orphans" lists them.
	// +optional
	Orphans int64 `json:"orphans,omitempty"`

	// startFailures counts the workloads that failed to start here in the last 10 minutes. The hub places later workloads with
	// the same namespace and images on other Seeds first.
	// +listType=map
	// +listMapKey=reason
	// +optional
	StartFailures []StartFailures `json:"startFailures,omitempty"`

	// inheritedTime is when this hub took the spoke over from an earlier hub of the same fleet. It is unset if there was no
	// earlier hub, or if this hub was restored with "seedbed restore".
	// +optional
	InheritedTime metav1.Time `json:"inheritedTime,omitzero"`

	// nodes is the seedlet's last report on the spoke's nodes, which placement uses. If it is unset, only a datacenter's
	// declared capacity limits placement.
	// +optional
	Nodes *NodeReport `json:"nodes,omitempty"`

	// datacenters has the totals, the capacity and the usage of each datacenter.
	// +optional
	Datacenters map[string]DatacenterStatus `json:"datacenters,omitempty"`
}

// StartFailures counts the workloads that failed to start on a Seed for one reason.
type StartFailures struct {
	// reason is ImagePullFailed, or NotReady for a Sandbox that a pool or a claim deleted because it never became ready.
	Reason string `json:"reason"`

	// count is the number of workloads.
	Count int64 `json:"count"`

	// lastTime is when the hub saw the latest failure.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	LastTime metav1.Time `json:"lastTime"`
}

// Reasons in a Seed's status.startFailures.
const (
	// ReasonImagePullFailed means that the Seed could not pull a workload's image.
	ReasonImagePullFailed = "ImagePullFailed"
	// ReasonNotReady means that a pool or a claim gave up a Sandbox that never became ready on the Seed, for another cause than
	// its image.
	ReasonNotReady = "NotReady"
)

// SeedPhase summarizes a Seed's conditions.
//
// +kubebuilder:validation:Enum=Healthy;Unhealthy;Invalid;Paused;Terminating
type SeedPhase string

// The phases of a Seed. The first that applies wins.
const (
	// SeedPhaseTerminating means that the Seed is being deleted.
	SeedPhaseTerminating SeedPhase = "Terminating"
	// SeedPhasePaused means that the Seed has SkipReconcilingAnnotation.
	SeedPhasePaused SeedPhase = "Paused"
	// SeedPhaseInvalid means that the Seed's credential is bad, or leads to the wrong cluster.
	SeedPhaseInvalid SeedPhase = "Invalid"
	// SeedPhaseHealthy means that all conditions are True, except perhaps Linked.
	SeedPhaseHealthy SeedPhase = "Healthy"
	// SeedPhaseUnhealthy covers every other case, such as an unreachable spoke.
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
	SeedLinked              SeedConditionType = "Linked"
)

// Reasons of a Seed's condition KubeconfigValid.
const (
	// ReasonKubeconfigAccepted means that the spoke accepts the hub's credential.
	ReasonKubeconfigAccepted = "Accepted"
	// ReasonCredentialExpiring means that the credential still works, but is in the last quarter of its life. Renewal has
	// failed, or the hub does not renew this kubeconfig. Run "seedbed join" again.
	ReasonCredentialExpiring = "CredentialExpiring"
	// ReasonCredentialExpired means that the credential has expired. Run "seedbed join" again.
	ReasonCredentialExpired = "CredentialExpired"
	// ReasonKubeconfigMissing means that the Seed's Secret, or the key in it, does not exist or is empty. It is normal while a
	// join token has not been used yet.
	ReasonKubeconfigMissing = "KubeconfigMissing"
	// ReasonKubeconfigUnparsable means that the Secret does not hold a complete kubeconfig.
	ReasonKubeconfigUnparsable = "KubeconfigUnparsable"
	// ReasonKubeconfigUnsafe means that the kubeconfig would run a program or read a file on the hub. Put the credential inline.
	ReasonKubeconfigUnsafe = "KubeconfigUnsafe"
	// ReasonCredentialRejected means that the spoke rejects the credential, or denies it a permission. Run "seedbed join" again.
	ReasonCredentialRejected = "CredentialRejected"
	// ReasonCertificateUntrusted means that the spoke's certificate does not match the kubeconfig's certificate authority or
	// server name.
	ReasonCertificateUntrusted = "CertificateUntrusted"
	// ReasonHubCluster means that the kubeconfig leads to the hub's own cluster, which cannot be a Seed.
	ReasonHubCluster = "HubCluster"
	// ReasonDuplicateCluster means that the cluster is already registered as another Seed.
	ReasonDuplicateCluster = "DuplicateCluster"
	// ReasonClusterChanged means that the kubeconfig now leads to another cluster than the one in status.clusterID. Restore the
	// kubeconfig, or register that cluster under another name.
	ReasonClusterChanged = "ClusterChanged"
	// ReasonOtherHub means that another hub of this fleet has taken the spoke over, as after a restore. Run "seedbed join" on
	// this hub to take it back.
	ReasonOtherHub = "OtherHub"
	// ReasonOtherFleet means that the spoke belongs to another fleet, and must leave that first. The Seedlet's condition
	// Registered has this reason too.
	ReasonOtherFleet = "OtherFleet"
	// ReasonTransportUnsupported means that the Seed names a ManagedCluster, but the hub runs without Open Cluster Management.
	ReasonTransportUnsupported = "TransportUnsupported"
)

// Reasons of a Seed's condition Reachable.
const (
	// ReasonProbeSucceeded means that the spoke's API server answers the hub.
	ReasonProbeSucceeded = "ProbeSucceeded"
	// ReasonProbeFailed means that three probes in a row have failed. Check the spoke's API server and the network to it.
	ReasonProbeFailed = "ProbeFailed"
	// ReasonManagedClusterMissing means that the Seed's ManagedCluster does not exist. Register the cluster with Open Cluster
	// Management, or correct its name in the Seed.
	ReasonManagedClusterMissing = "ManagedClusterMissing"
	// ReasonManagedClusterUnavailable means that the Seed has no link, and Open Cluster Management does not report its
	// ManagedCluster as available.
	ReasonManagedClusterUnavailable = "ManagedClusterUnavailable"
	// ReasonAwaitingWorkAgent means that the hub is waiting for the first answer from the cluster's work agent.
	ReasonAwaitingWorkAgent = "AwaitingWorkAgent"
	// ReasonWorkRefused means that a ManifestWork that the Seed needs could not be created or applied. The message has the
	// cause.
	ReasonWorkRefused = "WorkRefused"
	// ReasonWatchFailed means that the spoke answers probes, but the hub cannot list or watch its objects.
	ReasonWatchFailed = "WatchFailed"
)

// Reasons of a Seed's conditions ClusterInitialized and ResourcesReconciled.
const (
	// ReasonCRDsServed means that the spoke serves Seedbed's CRDs.
	ReasonCRDsServed = "CRDsServed"
	// ReasonCRDsMissing means that the spoke does not serve Seedbed's CRDs. The seedlet installs them when it starts.
	ReasonCRDsMissing = "CRDsMissing"
	// ReasonSeedletReady means that the seedlet is running and has applied its spec.
	ReasonSeedletReady = "SeedletReady"
	// ReasonSeedletMissing means that no seedlet has run on the spoke. Run "seedbed join", or install the seedlet's chart.
	ReasonSeedletMissing = "SeedletMissing"
	// ReasonSeedletSilent means that the seedlet's heartbeat has stopped. Run "seedbed doctor" on the spoke. The Seed's
	// workloads show this reason too, with Ready=Unknown.
	ReasonSeedletSilent = "SeedletSilent"
	// ReasonSeedletIncompatible means that the seedlet's version is neither the hub's minor version nor the one before. Upgrade
	// the older of the two.
	ReasonSeedletIncompatible = "SeedletIncompatible"
	// ReasonSpecPending means that the seedlet has not applied the Seed's latest spec yet, or the spoke refuses the hub's
	// write to the Seedlet.
	ReasonSpecPending = "SpecPending"
)

// Reasons of any of a Seed's conditions.
const (
	// ReasonNotChecked means that the hub could not check the condition, because another condition is False. The condition's
	// status is Unknown.
	ReasonNotChecked = "NotChecked"
)

// SeedCondition is one condition of a Seed.
type SeedCondition struct {
	// status is True, False or Unknown.
	// +kubebuilder:validation:Enum=True;False;Unknown
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=7
	Status metav1.ConditionStatus `json:"status"`

	// lastHeartbeatTime is when the hub last confirmed the condition. A running hub updates it every 30 seconds.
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

	// message explains the reason to people, and says what to do.
	// +optional
	Message string `json:"message,omitempty"`
}

// CredentialStatus describes the hub's credential for a spoke.
type CredentialStatus struct {
	// secretVersion is the resourceVersion of the Secret that the hub last tried.
	// +optional
	SecretVersion string `json:"secretVersion,omitempty"`

	// expires is when the token or client certificate expires. It is unset if the credential does not expire.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`
}

// SeedVersions holds the versions found on a spoke.
type SeedVersions struct {
	// seedlet is the version of the seedlet.
	// +optional
	Seedlet string `json:"seedlet,omitempty"`
	// cluster is the version of the Kubernetes API server.
	// +optional
	Cluster string `json:"cluster,omitempty"`
}

// DatacenterStatus has the totals, the capacity and the usage of one datacenter.
type DatacenterStatus struct {
	// workloads is the number of workloads placed in the datacenter.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	Workloads int64 `json:"workloads"`

	// unfinished is the number of those workloads that have not finished. maxWorkloads limits this number.
	// +optional
	Unfinished int64 `json:"unfinished,omitempty"`

	Usage `json:",inline"`

	// message says why nothing can be placed in the datacenter, if its entry in the Seed's spec is the cause.
	// +optional
	Message string `json:"message,omitempty"`
}
