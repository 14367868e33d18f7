package v1alpha1

// LinkName is the name of two Secrets. On the hub, it holds the certificate authority of the relays. On a spoke, it holds the
// credential with which the seedlet dials a relay.
const LinkName = "seedbed-link"

// LinkAddress is an address at which seedlets and commands reach the hub's relays without passing an API server.
type LinkAddress struct {
	// server is a URL such as https://link.example.com.
	Server string `json:"server"`

	// ca is the certificate authority of the relays, in PEM.
	CA []byte `json:"ca"`
}

// SeedletLink says where a link to the seedlet ends.
type SeedletLink struct {
	// namespace is the namespace that the seedlet runs in.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// pod is the name of the leading seedlet's Pod. The hub opens a direct Seed's link as a port-forward to that Pod.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Pod string `json:"pod,omitempty"`

	// port is the port on which the Pod accepts links, on its loopback interface.
	// +optional
	Port int32 `json:"port,omitempty"`

	// apiServer is the URL at which the seedlet reaches its own API server. A tunnel ends there.
	// +kubebuilder:validation:MaxLength=1024
	APIServer string `json:"apiServer"`
}

// SeedletLinked is the condition that says whether the seedlet has a link to a relay. A Seedlet has it only if the seedlet dials.
const SeedletLinked = "Linked"

// Reasons of the condition Linked of a Seed or a Seedlet.
const (
	// ReasonThroughAPIServer means that the link passes an API server: the spoke's for a direct Seed, and the hub's for a
	// tunnelled Seed.
	ReasonThroughAPIServer = "ThroughAPIServer"
	// ReasonThroughOwnAddress means that the seedlet has dialled the link's own address, so the link passes no API server.
	ReasonThroughOwnAddress = "ThroughOwnAddress"
	// ReasonLinkDown means that there is no link. Run "seedbed doctor" on the spoke. A tunnelled Seed shows this reason in
	// Reachable too.
	ReasonLinkDown = "LinkDown"
	// ReasonLinkCredentialRejected means that the hub rejects the seedlet's link credential, because it was revoked or replaced,
	// or because its Seed is gone. Run "seedbed join --tunnel" again. A tunnelled Seed that has no link credential shows this
	// reason in Reachable.
	ReasonLinkCredentialRejected = "LinkCredentialRejected"
	// ReasonOtherCluster means that the hub refuses the link, because the Seed is another cluster. Join this cluster under a name
	// of its own.
	ReasonOtherCluster = "OtherCluster"
)
