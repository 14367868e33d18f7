package gateway

import (
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/streaming/pkg/httpstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// upgradeHeaders lists the only headers that are passed between a caller and a spoke's API server, in either direction.
var upgradeHeaders = []string{
	"Connection", "Upgrade", httpstream.HeaderProtocolVersion, httpstream.HeaderAcceptedProtocolVersions,
	"Sec-Websocket-Key", "Sec-Websocket-Accept", "Sec-Websocket-Version", protocolHeader,
}

const protocolHeader = "Sec-Websocket-Protocol"

func (c *call) selection() podaccess.Selection {
	query := c.req.URL.Query()
	return podaccess.Selection{Pod: query.Get(seedbed.AccessPodParameter), Container: query.Get("container"), Port: query.Get("ports")}
}

// exec serves both the exec and the attach subresource.
func (g *Gateway) exec(c *call) error {
	namespace := &corev1.Namespace{}
	if err := g.Hub.Get(c.req.Context(), client.ObjectKey{Name: c.key.Namespace}, namespace); err != nil {
		return err
	}
	if err := g.findPods(c); err != nil {
		return err
	}
	pod, container, err := c.choosePod(c.selection())
	if err != nil {
		return err
	}
	if err := podaccess.CheckContainer(pod, container, tenancy.LevelOf(namespace, psa.LevelBaseline)); err != nil {
		return c.workloadError(http.StatusForbidden, err)
	}
	command, err := g.commandFor(c, pod, container.Name)
	if err != nil {
		return err
	}
	ctx, closeStream := context.WithCancel(c.req.Context())
	defer closeStream()
	c.req = c.req.WithContext(ctx)
	readPods := func(ctx context.Context) ([]corev1.Pod, error) { return c.listPodsOn(ctx, c.spoke) }
	go closeAfterContainerExit(ctx, podaccess.InstanceOf(pod, container.Name), readPods, exitCheckInterval, closeStream)
	return c.passThrough(pod, url.Values{"container": {container.Name}, "command": command}, "stdin", "stdout", "stderr", "tty")
}

// exitCheckInterval is how often the gateway checks whether the container of an open exec or attach has exited.
const exitCheckInterval = 20 * time.Second

// closeAfterContainerExit closes a stream once its container has exited, because a container runtime may leave the stream open
// forever. It first waits one more interval, so that the last output and the exit code have time to arrive.
func closeAfterContainerExit(ctx context.Context, container podaccess.Instance, readPods func(context.Context) ([]corev1.Pod, error), interval time.Duration, closeStream func()) {
	exited := false
	// The poll fails only if the stream has already been closed.
	_ = wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (bool, error) {
		if exited {
			closeStream()
			return true, nil
		}
		if pods, err := readPods(ctx); err == nil {
			exited = container.In(pods).Over()
		}
		return false, nil
	})
}

func (c *call) log() error {
	pod, container, err := c.choosePod(c.selection())
	if err != nil {
		return err
	}
	return c.passThrough(pod, url.Values{"container": {container.Name}}, "follow", "previous", "sinceSeconds", "sinceTime", "timestamps", "tailLines", "limitBytes")
}

// passThrough connects the caller to the same subresource of a Pod. Of the caller's query, only the named parameters are passed on.
func (c *call) passThrough(pod *corev1.Pod, query url.Values, parameters ...string) error {
	callerQuery := c.req.URL.Query()
	for _, name := range parameters {
		query[name] = callerQuery[name]
	}
	var failure error
	proxy := &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, FlushInterval: -1, ErrorLog: link.DebugLog,
		Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
			return c.open(req, pod, query)
		}),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	proxy.ServeHTTP(c.w, c.req)
	return c.spokeError(failure)
}

// open calls the call's subresource of a Pod on the spoke.
func (c *call) open(req *http.Request, pod *corev1.Pod, query url.Values) (*http.Response, error) {
	response, err := c.spoke.Open(req.Context(), req.Method, client.ObjectKey{Namespace: c.key.Namespace, Name: pod.Name}, c.subresource, query, upgradeHeadersOf(req.Header))
	if err != nil {
		return nil, err
	}
	response.Header, response.Trailer = upgradeHeadersOf(response.Header), nil
	response.Header.Set("Content-Type", "text/plain")
	response.Header.Set("X-Content-Type-Options", "nosniff")
	return response, nil
}

func upgradeHeadersOf(header http.Header) http.Header {
	kept := http.Header{}
	for _, name := range upgradeHeaders {
		if values := header.Values(name); len(values) > 0 {
			kept[name] = values
		}
	}
	dropTokenProtocol(kept)
	return kept
}

// dropTokenProtocol removes the bearer token that browsers send as a WebSocket subprotocol, since they cannot set headers.
func dropTokenProtocol(header http.Header) {
	protocols := slices.DeleteFunc(text.List(strings.Join(header.Values(protocolHeader), ",")), func(protocol string) bool {
		return strings.HasPrefix(protocol, "base64url.bearer.authorization.k8s.io.")
	})
	header.Del(protocolHeader)
	if len(protocols) > 0 {
		header.Set(protocolHeader, strings.Join(protocols, ","))
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
