package edge

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/httppool"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/sleep"
)

// agentIdleTimeout is how long an unused connection to an agent is kept. It covers the time that a model takes to choose its next command.
const agentIdleTimeout = 30 * time.Second

// connectionPools holds the connections to Pods that wait for another request.
type connectionPools struct {
	// ports speaks HTTP/1.1, or whatever a port with TLS offers. grpc speaks HTTP/2 without TLS.
	ports, grpc, agents *http.Transport
}

func newConnectionPools() *connectionPools {
	p := &connectionPools{ports: httppool.NewTransport(httppool.PortIdleTimeout), grpc: httppool.NewTransport(httppool.PortIdleTimeout), agents: httppool.NewTransport(agentIdleTimeout)}
	// A server in a sandbox has no certificate that could be verified. The link has already made sure which Pod answers.
	p.ports.TLSClientConfig, p.ports.ForceAttemptHTTP2 = &tls.Config{InsecureSkipVerify: true, ServerName: "localhost"}, true
	p.ports.TLSHandshakeTimeout = link.DialTimeout
	p.grpc.Protocols = &http.Protocols{}
	p.grpc.Protocols.SetUnencryptedHTTP2(true)
	p.agents.MaxIdleConnsPerHost = 4
	return p
}

// poolName returns the host under which the connections to one of the Sandbox's ports are kept. A spoke can report any binding id after a
// restore, so the id alone would not do. The first request after the pauseTime gets a new connection, because only that moves the pauseTime.
func (s *sandbox) poolName(port uint16, now time.Time) string {
	return fmt.Sprintf("%s.%s.%s.%t:%d", s.binding.ID, s.binding.Seed, s.UID, sleep.PauseTimePassed(s.Sandbox, now), port)
}

// forAgent returns the pool for a Sandbox's agent. An unused connection must not keep a Sandbox awake for long.
func (p *connectionPools) forAgent(s *sandbox) *http.Transport {
	if s.maySleep() {
		return p.ports
	}
	return p.agents
}

func (e *Edge) open(ctx context.Context, s *sandbox, target link.Target) (net.Conn, error) {
	stream, err := e.relays.OpenForEdge(ctx, s.binding.Seed, s.Name, target)
	// Idle connections count towards a relay's limit for the namespace, and must not keep a busy one out.
	if refusal, refused := errors.AsType[*link.StreamError](err); refused && refusal.Code == http.StatusTooManyRequests {
		e.pools.agents.CloseIdleConnections()
		<-time.After(50 * time.Millisecond) // The relay learns of the closed streams a moment later.
		stream, err = e.relays.OpenForEdge(ctx, s.binding.Seed, s.Name, target)
	}
	if err != nil {
		return nil, err
	}
	return stream, nil
}

func (e *Edge) dialPort(ctx context.Context, s *sandbox, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.dialTimeout())
	defer cancel()
	return e.open(ctx, s, link.Port{Namespace: s.Namespace, BindingID: s.binding.ID, Port: fmt.Sprint(port)}.Target())
}

// use says whether a connection to an agent counts as a use of its Sandbox, which wakes it and keeps it awake.
type use bool

const active, passive use = true, false

// dialAgent tells the agent its settings on every new connection. An agent that restarts breaks its connections, so no request ever meets one
// that lacks them, and none has to be sent twice.
func (e *Edge) dialAgent(ctx context.Context, s *sandbox, u use) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.dialTimeout())
	defer cancel()
	settings, err := e.keys.Load().AgentInit(s)
	if err != nil {
		return nil, &link.StreamError{Code: http.StatusBadRequest, Message: "the Sandbox " + err.Error()}
	}
	conn, err := e.open(ctx, s, link.Port{Namespace: s.Namespace, BindingID: s.binding.ID, Passive: u == passive}.AgentTarget())
	if err != nil {
		return nil, err
	}
	conn = coalesce(conn)
	return conn, settings.Send(ctx, conn)
}

// maxAgentAnswer limits what the edge reads from an agent for itself. The workload can tamper with its agent.
const maxAgentAnswer = 1 << 20

// callAgent returns the answer to a GET.
func (e *Edge) callAgent(ctx context.Context, s *sandbox, path string, u use) ([]byte, error) {
	ctx = httppool.WithDialer(ctx, func(ctx context.Context) (net.Conn, error) { return e.dialAgent(ctx, s, u) })
	host := s.poolName(agentapi.Port, e.clock.Now())
	if u == passive { // A command must not get a connection that lets its Sandbox sleep.
		host = "passive." + host
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+host+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := e.pools.forAgent(s).RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAgentAnswer))
	if response.StatusCode >= http.StatusMultipleChoices {
		var refusal agentapi.Error
		_ = json.Unmarshal(body, &refusal) // Without a message, the status is enough.
		return nil, &link.StreamError{Code: http.StatusBadGateway, Message: cmp.Or(refusal.Message, response.Status)}
	}
	return body, err
}

// causeOf says why a sandbox could not be reached. Only a relay's refusal is quoted, because other errors name the hub's addresses.
func causeOf(err error) string {
	if refusal, refused := errors.AsType[*link.StreamError](err); refused {
		return refusal.Message
	}
	if errors.Is(err, link.ErrNoLink) {
		return "no replica of the hub answers"
	}
	return "the connection broke"
}
