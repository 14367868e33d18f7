package link

import (
	"net/url"
	"strconv"
)

// Target says what a stream connects to. It never names a network address: the seedlet decides what it dials.
type Target string

// The targets that a seedlet serves.
const (
	// APIServer connects to the spoke's API server. TLS and the hub's token run inside the stream.
	APIServer Target = "/api-server"
	// HubCredential sends a new credential for the spoke, as JSON.
	HubCredential Target = "/hub-credential"
	// Route sends the reason for the Seed's condition Linked, which says whether the link passes an API server.
	Route Target = "/route"
	// PortPath is the path of every target that Port.Target returns.
	PortPath = "/port"
	// AgentPath is the path of every target that Port.AgentTarget returns.
	AgentPath = "/agent"
)

// Port names a port of a workload's Pod.
type Port struct {
	Namespace, BindingID string
	// Pod chooses one of the workload's Pods. If it is empty, the most suitable Pod is used.
	Pod string
	// Port is the port's number or name.
	Port string
	// FromLocalhost makes the connection come from the Pod's own loopback interface, which is slower.
	FromLocalhost bool
	// Starting means that the Pod's server may not listen yet. The seedlet then makes sure that it does, which can be slower.
	Starting bool
	// Passive means that the stream neither wakes the Sandbox nor keeps it awake.
	Passive bool
}

// Target returns the target of a stream to the port.
func (p Port) Target() Target { return p.targetAt(PortPath) }

// AgentTarget returns the target of a stream to the API of the Pod's agent. Whoever gets that stream can run any command, with no token.
func (p Port) AgentTarget() Target { return p.targetAt(AgentPath) }

func (p Port) targetAt(path string) Target {
	query := url.Values{"namespace": {p.Namespace}, "binding": {p.BindingID}, "pod": {p.Pod}, "port": {p.Port}, "localhost": {strconv.FormatBool(p.FromLocalhost)}}
	if p.Starting {
		query.Set("starting", "true")
	}
	if p.Passive {
		query.Set("passive", "true")
	}
	return Target(path + "?" + query.Encode())
}

// ParsePort reads the Port from the URL of a stream's request.
func ParsePort(target *url.URL) Port {
	query := target.Query()
	return Port{
		Namespace: query.Get("namespace"), BindingID: query.Get("binding"), Pod: query.Get("pod"), Port: query.Get("port"),
		FromLocalhost: query.Get("localhost") == "true", Starting: query.Has("starting"), Passive: query.Has("passive"),
	}
}
