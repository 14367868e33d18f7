package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/streaming/pkg/httpstream"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// handshake lists the only headers that pass between a caller and a spoke's API server, either way.
var handshake = []string{
	"Connection", "Upgrade", httpstream.HeaderProtocolVersion, httpstream.HeaderAcceptedProtocolVersions,
	"Sec-Websocket-Key", "Sec-Websocket-Accept", "Sec-Websocket-Version", protocolHeader,
}

const protocolHeader = "Sec-Websocket-Protocol"

func (c *call) wish() podaccess.Selection {
	query := c.req.URL.Query()
	return podaccess.Selection{Pod: query.Get(seedbed.AccessPodParameter), Container: query.Get("container"), Port: query.Get("ports")}
}

// exec serves attach as well.
func (c *call) exec() error {
	pod, container, err := c.choose(c.wish())
	if err != nil {
		return err
	}
	if err := podaccess.Enterable(pod, container, c.level); err != nil {
		return c.refuse(http.StatusForbidden, err)
	}
	ctx, hangUp := context.WithCancel(c.req.Context())
	defer hangUp()
	c.req = c.req.WithContext(ctx)
	go hangUpAfterEnd(ctx, podaccess.InstanceOf(pod, container.Name), c.readPods, endCheckInterval, hangUp)
	return c.relay(pod, url.Values{"container": {container.Name}}, "command", "stdin", "stdout", "stderr", "tty")
}

// endCheckInterval is how often the container of an open exec or attach is looked at.
const endCheckInterval = 20 * time.Second

// hangUpAfterEnd ends a stream whose container has ended, which a container runtime may leave open for ever.
// It waits one more interval first, so that the last output and the exit code have time to arrive.
func hangUpAfterEnd(ctx context.Context, container podaccess.Instance, readPods func(context.Context) ([]corev1.Pod, error), interval time.Duration, hangUp func()) {
	seenEnded := false
	_ = wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (bool, error) { // it fails only when the stream has ended
		if seenEnded {
			hangUp()
			return true, nil
		}
		if pods, err := readPods(ctx); err == nil {
			seenEnded = container.In(pods).Over()
		}
		return false, nil
	})
}

func (c *call) log() error {
	pod, container, err := c.choose(c.wish())
	if err != nil {
		return err
	}
	return c.relay(pod, url.Values{"container": {container.Name}}, "follow", "previous", "sinceSeconds", "sinceTime", "timestamps", "tailLines", "limitBytes")
}

func (c *call) portForward() error {
	pod, _, err := c.choose(c.wish())
	if err != nil {
		return err
	}
	return c.relay(pod, url.Values{}, "ports")
}

// relay joins the caller to the same subresource of a Pod, with the named ones of its parameters.
func (c *call) relay(pod *corev1.Pod, query url.Values, parameters ...string) error {
	asked := c.req.URL.Query()
	for _, name := range parameters {
		query[name] = asked[name]
	}
	var failure error
	relay := &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, FlushInterval: -1, ErrorLog: quietLog,
		Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
			return c.open(req.Context(), req.Method, pod, c.subresource, query, req.Header)
		}),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	relay.ServeHTTP(c.w, c.req)
	return c.blame(failure)
}

// open calls a Pod's subresource. The deadline is for the start of the answer, which then lasts as long as ctx.
func (c *call) open(ctx context.Context, method string, pod *corev1.Pod, subresource string, query url.Values, header http.Header) (*http.Response, error) {
	target := c.spoke.Core.RESTClient().Get().Namespace(c.workload.Object().GetNamespace()).Resource("pods").Name(pod.Name).SubResource(subresource).URL()
	target.RawQuery = query.Encode()
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(connection.CallTimeout, cancel).Stop()
	req, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header = handshakeOf(header)
	response, err := c.spoke.Streams.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if code := response.StatusCode; code != http.StatusOK && code != http.StatusSwitchingProtocols {
		defer func() { _ = response.Body.Close() }()
		said := metav1.Status{}
		_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&said) // the code alone will do
		return nil, status(int32(code), "%s", cmp.Or(said.Message, response.Status))
	}
	response.Header, response.Trailer = handshakeOf(response.Header), nil
	response.Header.Set("Content-Type", "text/plain")
	response.Header.Set("X-Content-Type-Options", "nosniff")
	return response, nil
}

func handshakeOf(header http.Header) http.Header {
	kept := http.Header{}
	for _, name := range handshake {
		if values := header.Values(name); len(values) > 0 {
			kept[name] = values
		}
	}
	dropTokenProtocol(kept)
	return kept
}

// dropTokenProtocol drops the token that a browser, which cannot set headers, sends as a WebSocket protocol.
func dropTokenProtocol(header http.Header) {
	protocols := slices.DeleteFunc(text.List(strings.Join(header.Values(protocolHeader), ",")), func(protocol string) bool {
		return strings.HasPrefix(protocol, "base64url.bearer.authorization.k8s.io.")
	})
	if header.Del(protocolHeader); len(protocols) > 0 {
		header.Set(protocolHeader, strings.Join(protocols, ","))
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// quietLog takes net/http's complaints about streams that break, which is how most end.
var quietLog = slog.NewLogLogger(logr.ToSlogHandler(log.Log.WithName("gateway").V(1)), slog.LevelInfo)
