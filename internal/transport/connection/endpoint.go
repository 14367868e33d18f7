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

// endpoint is the clients for one kubeconfig, over connections that can be closed together.
type endpoint struct {
	kubeconfig []byte
	config     *rest.Config
	// streams has no timeout, which would cut watches.
	streams   *http.Client
	mapper    meta.RESTMapper
	discovery *discovery.DiscoveryClient
	calls     client.Client
	probes    client.Client
	close     func()
}

// dial prepares an endpoint. It sends nothing.
func dial(kubeconfig []byte, failed *failures) (*endpoint, error) {
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	e, err := dialConfig(config, failed)
	if err == nil {
		e.kubeconfig = kubeconfig
	}
	return e, err
}

func dialConfig(config *rest.Config, failed *failures) (*endpoint, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: probeTimeout}).DialContext)
	config.Dial = dialer.DialContext
	config.QPS = -1 // dispatch bounds the calls in flight, and the spoke has priority and fairness
	config.UserAgent = "seedbed-hub/" + version.Current
	config.WarningHandlerWithContext = rest.NoWarnings{}

	e := &endpoint{config: config, close: dialer.CloseAll}
	if err := e.buildClients(failed); err != nil {
		return nil, invalid(seedbed.ReasonKubeconfigUnparsable, "The kubeconfig cannot be used: %v", err)
	}
	return e, nil
}

func (e *endpoint) buildClients(failed *failures) error {
	transport, err := rest.TransportFor(e.config)
	if err != nil {
		return err
	}
	transport = counting{jsondepth.Limit(transport), failed}
	work := newThrottle(transport) // apart from the probes, which a long list must not fail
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

// httpClient's timeout also goes to the API server, as client-go sends it as the request's deadline.
func httpClient(transport http.RoundTripper, timeout time.Duration) *http.Client {
	return &http.Client{
		Transport: transport,
		Timeout:   timeout,
		// A spoke must not send the hub, and its token, to another address.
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

// probeMapper knows the two kinds that probes read, so that a probe is one request
// that can be cancelled. Discovery takes no context.
func probeMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	mapper.Add(seedbed.GroupVersion.WithKind("Seedlet"), meta.RESTScopeRoot)
	return mapper
}
