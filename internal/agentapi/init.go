package agentapi

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// Init is the body of a request to InitPath. The agent keeps it only in memory, so each new connection from the hub starts with one.
type Init struct {
	// AccessToken lets programs inside the Pod call the agent. If it is empty, none can.
	AccessToken string `json:"accessToken,omitempty"`
	// EnvVars are added to the environment of each command.
	EnvVars map[string]string `json:"envVars,omitempty"`
}

// Send sends the Init on a new connection to the agent, which can then carry other requests. If Send fails, it closes the connection.
func (i Init) Send(ctx context.Context, conn net.Conn) error {
	stopWaiting := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := i.exchange(ctx, conn)
	if !stopWaiting() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

func (i Init) exchange(ctx context.Context, conn net.Conn) error {
	body, _ := json.Marshal(i) // Encoding strings cannot fail.
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://agent"+InitPath, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	// The buffer cannot swallow a later answer, because no other request has been sent.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 4<<10)), req) //nolint:bodyclose // The answer has no body.
	if err == nil && response.StatusCode != http.StatusNoContent {
		err = fmt.Errorf("the agent answered with status %d", response.StatusCode)
	}
	return err
}

// MaxEnvBytes limits the names and values of a Sandbox's envVars together.
const MaxEnvBytes = 100 << 10

// CheckEnv returns an error if the agent could not pass the variables to a command. The error quotes no value, because those may be secrets.
func CheckEnv(env map[string]string) error {
	size := 0
	for name, value := range env {
		switch size += len(name) + len(value) + len("=\x00"); {
		case name == "" || strings.ContainsAny(name, "=\x00"):
			return errors.New(`a name must not be empty, and must contain neither "=" nor a NUL character`)
		case strings.ContainsRune(value, 0):
			return fmt.Errorf("the value of %.100q must not contain a NUL character", name)
		case size > MaxEnvBytes:
			return fmt.Errorf("the names and values may have at most %d KiB together", MaxEnvBytes>>10)
		}
	}
	return nil
}
