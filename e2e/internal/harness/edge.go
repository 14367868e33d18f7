package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// AgentPort is the port by which E2B's SDKs address a sandbox's agent.
const AgentPort = 49983

// Edge calls the edge as E2B's SDKs do, for the specs that check more than an SDK shows.
type Edge struct{ URL, Key string }

// Reply is a whole answer of the edge.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Sandbox is the answer to a create.
type Sandbox struct {
	ID           string `json:"sandboxID"`
	AccessToken  string `json:"envdAccessToken"`
	TrafficToken string `json:"trafficAccessToken"`
}

// Open sends a request, and leaves its answer unread. route has a method and a path, and headers has names and values in turn.
func (e Edge) Open(ctx context.Context, route, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(ctx, method, e.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	return http.DefaultTransport.RoundTrip(req)
}

// Send is Open for a request whose answer ends.
func (e Edge) Send(ctx context.Context, route, body string, headers ...string) (Reply, error) {
	response, err := e.Open(ctx, route, body, headers...)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, string(content)}, err
}

// Call calls the control API.
func (e Edge) Call(ctx context.Context, route, body string, headers ...string) (Reply, error) {
	return e.Send(ctx, route, body, append(headers, "X-API-Key", e.Key)...)
}

// Visit sends a request to a sandbox's port.
func (e Edge) Visit(ctx context.Context, id string, port int, route, body string, headers ...string) (Reply, error) {
	return e.Send(ctx, route, body, append(headers, "E2b-Sandbox-Id", id, "E2b-Sandbox-Port", fmt.Sprint(port))...)
}

// Create creates a sandbox, which must succeed.
func (e Edge) Create(ctx context.Context, body string, headers ...string) (sandbox Sandbox) {
	ginkgo.GinkgoHelper()
	reply, err := e.Call(ctx, "POST /v2/sandboxes", body, headers...)
	gomega.Expect(reply.Status, err).To(gomega.Equal(http.StatusCreated), reply.Body)
	gomega.Expect(json.Unmarshal([]byte(reply.Body), &sandbox)).To(gomega.Succeed())
	return sandbox
}
