package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// AccessGroupVersion is that of the hub's gateway, which reaches into workloads. Its resources
// have the plural names of the workload kinds, and only subresources.
var AccessGroupVersion = schema.GroupVersion{Group: "access.seedbed.dev", Version: "v1alpha1"}

// The gateway's subresources. The first four take the parameters of a Pod's, and AccessPodParameter.
const (
	AccessExec        = "exec"
	AccessAttach      = "attach"
	AccessLog         = "log"
	AccessPortForward = "portforward"
	// AccessProxy is followed by /PORT/PATH, or /POD:PORT/PATH.
	AccessProxy = "proxy"
	// AccessPods gives a v1 PodList, with each Pod's containers and their state.
	AccessPods = "pods"
	// AccessEvents gives a v1 EventList of those Pods.
	AccessEvents = "events"
)

// AccessCopies is a subresource of seeds. It gives a v1 List of the fleet's copies on that Seed.
const AccessCopies = "copies"

// AccessPodParameter chooses one of a workload's Pods, by name.
const AccessPodParameter = "pod"

// GatewayName is that of the gateway's Service, and of the Secret with its certificates.
const GatewayName = "seedbed-gateway"

// GatewayAPIService is the name of the APIService by which the hub's API server knows the gateway.
const GatewayAPIService = "v1alpha1.access.seedbed.dev"

// AccessTargetHeader on a request to the subresource proxy holds the exact path and query to ask the workload for.
// It is for those that the hub's API server would change on their way, as it turns %2F into a slash.
const AccessTargetHeader = "Seedbed-Proxy-Target"
