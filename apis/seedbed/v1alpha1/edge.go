package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EdgeName is the name of the edge's Deployment, Service and ServiceAccount, and of two more objects in the hub's namespace. The Secret
// holds the key from which sandbox IDs, tokens and port URLs are derived, and the edge's certificate for the relays. The ConfigMap holds the
// edge's URL, under EdgeURLKey.
const EdgeName = "seedbed-edge"

// EdgeURLKey is the key of the edge's URL in its ConfigMap.
const EdgeURLKey = "url"

// AgentKeyName is the name of the Secret on a spoke with which the seedlet proves itself to the agents in Sandboxes.
const AgentKeyName = "seedbed-agent"

// The label and the annotations of a Sandbox that the edge serves. None of them is sent to a spoke.
const (
	// IDPrefixLabel holds the first 22 characters of the sandbox's ID. They are not secret: the rest is derived from them, and is
	// stored nowhere. Removing the label ends all access through the edge, and every port URL of the Sandbox.
	IDPrefixLabel = "seedbed.dev/id-prefix"
	// E2BAnnotation is on a Sandbox that was created through E2B's API. It holds that call's metadata and settings as JSON.
	E2BAnnotation = "seedbed.dev/e2b"
	// EnvAnnotation holds the environment variables for the commands that the agent runs. It is encrypted.
	EnvAnnotation = "seedbed.dev/env"
)

// PortURL is the answer of the gateway's subresource url.
//
// +kubebuilder:object:generate=false
type PortURL struct {
	URL     string      `json:"url"`
	Expires metav1.Time `json:"expires"`
}

// APIKey lets E2B's SDKs create and control Sandboxes in its namespace, through the edge. "seedbed key create" makes one. Deleting
// it revokes the key.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=seedbed
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type APIKey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec identifies the key.
	Spec APIKeySpec `json:"spec"`
}

// APIKeyList is a list of APIKeys.
//
// +kubebuilder:object:root=true
type APIKeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []APIKey `json:"items"`
}

// APIKeySpec identifies a key without holding it.
type APIKeySpec struct {
	// sha256 is the SHA-256 of the key, in hexadecimal. A key works only in the namespace that it was made for.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	SHA256 string `json:"sha256"`
}
