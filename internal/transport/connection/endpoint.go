package connection

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/jsondepth"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// CallTimeout is the deadline of any call to a spoke, other than a watch or a probe.
const CallTimeout = 10 * time.Second

// endpoint holds the clients for one kubeconfig. Their network connections can all be closed together.
type endpoint struct {
	kubeconfig []byte
	config     *rest.Config
	// streams is the client for watches. It has no timeout, because a timeout would end them.
	streams   *http.Client
	mapper    meta.RESTMapper
	discovery *discovery.DiscoveryClient
	// calls has the deadline CallTimeout, and probes has the deadline probeTimeout.
	calls  client.Client
	probes client.Client
	close  func()
}

// newEndpoint creates the clients for a kubeconfig. It does not contact the spoke.
func newEndpoint(kubeconfig []byte, failedCalls *failureCounts) (*endpoint, error) {
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	e, err := newEndpointForConfig(config, failedCalls)
	if err == nil {
		e.kubeconfig = kubeconfig
	}
	return e, err
}

func newEndpointForConfig(config *rest.Config, failedCalls *failureCounts) (*endpoint, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: probeTimeout}).DialContext)
	config.Dial = dialer.DialContext
	// No client-side rate limit is needed: dispatch limits the calls in flight, and the spoke has API Priority and Fairness.
	config.QPS = -1
	config.UserAgent = "seedbed-hub/" + version.Current
	config.WarningHandlerWithContext = rest.NoWarnings{}

	e := &endpoint{config: config, close: dialer.CloseAll}
	if err := e.buildClients(failedCalls); err != nil {
		return nil, invalidKubeconfig(seedbed.ReasonKubeconfigUnparsable, "The kubeconfig cannot be used: %v", err)
	}
	return e, nil
}

func (e *endpoint) buildClients(failedCalls *failureCounts) error {
	transport, err := rest.TransportFor(e.config)
	if err != nil {
		return err
	}
	transport = failureCounter{jsondepth.Limit(transport), failedCalls}
	// Probes get a separate throttle, so that a long list cannot make them fail.
	work := newThrottle(transport)
	e.streams = httpClient(work, 0)
	calls, probes := httpClient(work, CallTimeout), httpClient(newThrottle(transport), probeTimeout)

	if e.mapper, err = apiutil.NewDynamicRESTMapper(e.config, probes); err != nil {
		return err
	}
	if e.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(e.config, probes); err != nil {
		return err
	}
	if e.calls, err = client.New(e.config, client.Options{HTTPClient: calls, Mapper: e.mapper, Scheme: scheme.Scheme}); err != nil {
		return err
	}
	e.probes, err = client.New(e.config, client.Options{HTTPClient: probes, Mapper: probeMapper(), Scheme: scheme.Scheme})
	return err
}

// httpClient returns a client that follows no redirects. client-go also sends the client's timeout to the API server, as the
// deadline of each request.
func httpClient(transport http.RoundTripper, timeout time.Duration) *http.Client {
	return &http.Client{
		Transport: transport,
		Timeout:   timeout,
		// A spoke must not be able to redirect the hub, with its token, to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (e *endpoint) serverVersion(ctx context.Context) (string, error) {
	body, err := e.discovery.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var info apiversion.Info
	err = json.Unmarshal(body, &info)
	return info.GitVersion, err
}

// probeMapper returns a static mapper for the two kinds that probes read, so that a probe is one request that can be cancelled. A
// dynamic mapper would use discovery, which takes no context.
func probeMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	mapper.Add(seedbed.GroupVersion.WithKind("Seedlet"), meta.RESTScopeRoot)
	return mapper
}

// RequestClient calls a spoke for one request from a user. Any replica of the hub can create one, not only the leader. It need
// not be closed, because client-go shares one pool of connections among all clients with the same TLS settings.
type RequestClient struct {
	// Core is the client for the core API group. The caller must set a deadline on each call.
	Core corev1client.CoreV1Interface
	// Streams is for calls that upgrade the connection, such as exec. It adds the hub's credential, and follows no redirects.
	Streams http.RoundTripper
}

// NewRequestClient returns a RequestClient for a spoke's kubeconfig. It does not contact the spoke.
func NewRequestClient(kubeconfig []byte) (*RequestClient, error) {
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.UserAgent, config.WarningHandlerWithContext = -1, "seedbed-gateway/"+version.Current, rest.NoWarnings{}
	config.NextProtos = []string{"http/1.1"} // HTTP/2 cannot upgrade a connection.
	requestClient := &RequestClient{}
	if requestClient.Streams, err = rest.TransportFor(config); err != nil {
		return nil, err
	}
	requestClient.Core, err = corev1client.NewForConfigAndClient(config, httpClient(newThrottle(jsondepth.Limit(requestClient.Streams)), CallTimeout))
	return requestClient, err
}
