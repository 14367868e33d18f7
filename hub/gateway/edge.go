package gateway

import (
	"context"
	"net"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// EdgeHandler returns what the gateway serves to the edge: streams to the ports and the agents of Sandboxes. The edge has authorized the
// caller, and has checked that the Sandbox runs. Its cache may be ahead of this replica's.
func (g *Gateway) EdgeHandler() http.Handler {
	mux := http.NewServeMux()
	for path, dial := range map[string]func(context.Context, *call, link.Port) (net.Conn, error){link.PortPath: g.dialPort, link.AgentPath: g.dialAgent} {
		mux.HandleFunc(relay.EdgePattern+path, func(w http.ResponseWriter, req *http.Request) {
			port := link.ParsePort(req.URL)
			c := &call{w: w, req: req, kind: workload.Sandboxes, key: client.ObjectKey{Namespace: port.Namespace, Name: req.PathValue("name")}, onlyBinding: port.BindingID}
			g.serveStream(c, subresource{uses: unlessPassive, serve: func(g *Gateway, c *call) error {
				if req.URL.Query().Has(relay.OnlyHolderParameter) && g.Relay.NeedsPeer(c.seed) {
					return misdirectedError(c)
				}
				conn, err := dial(c.req.Context(), c, port)
				if err == nil {
					link.Accept(c.w, c.req, conn)
				}
				return err
			}})
		})
	}
	return g.counted(mux)
}
