package membership

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
)

// credentialOptions fills in the options that the admin left out, except for the CA. It reuses the previous join's server address
// only if the hub has reached the spoke there before. A tunnel has no address of the spoke.
func (j *Join) credentialOptions(ctx context.Context, pending *pendingSeed) credential.Options {
	options := j.CredentialOptions
	if len(pending.secret.Data[pending.key]) > 0 && options.TTL == 0 && !options.Permanent {
		renewFor := pending.secret.Annotations[seedbed.RenewForAnnotation]
		options.TTL, _ = time.ParseDuration(renewFor)
		options.Permanent = renewFor == credential.RenewNever
	}
	if pending.seed.Spec.Connection.Tunnel {
		return options
	}
	var inherited clientcmdapi.Cluster
	if earlier, err := kubeconfig.Decode(pending.secret.Data[pending.key]); err == nil && options.Server == "" && pending.stored.Status.ClusterID != "" && !pending.stored.Spec.Connection.Tunnel {
		inherited = *earlier.Cluster
	} else if options.Server == "" {
		inherited = clientcmdapi.Cluster{Server: credential.ExternalServer(ctx, j.Spoke, j.SpokeConfig.Host), TLSServerName: j.SpokeConfig.ServerName}
	}
	options.Server = cmp.Or(options.Server, inherited.Server)
	if !j.NoTLSServerName {
		options.TLSServerName = cmp.Or(options.TLSServerName, inherited.TLSServerName)
	}
	if !j.NoProxy {
		options.ProxyURL = cmp.Or(options.ProxyURL, inherited.ProxyURL)
	}
	return options
}

// connectWithSomeCA calls connect with each certificate authority that may have signed the certificate at the hub's address for
// the spoke, until the hub trusts that certificate. Only the hub may be able to reach that address.
func (j *Join) connectWithSomeCA(ctx context.Context, pending *pendingSeed, namespace string, options credential.Options) error {
	candidates, err := j.authorities(ctx, pending, options.Server)
	for _, options.CA = range candidates {
		if err = j.connect(ctx, pending, namespace, options); !errors.Is(err, errUntrusted) {
			break
		}
	}
	return err
}

// authorities returns the certificate authorities to try for a server, with the most likely first. If the admin's kubeconfig is for
// a proxy, its authority is not that of the API server behind it. An empty entry stands for the public authorities.
func (j *Join) authorities(ctx context.Context, pending *pendingSeed, server string) ([][]byte, error) {
	ofAdmin, err := TrustedCA(ctx, j.Spoke, j.SpokeConfig)
	if err != nil {
		return nil, err
	}
	ofCluster, err := rootCA(ctx, j.Spoke)
	if server == j.SpokeConfig.Host || apierrors.IsNotFound(err) || bytes.Equal(ofAdmin, ofCluster) {
		return [][]byte{ofAdmin}, nil
	} else if err != nil {
		return nil, err
	}
	// The one that has worked comes first, so that joining again does not interrupt the hub's connection.
	if earlier, err := kubeconfig.Decode(pending.secret.Data[pending.key]); err == nil && bytes.Equal(earlier.Cluster.CertificateAuthorityData, ofAdmin) {
		return [][]byte{ofAdmin, ofCluster}, nil
	}
	return [][]byte{ofCluster, ofAdmin}, nil
}

// TrustedCA returns the certificate authority that an admin's config trusts. Seedbed's own connections never skip TLS
// verification, so if the config does, TrustedCA returns the cluster's root certificate authority instead.
func TrustedCA(ctx context.Context, cluster client.Reader, config *rest.Config) ([]byte, error) {
	if config.Insecure {
		return rootCA(ctx, cluster)
	}
	return kubeconfig.CA(config)
}

func rootCA(ctx context.Context, cluster client.Reader) ([]byte, error) {
	root := &corev1.ConfigMap{}
	err := cluster.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-root-ca.crt"}, root)
	return []byte(root.Data["ca.crt"]), err
}
