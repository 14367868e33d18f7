package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// AccessGroupVersion is the API group and version of the hub's gateway, which relays exec, logs and ports to a workload's
// Pods. Its resources have the plural names of the workload kinds, and have only subresources.
var AccessGroupVersion = schema.GroupVersion{Group: "access.seedbed.dev", Version: "v1alpha1"}

// The gateway's subresources. The first four take the same parameters as those of a Pod, and also AccessPodParameter.
const (
	AccessExec        = "exec"
	AccessAttach      = "attach"
	AccessLog         = "log"
	AccessPortForward = "portforward"
	// AccessProxy is followed by /PORT/PATH, or /POD:PORT/PATH.
	AccessProxy = "proxy"
	// AccessPods returns a v1 PodList of the workload's Pods, with only their containers and the state of those.
	AccessPods = "pods"
	// AccessEvents returns a v1 EventList for the workload's Pods.
	AccessEvents = "events"
	// AccessURL is a subresource of sandboxes only. A POST with the parameters port and ttl returns a PortURL.
	AccessURL = "url"
)

// AccessCopies is a subresource of seeds. It returns a v1 List of the fleet's copies on that Seed.
const AccessCopies = "copies"

// AccessPodParameter is the query parameter that chooses one of a workload's Pods by name.
const AccessPodParameter = "pod"

// GatewayName is the name of the gateway's Service, and of the Secret that holds its certificates.
const GatewayName = "seedbed-gateway"

// GatewayAPIService is the name of the APIService that registers the gateway with the hub's API server.
const GatewayAPIService = "v1alpha1.access.seedbed.dev"

// AccessTargetHeader is a header of a request to the proxy subresource. It holds the exact path and query to send to the
// workload, for cases in which the hub's API server would change them. For example, that server turns %2F into a slash.
const AccessTargetHeader = "Seedbed-Proxy-Target"
