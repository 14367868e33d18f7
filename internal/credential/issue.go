package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
)

// Options says how the hub reaches a spoke, and how long each of the hub's tokens lasts.
type Options struct {
	Server        string
	TLSServerName string
	ProxyURL      string
	// CA is empty for a server whose certificate is publicly trusted.
	CA        []byte
	TTL       time.Duration
	Permanent bool
}

// AddFlags declares the flags that "seedbed join" and the seedlet share.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Server, "spoke-server", "", "the URL of the spoke's API server, as the hub sees it")
	flags.StringVar(&o.TLSServerName, "tls-server-name", "", "the name in the certificate of the spoke's API server, if it differs from the host in the server's URL")
	flags.StringVar(&o.ProxyURL, "proxy-url", "", "the URL of a proxy through which the hub reaches the spoke's API server")
	flags.DurationVar(&o.TTL, "credential-ttl", 0, "the lifetime to request for each of the hub's tokens for the spoke (default 168h)")
	flags.BoolVar(&o.Permanent, "permanent-credential", false, "give the hub a token that never expires")
}

// Validate checks the options that are set.
func (o Options) Validate() error {
	if server, err := url.Parse(o.Server); o.Server != "" && (err != nil || server.Scheme != "https" || server.Host == "") {
		return fmt.Errorf("the spoke's address must look like https://host:6443, not %q", o.Server)
	}
	if o.TTL != 0 && o.TTL < MinTTL {
		return fmt.Errorf("a credential must last at least %s, not %s", MinTTL, o.TTL)
	}
	if o.TTL != 0 && o.Permanent {
		return errors.New("a permanent credential has no time to live: choose either --permanent-credential or --credential-ttl")
	}
	return nil
}

// ErrTokenPending means that Kubernetes has not yet written the permanent token to its Secret.
var ErrTokenPending = errors.New("the permanent token has not been issued yet")

// Issue creates the hub's credential for a spoke. namespace is the namespace of the spoke's seedlet.
func Issue(ctx context.Context, spoke client.Client, namespace, seed string, options Options) (Credential, error) {
	account := client.ObjectKey{Namespace: namespace, Name: AccountName}
	var token, renewFor string
	if options.Permanent {
		secret := &corev1.Secret{}
		if err := spoke.Get(ctx, account, secret); err != nil {
			return Credential{}, fmt.Errorf("read the permanent token, which the seedlet's chart creates if credential.permanent is set: %w", err)
		}
		token, renewFor = string(secret.Data[corev1.ServiceAccountTokenKey]), RenewNever
		if token == "" {
			return Credential{}, ErrTokenPending
		}
	} else {
		ttl := cmp.Or(options.TTL, DefaultTTL)
		granted, err := RequestToken(ctx, spoke, account, ttl)
		if err != nil {
			return Credential{}, err
		}
		token, renewFor = granted.Token, ttl.String()
	}
	data, err := kubeconfig.Encode(seed, clientcmdapi.AuthInfo{Token: token}, clientcmdapi.Cluster{
		Server: options.Server, CertificateAuthorityData: options.CA, TLSServerName: options.TLSServerName, ProxyURL: options.ProxyURL,
	})
	return Credential{Kubeconfig: data, RenewFor: renewFor}, err
}

// PublishedServer returns the API server address in a cluster's cluster-info ConfigMap, which kubeadm and kind create. It returns
// "" if it cannot read such an address.
func PublishedServer(ctx context.Context, cluster client.Reader) string {
	info := &corev1.ConfigMap{}
	if cluster.Get(ctx, client.ObjectKey{Namespace: metav1.NamespacePublic, Name: "cluster-info"}, info) != nil {
		return ""
	}
	if config, err := clientcmd.Load([]byte(info.Data["kubeconfig"])); err == nil {
		for _, published := range config.Clusters {
			return published.Server
		}
	}
	return ""
}

// ExternalServer returns the address at which another cluster can reach this cluster. That is server, the address in the user's
// kubeconfig, unless server is a loopback address, as it is with kind.
func ExternalServer(ctx context.Context, cluster client.Reader, address string) string {
	if server, err := url.Parse(address); err == nil && (server.Hostname() == "localhost" || net.ParseIP(server.Hostname()).IsLoopback()) {
		return cmp.Or(PublishedServer(ctx, cluster), address)
	}
	return address
}
