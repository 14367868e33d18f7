package v1beta1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Network holds a component's ports and routes.
type Network struct {
	// type is "host" to share the node's network, or empty.
	// +optional
	Type string `json:"type,omitempty"`

	// serviceDiscovery lists the ports of the component's Service. The first is its address.
	// +listType=atomic
	// +optional
	ServiceDiscovery []Port `json:"serviceDiscovery,omitempty"`

	// microcomponents holds the mesh's and the gateway's settings.
	// +optional
	Microcomponents *Mesh `json:"microcomponents,omitempty"`
	// microcomponent is another spelling of microcomponents.
	// +optional
	Microcomponent *Mesh `json:"microcomponent,omitempty"`
	// microservices is another spelling of microcomponents.
	// +optional
	Microservices *Mesh `json:"microservices,omitempty"`
	// microservice is another spelling of microcomponents.
	// +optional
	Microservice *Mesh `json:"microservice,omitempty"`
}

// HostNetwork is the one value of Network.Type.
const HostNetwork = "host"

// Port is one port of a component.
type Port struct {
	Port int32 `json:"port"`
	// protocol is TCP, UDP or SCTP. Any other, such as HTTP, names the port and means TCP.
	// +optional
	Protocol string `json:"protocol,omitempty"`
	// domain publishes the port under that host, through an Ingress.
	// +optional
	Domain string `json:"domain,omitempty"`
	// path limits that to one path.
	// +optional
	Path string `json:"path,omitempty"`
}

// Mesh holds the mesh's and the gateway's settings.
type Mesh struct {
	// meshEnable sets sidecar.istio.io/inject on the Pods.
	// +optional
	MeshEnable *bool `json:"meshEnable,omitempty"`
	// trafficSecurity is accepted, and not applied.
	// +optional
	TrafficSecurity TrafficSecurity `json:"trafficSecurity,omitzero"`
	// endpoints become rules of the Ingress, to the first TCP port.
	// +listType=atomic
	// +optional
	Endpoints []Endpoint `json:"endpoints,omitempty"`
}

// TrafficSecurity asks for encryption between components.
type TrafficSecurity struct {
	// +optional
	Mode string `json:"mode,omitempty"`
}

// Endpoint is a route from outside.
type Endpoint struct {
	// domain is the host.
	// +optional
	Domain string `json:"domain,omitempty"`
	// path is a prefix. The default is /.
	// +optional
	Path string `json:"path,omitempty"`
	// backend_path is accepted, and not applied: the component sees the path as it was sent.
	// +optional
	BackendPath string `json:"backend_path,omitempty"`
	// policies are accepted, and not applied.
	// +optional
	Policies Policies `json:"policies,omitzero"`
}

// Policies are a gateway's.
type Policies struct {
	// +optional
	CORS map[string]apiextensionsv1.JSON `json:"cors,omitempty"`
	// +optional
	RateLimit map[string]apiextensionsv1.JSON `json:"rateLimit,omitempty"`
}
