package spoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/controllers/spoke/registration"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/podclient"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
	"github.com/seedbed-dev/seedbed/spoke/activity"
	"github.com/seedbed-dev/seedbed/spoke/linkserver"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=seedbed-link,verbs=get;list;watch,namespace=seedbed-system

// LinkOptions holds the flags for the seedlet's end of the link.
type LinkOptions struct {
	Port     uint16
	ProxyURL string
}

func (o *LinkOptions) addFlags(flags *pflag.FlagSet) {
	flags.Uint16Var(&o.Port, "link-port", 8083, "port of the loopback interface on which to accept a direct Seed's link, or 0 to accept none")
	flags.StringVar(&o.ProxyURL, "hub-proxy-url", "", "URL of a proxy through which to dial the hub (default: the environment's HTTPS_PROXY)")
}

// linkEnd returns what the Seedlet's status says about this process's end of the link.
func linkEnd(config *rest.Config, options Options) *seedbed.SeedletLink {
	return &seedbed.SeedletLink{Namespace: options.Namespace, Pod: options.LeaderID, Port: int32(options.Link.Port), APIServer: config.Host}
}

// addLink adds the seedlet's end of the link, which runs in every replica.
func addLink(ctx context.Context, mgr manager.Manager, live client.Client, options Options, token registration.TokenFile, streams *linkserver.Streams) (*linkserver.Dialer, error) {
	if _, err := link.ParseProxy(options.Link.ProxyURL); err != nil {
		return nil, fmt.Errorf("--hub-proxy-url %w", err)
	}
	clusterID, err := handshake.ReadClusterID(ctx, live)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's id: %w", err)
	}
	dialer := linkserver.NewDialer(&linkserver.Dialer{
		ClusterID: clusterID, Streams: streams, Clock: clock.RealClock{},
		ReadSettings: func(ctx context.Context) (linkserver.Settings, error) {
			return readDialSettings(ctx, mgr.GetCache(), options, token)
		},
	})
	_, err = notify.OnChange(ctx, mgr.GetCache(), &corev1.Secret{}, func(*corev1.Secret, bool) { dialer.SettingsChanged() })
	err = errors.Join(err, lookup.IndexByBinding(ctx, mgr.GetFieldIndexer(), &corev1.Pod{}), mgr.Add(dialer))
	if options.Link.Port != 0 {
		err = errors.Join(err, mgr.Add(&linkserver.Listener{Port: options.Link.Port, Streams: streams}))
	}
	return dialer, err
}

func newStreams(mgr manager.Manager, live client.Client, options Options) (*linkserver.Streams, error) {
	config := mgr.GetConfig()
	pods, err := podclient.New(config, func(transport http.RoundTripper) *http.Client {
		return &http.Client{Transport: transport, Timeout: link.DialTimeout}
	})
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	// A tunnel ends where the seedlet's own calls do, so the same name and the same authority verify the certificate.
	forTunnel := options.Credential
	forTunnel.Server, forTunnel.TLSServerName, forTunnel.ProxyURL = server.String(), config.ServerName, ""
	ports := &linkserver.Ports{
		Cache: mgr.GetCache(), Live: live, Forward: pods.Forward, AgentKey: options.Agent.Key,
		Exec: func(ctx context.Context, pod client.ObjectKey, container string, command []string) error {
			return podclient.Exec(ctx, config, pod, container, command, io.Discard)
		},
	}
	return &linkserver.Streams{
		DialPort: ports.Dial, DialAgent: ports.DialAgent, Activity: &activity.Tracker{},
		APIServer: net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")),
		IssueCredential: func(ctx context.Context, seed string) (credential.Credential, error) {
			return credential.Issue(ctx, live, options.Namespace, seed, forTunnel)
		},
	}, nil
}

// readDialSettings puts the stored link credential before a tunnel's join token. So the token is tried only if the credential does not
// work, as on a new spoke or after a revocation.
func readDialSettings(ctx context.Context, cache client.Reader, options Options, token registration.TokenFile) (linkserver.Settings, error) {
	secret := &corev1.Secret{}
	if err := cache.Get(ctx, client.ObjectKey{Namespace: options.Namespace, Name: seedbed.LinkName}, secret); client.IgnoreNotFound(err) != nil {
		return linkserver.Settings{}, err
	}
	settings := linkserver.Settings{ProxyURL: cmp.Or(string(secret.Data[credential.LinkProxyKey]), options.Link.ProxyURL), SecretVersion: secret.ResourceVersion}
	stored, err := credential.LinkIn(secret)
	if stored.Token != "" {
		settings.Credentials = append(settings.Credentials, stored)
	}
	if usable := token.ForTunnel(ctx, cache); usable != nil {
		settings.Credentials = append(settings.Credentials, usable.Link())
	}
	return settings, err
}
