package linkserver

import (
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
)

// Settings says how a Dialer reaches the hub.
type Settings struct {
	// Credentials are tried in order.
	Credentials []credential.Link
	// ProxyURL names the proxy to dial through. If it is empty, the environment decides.
	ProxyURL string
	// SecretVersion is the resource version of the Secret that the settings were read from.
	SecretVersion string
}

// route is one way to dial: a credential, one of its addresses, and a proxy.
type route struct {
	Credential credential.Link
	Address    link.Address
	ProxyURL   string
	// Reason is the reason of the condition Linked while the route is in use.
	Reason string
}

// routes returns the ways to dial, with the best first.
func (s Settings) routes() (routes []route) {
	for _, c := range s.Credentials {
		identity := credential.Link{Seed: c.Seed, Token: c.Token, Tunnel: c.Tunnel}
		if c.OwnAddress != nil {
			routes = append(routes, route{identity, *c.OwnAddress, s.ProxyURL, seedbed.ReasonThroughOwnAddress})
		}
		if c.APIServer != nil {
			routes = append(routes, route{identity, *c.APIServer, s.ProxyURL, seedbed.ReasonThroughAPIServer})
		}
	}
	return routes
}

// describe names the route for a condition, and so leaves out a proxy's user and password.
func (r route) describe() string {
	if proxy, _ := link.ParseProxy(r.ProxyURL); proxy != nil { // The dial reports an invalid URL.
		return r.Address.Server + " through the proxy " + proxy.Host
	}
	return r.Address.Server
}
