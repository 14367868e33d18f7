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

// Options says how the hub is to reach a spoke, and for how long each token lasts.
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
func (t *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.Server, "spoke-server", "", "the URL of the spoke's API server, as the hub sees it")
	flags.StringVar(&t.TLSServerName, "tls-server-name", "", "the name in that server's certificate, if its address is not")
	flags.StringVar(&t.ProxyURL, "proxy-url", "", "a proxy through which the hub reaches that server")
	flags.DurationVar(&t.TTL, "credential-ttl", 0, "how long each of the hub's tokens for the spoke is asked to last (default 168h)")
	flags.BoolVar(&t.Permanent, "permanent-credential", false, "give the hub a token that never expires")
}

// Validate checks what was set.
func (t Options) Validate() error {
	if server, err := url.Parse(t.Server); t.Server != "" && (err != nil || server.Scheme != "https" || server.Host == "") {
		return fmt.Errorf("the spoke's address must look like https://host:6443, not %q", t.Server)
	}
	if t.TTL != 0 && t.TTL < MinTTL {
		return fmt.Errorf("a credential must last at least %s, not %s", MinTTL, t.TTL)
	}
	if t.TTL != 0 && t.Permanent {
		return errors.New("a permanent credential has no time to live: choose one")
	}
	return nil
}

// ErrTokenPending means that Kubernetes has yet to fill in the permanent token.
var ErrTokenPending = errors.New("the permanent token has not been issued yet")

// Mint makes the hub's credential on a spoke whose seedlet is in that namespace.
func Mint(ctx context.Context, spoke client.Client, namespace, seed string, terms Options) (Credential, error) {
	account := client.ObjectKey{Namespace: namespace, Name: AccountName}
	var token, renewFor string
	if terms.Permanent {
		secret := &corev1.Secret{}
		if err := spoke.Get(ctx, account, secret); err != nil {
			return Credential{}, fmt.Errorf("read the permanent token, which the chart's value credential.permanent makes: %w", err)
		}
		if token, renewFor = string(secret.Data[corev1.ServiceAccountTokenKey]), Never; token == "" {
			return Credential{}, ErrTokenPending
		}
	} else {
		ttl := cmp.Or(terms.TTL, DefaultTTL)
		granted, err := RequestToken(ctx, spoke, account, ttl)
		if err != nil {
			return Credential{}, err
		}
		token, renewFor = granted.Token, ttl.String()
	}
	data, err := kubeconfig.Encode(seed, clientcmdapi.AuthInfo{Token: token}, clientcmdapi.Cluster{
		Server: terms.Server, CertificateAuthorityData: terms.CA, TLSServerName: terms.TLSServerName, ProxyURL: terms.ProxyURL,
	})
	return Credential{Kubeconfig: data, RenewFor: renewFor}, err
}

// PublishedServer returns the address that a cluster made by kubeadm or kind gives for itself, or "".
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

// ServerForOthers returns the address by which another cluster can reach this one.
// A kubeconfig's own is no use for that if it is on loopback, as kind's is.
func ServerForOthers(ctx context.Context, cluster client.Reader, own string) string {
	if server, err := url.Parse(own); err == nil && (server.Hostname() == "localhost" || net.ParseIP(server.Hostname()).IsLoopback()) {
		return cmp.Or(PublishedServer(ctx, cluster), own)
	}
	return own
}
