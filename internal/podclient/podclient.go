// Package podclient opens streams to Pods through their cluster's API server: exec, attach, logs and port-forwards. The gateway,
// the relay and the seedlet share it.
package podclient

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// startTimeout is how long a stream may take to start.
const startTimeout = 10 * time.Second

// Client calls one cluster. It is safe for concurrent use.
type Client struct {
	// Core is the client for the core API group.
	Core corev1client.CoreV1Interface
	// streams adds the credential, and follows no redirects.
	streams http.RoundTripper
}

// New returns a Client, and sends no request. clientFor returns the HTTP client for the calls that are not streams, which must
// have a timeout.
func New(config *rest.Config, clientFor func(http.RoundTripper) *http.Client) (*Client, error) {
	config = rest.CopyConfig(config)
	config.NextProtos = []string{"http/1.1"} // HTTP/2 cannot upgrade a connection.
	streams, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfigAndClient(config, clientFor(streams))
	return &Client{Core: core, streams: streams}, err
}

// Open calls a Pod's subresource. A timeout applies only until the response starts. The response body then stays open until it is
// closed or, unless the call has switched protocols, until ctx is cancelled.
func (c *Client) Open(ctx context.Context, method string, pod client.ObjectKey, subresource string, query url.Values, header http.Header) (*http.Response, error) {
	target := c.Core.RESTClient().Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource(subresource)
	if err := target.Error(); err != nil {
		return nil, err
	}
	address := target.URL()
	address.RawQuery = query.Encode()
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(startTimeout, cancel).Stop()
	req, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header = header
	response, err := c.streams.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if code := response.StatusCode; code != http.StatusOK && code != http.StatusSwitchingProtocols {
		defer func() { _ = response.Body.Close() }()
		status := metav1.Status{}
		_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&status) // If the body is not a Status, the status code is enough.
		failure := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false)
		failure.ErrStatus.Message = cmp.Or(status.Message, response.Status)
		return nil, failure
	}
	return response, nil
}
