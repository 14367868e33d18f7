package relay

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=create,namespace=seedbed-system

const (
	// peerName is the name by which relays know each other's certificates.
	peerName = "relay.seedbed.invalid"
	// authorityYears is long, because a spoke that has been offline for any time must still recognize the relays.
	authorityYears = 100
)

var errNoAuthority = errors.New("the relay has not read its certificate authority yet")

// authority is the certificate authority that all relays share, with a certificate that it has signed for this process.
type authority struct {
	secretVersion string
	certPEM       []byte
	keyPEM        []byte
	signer        tls.Certificate
	Identity
}

// loadAuthority reads the authority's Secret if it has changed, as after a restore. It creates the Secret if there is none.
func (r *Relay) loadAuthority(ctx context.Context) {
	if r.options.BindAddress == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, link.DialTimeout)
	defer cancel()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.options.Namespace, Name: seedbed.LinkName}}
	err := r.hub.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	if apierrors.IsNotFound(err) {
		if secret.Data, err = newAuthority(r.clock.Now()); err == nil {
			err = r.hub.Create(ctx, secret)
		}
	}
	if current := r.authority.Load(); err == nil && (current == nil || current.secretVersion != secret.ResourceVersion) {
		if current, err = parseAuthority(secret, r.options.OwnAddress); err == nil {
			r.authority.Store(current)
			r.AuthorityChanged.Publish(struct{}{})
		}
	}
	if client.IgnoreAlreadyExists(err) != nil && ctx.Err() == nil {
		log.Log.WithName("relay").Error(err, "Cannot load the relays' certificate authority; if its Secret is damaged, delete it", "secret", seedbed.LinkName)
	}
}

func newAuthority(now time.Time) (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Seedbed relays"},
		NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(authorityYears, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return map[string][]byte{corev1.TLSCertKey: pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: signed}), corev1.TLSPrivateKeyKey: keyPEM}, err
}

func parseAuthority(secret *corev1.Secret, ownAddress string) (a *authority, err error) {
	a = &authority{secretVersion: secret.ResourceVersion, certPEM: secret.Data[corev1.TLSCertKey], keyPEM: secret.Data[corev1.TLSPrivateKeyKey]}
	if a.signer, err = tls.X509KeyPair(a.certPEM, a.keyPEM); err != nil {
		return nil, err
	}
	a.roots = x509.NewCertPool()
	a.roots.AddCert(a.signer.Leaf)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: peerName}, DNSNames: []string{peerName}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if own, err := url.Parse(ownAddress); err != nil {
		return nil, err
	} else if ip := net.ParseIP(own.Hostname()); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else if own.Hostname() != "" {
		template.DNSNames = append(template.DNSNames, own.Hostname())
	}
	a.certificate, err = a.issue(template)
	return a, err
}

// issue returns a certificate with a new key, which is valid for as long as the authority.
func (a *authority) issue(template *x509.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template.NotBefore, template.NotAfter, template.KeyUsage = a.signer.Leaf.NotBefore, a.signer.Leaf.NotAfter, x509.KeyUsageDigitalSignature
	signed, err := x509.CreateCertificate(rand.Reader, template, a.signer.Leaf, key.Public(), a.signer.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

// OwnAddress returns the link's own address, or nil if the admin has given it none. known is false while the relay has not read its
// certificate authority yet.
func (r *Relay) OwnAddress() (address *seedbed.LinkAddress, known bool) {
	switch current := r.authority.Load(); {
	case r.options.OwnAddress == "":
		return nil, true
	case current == nil:
		return nil, false
	default:
		return &seedbed.LinkAddress{Server: r.options.OwnAddress, CA: current.certPEM}, true
	}
}

// Sign returns a signature of the message that every relay of this hub can make, and nobody else.
func (r *Relay) Sign(message []byte) ([]byte, error) {
	current := r.authority.Load()
	if current == nil {
		return nil, errNoAuthority
	}
	mac := hmac.New(sha256.New, current.keyPEM)
	mac.Write(message)
	return mac.Sum(nil), nil
}
