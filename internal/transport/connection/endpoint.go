package connection

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/jsondepth"
	"github.com/seedbed-dev/seedbed/internal/podclient"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// CallTimeout is the deadline of any call to a spoke, other than a watch or a probe.
const CallTimeout = 10 * time.Second

// endpoint holds the clients for one kubeconfig. Their network connections can all be closed together.
type endpoint struct {
	kubeconfig []byte
	tunnelled  bool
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

// Tunnel connects to a spoke's API server through a link. It is nil for a direct Seed.
type Tunnel func(context.Context) (net.Conn, error)

// applyTo sends all of a config's connections through the tunnel. The spoke has written the kubeconfig, so its server and its proxy must
// not decide what the hub dials. The server's name is still used to verify the certificate.
func (t Tunnel) applyTo(config *rest.Config) {
	if t != nil {
		config.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) { return t(ctx) }
		config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	}
}

// newEndpoint creates the clients for a kubeconfig. It does not contact the spoke.
func newEndpoint(kubeconfig []byte, tunnel Tunnel, failedCalls *failureCounts) (*endpoint, error) {
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.Dial = (&net.Dialer{Timeout: probeTimeout}).DialContext
	tunnel.applyTo(config)
	dialer := connrotation.NewDialer(config.Dial)
	config.Dial = dialer.DialContext
	// No client-side rate limit is needed: dispatch limits the calls in flight, and the spoke has API Priority and Fairness.
	config.QPS = -1
	config.UserAgent = "seedbed-hub/" + version.Current
	config.WarningHandlerWithContext = rest.NoWarnings{}

	e := &endpoint{kubeconfig: kubeconfig, tunnelled: tunnel != nil, config: config, close: dialer.CloseAll}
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

// NewRequestClient returns a client for users' calls to a spoke. Any replica of the hub can create one, not only the leader. It does not
// contact the spoke, and need not be closed, because idle connections close by themselves.
func NewRequestClient(kubeconfig []byte, tunnel Tunnel) (*podclient.Client, error) {
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	tunnel.applyTo(config)
	config.QPS, config.UserAgent, config.WarningHandlerWithContext = -1, "seedbed-gateway/"+version.Current, rest.NoWarnings{}
	return podclient.New(config, func(transport http.RoundTripper) *http.Client {
		// The client is shared, so each call gets a throttle of its own. Otherwise one tenant's long lists would slow the others'.
		return httpClient(throttleEach{jsondepth.Limit(transport)}, CallTimeout)
	})
}
