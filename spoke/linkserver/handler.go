// Package linkserver is the seedlet's end of a link. It serves the streams that a relay opens: to the ports of the hub's Pods and, for a
// tunnelled Seed, to the spoke's API server. It accepts links on its loopback interface (listener.go), and dials them if it has a link
// credential (dialer.go). Every replica of the seedlet runs it.
//
// The protocol is in internal/link, and the other end is in hub/relay.
package linkserver

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"

	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/spoke/activity"
)

// Streams serves the streams of links.
type Streams struct {
	// DialPort connects to a port of a workload's Pod, and DialAgent to the API of its agent.
	DialPort, DialAgent func(context.Context, link.Port) (net.Conn, error)
	// Activity learns of the keep-awake streams.
	Activity *activity.Tracker
	// APIServer is the host and port of the spoke's API server.
	APIServer string
	// IssueCredential creates a credential for the hub on this spoke.
	IssueCredential func(ctx context.Context, seed string) (credential.Credential, error)
}

// handler returns the handler for one link. route is the reason for the Seed's condition Linked. Only a link that the seedlet has
// dialled with a tunnel's credential leads to the API server.
func (s *Streams) handler(route string, dialledWith credential.Link) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+string(link.Route), func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, route) })
	mux.Handle("POST "+link.PortPath, link.Connect(func(ctx context.Context, req *http.Request) (net.Conn, error) {
		return s.DialPort(ctx, link.ParsePort(req.URL))
	}))
	mux.Handle("POST "+link.AgentPath, link.Connect(func(ctx context.Context, req *http.Request) (net.Conn, error) {
		return s.DialAgent(ctx, link.ParsePort(req.URL))
	}))
	mux.HandleFunc("POST "+link.KeepAwakePath, s.keepAwake)
	if !dialledWith.Tunnel {
		return mux
	}
	mux.Handle("POST "+string(link.APIServer), link.Connect(func(ctx context.Context, _ *http.Request) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", s.APIServer)
	}))
	mux.HandleFunc("POST "+string(link.HubCredential), func(w http.ResponseWriter, req *http.Request) {
		issued, err := s.IssueCredential(req.Context(), dialledWith.Seed)
		if err != nil {
			link.Refuse(w, err)
			return
		}
		_ = json.NewEncoder(w).Encode(issued) // If this fails, the hub asks again.
	})
	return mux
}
