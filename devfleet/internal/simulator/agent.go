package simulator

import (
	"errors"
	"math"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// agentListener stands in for the agent of every Pod. It accepts the seedlet's connections to the agent's own API. It closes those to
// other ports, and the seedlet then tries a port-forward.
type agentListener struct{ net.Listener }

func (l agentListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		_ = conn.SetReadDeadline(time.Now().Add(time.Second))
		hello, err := agentapi.ReadHello(conn)
		if err == nil && hello.Port == agentapi.OwnAPI && errors.Join(conn.SetReadDeadline(time.Time{}), agentapi.Accepted.Send(conn)) == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
}

// serveAgent answers what the hub needs to hand out a Sandbox, and says why it can do nothing else.
func serveAgent(w http.ResponseWriter, req *http.Request) {
	if strings.HasPrefix(req.URL.Path, agentapi.NetworkCheckPath) {
		agentapi.WriteJSON(w, http.StatusOK, agentapi.NetworkCheck{Passed: true})
		return
	}
	switch req.URL.Path {
	case agentapi.InitPath, agentapi.HealthPath:
		w.WriteHeader(http.StatusNoContent)
	case agentapi.ActivityPath:
		agentapi.WriteJSON(w, http.StatusOK, agentapi.Activity{IdleFor: math.MaxInt64})
	case agentapi.MetricsPath:
		agentapi.WriteJSON(w, http.StatusOK, []agentapi.Metric{})
	default:
		agentapi.Refuse(w, req, http.StatusNotImplemented, `this sandbox's node is simulated, so it has no processes and no files: for real ones, run "seedbed demo up --backend kind"`)
	}
}
