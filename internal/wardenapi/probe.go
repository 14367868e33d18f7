package wardenapi

import "net/http"

// The schemes that a Probe can have, in addition to http and https.
const (
	TCP  = "tcp"
	GRPC = "grpc"
)

// Probe is a container's probe, which the warden performs on behalf of the kubelet.
type Probe struct {
	// ReadinessOf is the container's name if this is a readiness probe, and is otherwise empty.
	ReadinessOf string `json:"readinessOf,omitempty"`
	// Timeout is in seconds.
	Timeout int    `json:"timeout"`
	Scheme  string `json:"scheme"`
	// Host is the host to probe. Empty means the Pod's IP address.
	Host string `json:"host,omitempty"`
	Port int    `json:"port"`
	// Path is the HTTP path, or the name of the gRPC service.
	Path   string      `json:"path,omitempty"`
	Header http.Header `json:"header,omitempty"`
}
