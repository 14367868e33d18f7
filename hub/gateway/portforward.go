package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seedbed-dev/seedbed/internal/link"
)

// portForward serves the subresource portforward. "seedbed port-forward" asks for a link, and each of its streams goes over the Seed's
// link. Kubernetes' own protocols are passed through to the spoke's API server, as those of exec are.
func (g *Gateway) portForward(c *call) error {
	if link.Requested(c.req) {
		g.serveLink(c)
		return nil
	}
	if err := g.findPods(c); err != nil {
		return err
	}
	pod, _, err := c.choosePod(c.selection())
	if err != nil {
		return err
	}
	return c.passThrough(pod, url.Values{}, "ports")
}

func (g *Gateway) serveLink(session *call) {
	conn, err := link.Upgrade(session.w, session.req)
	if err != nil {
		return
	}
	ctx, mux := session.req.Context(), http.NewServeMux()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	mux.HandleFunc("POST "+link.PortPath, func(w http.ResponseWriter, req *http.Request) {
		c := &call{w: w, req: req, kind: session.kind, key: session.key, subresource: session.subresource, onlyBinding: session.binding.ID}
		g.serveStream(c, subresource{needsRunning: true, uses: always, serve: (*Gateway).forwardStream})
	})
	// A caller at the own address gets no further ticket, because only the hub's API server can tell whether the caller is still allowed.
	if session.onlyBinding == "" {
		mux.HandleFunc("POST "+string(link.Ticket), func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(g.offerOwnAddress(session)) // If this fails, the caller stays on this connection.
		})
	}
	link.Serve(context.WithoutCancel(ctx), conn, link.Data, mux)
}

// serveStream serves a call that is a stream of a link.
func (g *Gateway) serveStream(c *call, sub subresource) {
	if status, failed := errors.AsType[*apierrors.StatusError](g.serve(c, sub)); failed {
		link.Refuse(c.w, &link.StreamError{Code: int(status.ErrStatus.Code), Message: status.ErrStatus.Message})
	}
}

func (g *Gateway) forwardStream(c *call) error {
	conn, err := g.dialPort(c.req.Context(), c, link.ParsePort(c.req.URL))
	if err == nil {
		link.Accept(c.w, c.req, conn)
	}
	return err
}
