package wardenapi

import "net/http"

// The schemes of a Probe, beside http and https.
const (
	TCP  = "tcp"
	GRPC = "grpc"
)

// Probe is a container's probe, which the warden makes in the kubelet's place.
type Probe struct {
	// ReadinessOf names the container if this is its readiness probe.
	ReadinessOf string `json:"readinessOf,omitempty"`
	// Timeout is in seconds.
	Timeout int    `json:"timeout"`
	Scheme  string `json:"scheme"`
	// Host is the Pod's address if empty.
	Host string `json:"host,omitempty"`
	Port int    `json:"port"`
	// Path is the service, for gRPC.
	Path   string      `json:"path,omitempty"`
	Header http.Header `json:"header,omitempty"`
}
