// Package enter is the client of the hub's gateway.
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
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Client leads into one workload.
type Client struct {
	// Wish chooses the Pod and the container.
	Wish podaccess.Selection

	config   *rest.Config
	client   rest.Interface
	resource string
	key      client.ObjectKey
	timeout  time.Duration
}

// New sends nothing. The config's timeout bounds each call, and a log until it has started. The gateway bounds the start of the other streams.
func New(config *rest.Config, kind workload.Kind, key client.ObjectKey) (*Client, error) {
	door := &Client{config: rest.CopyConfig(config), resource: kind.Resource(), key: key, timeout: cmp.Or(config.Timeout, time.Hour)}
	door.config.APIPath, door.config.GroupVersion, door.config.Timeout = "/apis", &seedbed.AccessGroupVersion, 0
	door.config.NegotiatedSerializer = clientgoscheme.Codecs.WithoutConversion()
	var err error
	door.client, err = rest.RESTClientFor(door.config)
	return door, err
}

func (d *Client) request(subresource string, options runtime.Object) *rest.Request {
	req := d.client.Get().Namespace(d.key.Namespace).Resource(d.resource).Name(d.key.Name).SubResource(subresource)
	if options != nil {
		req.SpecificallyVersionedParams(options, clientgoscheme.ParameterCodec, corev1.SchemeGroupVersion)
	}
	if d.Wish.Pod != "" {
		req.Param(seedbed.AccessPodParameter, d.Wish.Pod)
	}
	return req
}

// Pods returns the outlines of the workload's Pods.
func (d *Client) Pods(ctx context.Context) ([]corev1.Pod, error) {
	list := &corev1.PodList{}
	err := d.request(seedbed.AccessPods, nil).Timeout(d.timeout).Do(ctx).Into(list)
	return list.Items, explain(err)
}

// Events returns theirs, the oldest first.
func (d *Client) Events(ctx context.Context) ([]corev1.Event, error) {
	list := &corev1.EventList{}
	err := d.request(seedbed.AccessEvents, nil).Timeout(d.timeout).Do(ctx).Into(list)
	return list.Items, explain(err)
}

// Copies returns the fleet's copies on a Seed, as its spoke has them.
func Copies(ctx context.Context, config *rest.Config, seed string) ([]runtime.RawExtension, error) {
	d, err := New(config, workload.Sandboxes, client.ObjectKey{})
	if err != nil {
		return nil, err
	}
	answer := d.client.Get().Resource("seeds").Name(seed).SubResource(seedbed.AccessCopies).Timeout(d.timeout).Do(ctx)
	if err := answer.Error(); err != nil {
		return nil, explain(err)
	}
	data, _ := answer.Raw()
	var list metav1.List
	err = json.Unmarshal(data, &list)
	return list.Items, err
}

// Log copies a container's log to out.
func (d *Client) Log(ctx context.Context, options corev1.PodLogOptions, out io.Writer) error {
	return d.readLog(ctx, options, func(log io.Reader) error {
		_, err := io.Copy(out, log)
		return err
	})
}

func (d *Client) readLog(ctx context.Context, options corev1.PodLogOptions, read func(io.Reader) error) error {
	options.Container = d.Wish.Container
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.AfterFunc(d.timeout, cancel)
	log, err := d.request(seedbed.AccessLog, &options).Stream(ctx)
	if deadline.Stop(); err != nil {
		return explain(err)
	}
	defer func() { _ = log.Close() }()
	if err := read(log); err != nil {
		return fmt.Errorf("%w: %w", errLogBroke, err)
	}
	return nil
}

var errLogBroke = errors.New("the log broke off")

// ErrBroken marks the error of a stream that was open, and ended with no exit code. Its command may still run.
var ErrBroken = errors.New("the connection broke")

// Exec runs a command. One that fails gives an exec.ExitError.
func (d *Client) Exec(ctx context.Context, command []string, streams remotecommand.StreamOptions) error {
	return d.stream(ctx, streams, d.request(seedbed.AccessExec, &corev1.PodExecOptions{
		Container: d.Wish.Container, Command: command, Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}))
}

// Attach joins a container's own process.
func (d *Client) Attach(ctx context.Context, streams remotecommand.StreamOptions) error {
	return d.stream(ctx, streams, d.request(seedbed.AccessAttach, &corev1.PodAttachOptions{
		Container: d.Wish.Container, Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}))
}

// stream falls back on SPDY as kubectl does, for proxies that cannot carry a WebSocket.
func (d *Client) stream(ctx context.Context, streams remotecommand.StreamOptions, req *rest.Request) error {
	config, handshake := rest.CopyConfig(d.config), &handshakeWatch{}
	config.Wrap(handshake.wrap)
	first, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, req.URL().String())
	second, secondErr := remotecommand.NewSPDYExecutor(config, http.MethodPost, req.URL())
	if err := cmp.Or(err, secondErr); err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(first, second, mayFallBack)
	if err != nil {
		return err
	}
	err = executor.StreamWithContext(ctx, streams)
	if _, exited := errors.AsType[utilexec.ExitError](err); err == nil || exited || !handshake.done.Load() || neverStarted(err) {
		return explain(err)
	}
	return fmt.Errorf("%w: %w", ErrBroken, err)
}

// WasCut reports whether a stream's connection was lost, as opposed to ended by the spoke with an error. client-go tells only in words.
func WasCut(err error) bool {
	return errors.Is(err, ErrBroken) && strings.Contains(err.Error(), "error reading from error stream")
}

// neverStarted knows the refusals of a kubelet and of a container runtime, which come through a stream that is open, and only as text.
func neverStarted(err error) bool {
	return strings.Contains(err.Error(), "unable to upgrade connection") || strings.Contains(err.Error(), "exec failed")
}

// handshakeWatch notes whether a request has switched protocols.
type handshakeWatch struct{ done atomic.Bool }

func (h *handshakeWatch) wrap(next http.RoundTripper) http.RoundTripper {
	return watchedTransport{next, h}
}

type watchedTransport struct {
	next  http.RoundTripper
	watch *handshakeWatch
}

func (t watchedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(req)
	if err == nil && response.StatusCode == http.StatusSwitchingProtocols {
		t.watch.done.Store(true)
	}
	return response, err
}

// mayFallBack does not ask twice for what has been refused with a reason.
func mayFallBack(err error) bool {
	return httpstream.IsHTTPSProxyError(err) || (httpstream.IsUpgradeFailure(err) && refusal(err) == nil)
}

func refusal(err error) *apierrors.StatusError {
	if failure, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok {
		err = failure.Cause
	}
	status, _ := errors.AsType[*apierrors.StatusError](err)
	return status
}

// Forward listens on the addresses until ctx ends. Each port is [LOCAL:]REMOTE, in numbers.
func (d *Client) Forward(ctx context.Context, addresses, ports []string, out, errOut io.Writer) error {
	target := d.request(seedbed.AccessPortForward, nil).URL()
	transport, upgrader, err := spdy.RoundTripperFor(d.config)
	first, firstErr := portforward.NewSPDYOverWebsocketDialerForStreaming(target, d.config)
	if err := cmp.Or(err, firstErr); err != nil {
		return err
	}
	second := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, target)
	forwarder, err := portforward.NewOnAddressesForStreaming(portforward.NewFallbackDialerForStreaming(first, second, mayFallBack), addresses, ports, ctx.Done(), nil, out, errOut)
	if err != nil {
		return err
	}
	return forwarder.ForwardPorts()
}

// explain tells an answer of the gateway's from the bare one that the hub's API server gives in its stead.
func explain(err error) error {
	status := refusal(err)
	switch {
	case status != nil && !apierrors.IsUnexpectedServerError(status):
		return status
	case apierrors.IsNotFound(err), apierrors.IsServiceUnavailable(err), err != nil && strings.HasPrefix(err.Error(), "unable to upgrade connection"):
		return fmt.Errorf(`the hub's gateway is off or down, and "seedbed doctor" says which: %w`, err)
	}
	return err
}
