package relay

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/seedbed-dev/seedbed/internal/link"
)

// edgeName is the name in the edge's certificate. With it, a client can reach only what Server.Edge serves.
const edgeName = "edge.seedbed.invalid"

// The edge's streams have a path of EdgePattern, followed by a link.Target.
const (
	EdgePattern = "POST /edge/{name}"
	// OnlyHolderParameter asks a relay to answer 421 Misdirected Request if it would have to ask another relay for the Seed's link.
	OnlyHolderParameter = "onlyHolder"
)

// OpenForEdge opens a stream to a target of the named Sandbox. It prefers the relay that holds the Seed's link, because any other must pass
// each byte on. The errors are as those of Relay.Open.
func (c *Client) OpenForEdge(ctx context.Context, seed, sandbox string, target link.Target) (*link.Stream, error) {
	key, path := holderKey{seed, link.Data}, "/edge/"+sandbox+string(target)
	stream, err := c.openAtAny(ctx, c.directory.list(ctx, true), key, path+"&"+OnlyHolderParameter)
	if errors.Is(err, link.ErrNoLink) {
		return c.openAtAny(ctx, c.directory.list(ctx, false), key, path)
	}
	return stream, err
}

// CertifyEdge stores a certificate for the edge in a Secret, unless that has a valid one. It does nothing while the relay has no authority.
func (r *Relay) CertifyEdge(secret *corev1.Secret) error {
	current := r.authority.Load()
	if _, err := IdentityIn(secret); current == nil || (err == nil && bytes.Equal(secret.Data[corev1.ServiceAccountRootCAKey], current.certPEM)) {
		return nil
	}
	certificate, err := current.issue(&x509.Certificate{Subject: pkix.Name{CommonName: edgeName}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	if err != nil {
		return err
	}
	secret.Data[corev1.ServiceAccountRootCAKey] = current.certPEM
	secret.Data[corev1.TLSCertKey] = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate.Certificate[0]})
	secret.Data[corev1.TLSPrivateKeyKey], err = keyutil.MarshalPrivateKeyToPEM(certificate.PrivateKey)
	return err
}

// IdentityIn returns the Identity that CertifyEdge has stored.
func IdentityIn(secret *corev1.Secret) (*Identity, error) {
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	roots, err := cert.NewPoolFromBytes(secret.Data[corev1.ServiceAccountRootCAKey])
	return &Identity{roots, certificate}, err
}
