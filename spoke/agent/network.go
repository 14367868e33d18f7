//go:build linux

package agent

import (
	"net/http"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/netcheck"
)

// checkNetwork tells the seedlet whether the Pod's network rule is in force. That is much faster than a container of its own.
func checkNetwork(w http.ResponseWriter, req *http.Request) {
	check, err := netcheck.Parse(req.PathValue("check"))
	if err == nil {
		err = check.Try(req.Context(), req.PathValue("proxy"))
	}
	agentapi.WriteJSON(w, http.StatusOK, agentapi.NetworkCheck{Passed: err == nil})
}
