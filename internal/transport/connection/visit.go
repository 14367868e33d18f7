package connection

import (
	"net/http"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/seedbed-dev/seedbed/internal/jsondepth"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// RequestClient is a spoke as any replica can reach it, for one request of a user's. It needs no closing,
// since client-go keeps one pool of connections for each set of TLS settings.
type RequestClient struct {
	// Core needs a deadline on each call.
	Core corev1client.CoreV1Interface
	// Streams can switch protocols, adds the hub's credential, and follows no redirect.
	Streams http.RoundTripper
}

// NewVisit sends nothing.
func NewVisit(kubeconfig []byte) (*RequestClient, error) {
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.UserAgent, config.WarningHandlerWithContext = -1, "seedbed-gateway/"+version.Current, rest.NoWarnings{}
	config.NextProtos = []string{"http/1.1"} // HTTP/2 cannot switch protocols
	visit := &RequestClient{}
	if visit.Streams, err = rest.TransportFor(config); err != nil {
		return nil, err
	}
	visit.Core, err = corev1client.NewForConfigAndClient(config, httpClient(newThrottle(jsondepth.Limit(visit.Streams)), CallTimeout))
	return visit, err
}
