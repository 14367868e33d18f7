package agentapi

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// Activity is the answer at ActivityPath.
type Activity struct {
	// IdleFor is how long ago the agent's last command has ended. It is zero while one runs.
	IdleFor time.Duration `json:"idleFor"`
}

// NetworkCheck is the answer at NetworkCheckPath.
type NetworkCheck struct {
	Passed bool `json:"passed"`
}

// Get asks the agent for a short answer on a new connection, and closes that.
func Get[T any](ctx context.Context, conn net.Conn, path string) (answer T, err error) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://agent"+path, nil)
	if err != nil {
		return answer, err
	}
	if err := req.Write(conn); err != nil {
		return answer, err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 4<<10)), req) //nolint:bodyclose // The connection is closed.
	if err != nil {
		return answer, err
	} else if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("the agent answered with status %d", response.StatusCode)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}
