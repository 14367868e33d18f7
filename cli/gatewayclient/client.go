// Package gatewayclient is the client for the hub's gateway, which passes exec, attach, logs and port-forward to a workload's
// Pod. It also copies files over exec. The server is in hub/gateway.
package gatewayclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Client connects to the Pods of one workload through the gateway.
type Client struct {
	// Selection chooses the Pod and the container.
	Selection podaccess.Selection

	config   *rest.Config
	client   rest.Interface
	resource string
	key      client.ObjectKey
	timeout  time.Duration
}

// New returns a Client, and sends no request. The config's timeout applies to each ordinary request, and to a log stream until it
// has started. The gateway limits how long the other streams may take to start.
func New(config *rest.Config, kind workload.Kind, key client.ObjectKey) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config), resource: kind.Resource(), key: key, timeout: cmp.Or(config.Timeout, time.Hour)}
	c.config.APIPath, c.config.GroupVersion, c.config.Timeout = "/apis", &seedbed.AccessGroupVersion, 0
	c.config.NegotiatedSerializer = clientgoscheme.Codecs.WithoutConversion()
	var err error
	c.client, err = rest.RESTClientFor(c.config)
	return c, err
}

func (c *Client) request(subresource string, options runtime.Object) *rest.Request {
	req := c.client.Get().Namespace(c.key.Namespace).Resource(c.resource).Name(c.key.Name).SubResource(subresource)
	if options != nil {
		req.SpecificallyVersionedParams(options, clientgoscheme.ParameterCodec, corev1.SchemeGroupVersion)
	}
	if c.Selection.Pod != "" {
		req.Param(seedbed.AccessPodParameter, c.Selection.Pod)
	}
	return req
}

// Pods returns the workload's Pods. The gateway reduces each Pod to its containers and their state.
func (c *Client) Pods(ctx context.Context) ([]corev1.Pod, error) {
	list := &corev1.PodList{}
	err := c.request(seedbed.AccessPods, nil).Timeout(c.timeout).Do(ctx).Into(list)
	return list.Items, explainGatewayError(err)
}

// Events returns the Events of the workload's Pods, oldest first.
func (c *Client) Events(ctx context.Context) ([]corev1.Event, error) {
	list := &corev1.EventList{}
	err := c.request(seedbed.AccessEvents, nil).Timeout(c.timeout).Do(ctx).Into(list)
	return list.Items, explainGatewayError(err)
}

// URL returns a port URL, which the edge serves until it expires.
func (c *Client) URL(ctx context.Context, port string, ttl time.Duration) (issued seedbed.PortURL, err error) {
	response := c.request(seedbed.AccessURL, nil).Verb(http.MethodPost).Param("port", port).Param("ttl", ttl.String()).Timeout(c.timeout).Do(ctx)
	if err := response.Error(); err != nil {
		return issued, explainGatewayError(err)
	}
	data, _ := response.Raw()
	err = json.Unmarshal(data, &issued)
	return issued, err
}

// Copies returns this fleet's copies and PVCs on a Seed, as they are stored on the spoke.
func Copies(ctx context.Context, config *rest.Config, seed string) ([]runtime.RawExtension, error) {
	c, err := New(config, workload.Sandboxes, client.ObjectKey{})
	if err != nil {
		return nil, err
	}
	response := c.client.Get().Resource("seeds").Name(seed).SubResource(seedbed.AccessCopies).Timeout(c.timeout).Do(ctx)
	if err := response.Error(); err != nil {
		return nil, explainGatewayError(err)
	}
	data, _ := response.Raw()
	var list metav1.List
	err = json.Unmarshal(data, &list)
	return list.Items, err
}

// Log copies a container's log to out.
func (c *Client) Log(ctx context.Context, options corev1.PodLogOptions, out io.Writer) error {
	return c.readLog(ctx, options, func(log io.Reader) error {
		_, err := io.Copy(out, log)
		return err
	})
}

func (c *Client) readLog(ctx context.Context, options corev1.PodLogOptions, read func(io.Reader) error) error {
	options.Container = c.Selection.Container
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.AfterFunc(c.timeout, cancel)
	log, err := c.request(seedbed.AccessLog, &options).Stream(ctx)
	deadline.Stop()
	if err != nil {
		return explainGatewayError(err)
	}
	defer func() { _ = log.Close() }()
	if err := read(log); err != nil {
		return fmt.Errorf("%w: %w", errLogInterrupted, err)
	}
	return nil
}

var errLogInterrupted = errors.New("the log stream was interrupted")

// ErrBroken marks the error of a stream that was opened, but ended without an exit code. The command may still be running.
var ErrBroken = errors.New("the connection broke")

// Exec runs a command in the container. If the command's exit code is not 0, the error is an exec.ExitError.
func (c *Client) Exec(ctx context.Context, command []string, streams remotecommand.StreamOptions) error {
	return c.stream(ctx, streams, c.request(seedbed.AccessExec, &corev1.PodExecOptions{
		Container: c.Selection.Container, Command: command, Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}))
}

// Attach connects the streams to the container's main process.
func (c *Client) Attach(ctx context.Context, streams remotecommand.StreamOptions) error {
	return c.stream(ctx, streams, c.request(seedbed.AccessAttach, &corev1.PodAttachOptions{
		Container: c.Selection.Container, Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}))
}

// stream runs an exec or attach request over a WebSocket. Like kubectl, it falls back to SPDY for proxies that do not support
// WebSockets.
func (c *Client) stream(ctx context.Context, streams remotecommand.StreamOptions, req *rest.Request) error {
	var upgraded atomic.Bool
	config := rest.CopyConfig(c.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return upgradeDetector{next, &upgraded} })
	websocketExecutor, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, req.URL().String())
	spdyExecutor, spdyErr := remotecommand.NewSPDYExecutor(config, http.MethodPost, req.URL())
	if err := cmp.Or(err, spdyErr); err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocketExecutor, spdyExecutor, shouldFallBack)
	if err != nil {
		return err
	}
	err = executor.StreamWithContext(ctx, streams)
	if _, exited := errors.AsType[utilexec.ExitError](err); err == nil || exited || !upgraded.Load() || isStartFailure(err) {
		return explainGatewayError(err)
	}
	return fmt.Errorf("%w: %w", ErrBroken, err)
}

// IsConnectionLost reports whether a stream ended because its connection was lost, and not because the spoke sent an error.
// client-go shows the difference only in the error's text.
func IsConnectionLost(err error) bool {
	return errors.Is(err, ErrBroken) && strings.Contains(err.Error(), "error reading from error stream")
}

// isStartFailure reports whether the kubelet or the container runtime refused to start the command. Those errors arrive through a
// stream that is already open, and only as text.
func isStartFailure(err error) bool {
	return strings.Contains(err.Error(), "unable to upgrade connection") || strings.Contains(err.Error(), "exec failed")
}

// upgradeDetector is a transport that records whether a request has switched protocols, which means that the stream was opened.
type upgradeDetector struct {
	next     http.RoundTripper
	upgraded *atomic.Bool
}

func (t upgradeDetector) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(req)
	if err == nil && response.StatusCode == http.StatusSwitchingProtocols {
		t.upgraded.Store(true)
	}
	return response, err
}

// shouldFallBack reports whether to try SPDY after a WebSocket has failed. A request that the server rejected with a Status is
// not sent again.
func shouldFallBack(err error) bool {
	return httpstream.IsHTTPSProxyError(err) || (httpstream.IsUpgradeFailure(err) && statusErrorOf(err) == nil)
}

// statusErrorOf returns the Kubernetes Status error within err, or nil if there is none.
func statusErrorOf(err error) *apierrors.StatusError {
	if failure, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok {
		err = failure.Cause
	}
	status, _ := errors.AsType[*apierrors.StatusError](err)
	return status
}

// explainGatewayError returns the gateway's own Status errors as they are. If the gateway is missing, the hub's API server
// answers in its place with a generic error, and explainGatewayError adds advice to that.
func explainGatewayError(err error) error {
	status := statusErrorOf(err)
	switch {
	case status != nil && !apierrors.IsUnexpectedServerError(status):
		return status
	case apierrors.IsNotFound(err), apierrors.IsServiceUnavailable(err), err != nil && strings.HasPrefix(err.Error(), "unable to upgrade connection"):
		return fmt.Errorf(`the hub's gateway is off or down (run "seedbed doctor" to see which): %w`, err)
	}
	return err
}
