package v1beta1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Network holds a component's ports and routes.
type Network struct {
	// type is "host" to share the node's network, or empty.
	// +optional
	Type string `json:"type,omitempty"`

	// serviceDiscovery lists the ports of the component's Service. The first port is the one in the component's address
	// variables.
	// +listType=atomic
	// +optional
	ServiceDiscovery []Port `json:"serviceDiscovery,omitempty"`

	// microcomponents holds the settings for the service mesh and for routes from outside.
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
	// port is the port number.
	Port int32 `json:"port"`
	// protocol is TCP, UDP or SCTP. Any other value, such as HTTP, means TCP, and is used in the name of the port.
	// +optional
	Protocol string `json:"protocol,omitempty"`
	// domain publishes the port under this host name, through an Ingress.
	// +optional
	Domain string `json:"domain,omitempty"`
	// path limits the Ingress rule to this path.
	// +optional
	Path string `json:"path,omitempty"`
}

// Mesh holds the settings for the service mesh and for routes from outside.
type Mesh struct {
	// meshEnable sets sidecar.istio.io/inject on the Pods.
	// +optional
	MeshEnable *bool `json:"meshEnable,omitempty"`
	// trafficSecurity is accepted, and has no effect.
	// +optional
	TrafficSecurity TrafficSecurity `json:"trafficSecurity,omitzero"`
	// endpoints become rules of the component's Ingress, which lead to its first TCP port.
	// +listType=atomic
	// +optional
	Endpoints []Endpoint `json:"endpoints,omitempty"`
}

// TrafficSecurity asks for encryption between components.
type TrafficSecurity struct {
	// mode is accepted, and has no effect.
	// +optional
	Mode string `json:"mode,omitempty"`
}

// Endpoint is a route from outside the cluster.
type Endpoint struct {
	// domain is the host name of the route.
	// +optional
	Domain string `json:"domain,omitempty"`
	// path is the path prefix of the route. The default is /.
	// +optional
	Path string `json:"path,omitempty"`
	// backend_path is accepted, and has no effect: the component sees the path as the client sent it.
	// +optional
	BackendPath string `json:"backend_path,omitempty"`
	// policies are accepted, and have no effect.
	// +optional
	Policies Policies `json:"policies,omitzero"`
}

// Policies are the settings of Erda's API gateway, which Seedbed does not run.
type Policies struct {
	// cors is accepted, and has no effect.
	// +optional
	CORS map[string]apiextensionsv1.JSON `json:"cors,omitempty"`
	// rateLimit is accepted, and has no effect.
	// +optional
	RateLimit map[string]apiextensionsv1.JSON `json:"rateLimit,omitempty"`
}
