package gateway

import (
	"crypto/tls"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

// rotationPeriod is how long each certificate is served.
const rotationPeriod = 120 * 24 * time.Hour

// These keys of the Secret are in addition to the keys of a standard TLS Secret.
const nextCert, nextKey, formerCert = "next.crt", "next.key", "former.crt"

// Certificates is the data of the Secret that holds the gateway's serving certificates.
//
// Each certificate is trusted for one rotationPeriod before it is served, and for one rotationPeriod afterwards. So the hub's API
// server trusts every replica of the gateway, even if one of them sees a rotation late.
type Certificates map[string][]byte

// Pair returns the certificate to serve.
func (d Certificates) Pair() (tls.Certificate, error) {
	return tls.X509KeyPair(d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey])
}

// Bundle returns the certificates that the hub's API server must trust: the former, the current and the next.
func (d Certificates) Bundle() []byte {
	return slices.Concat(d[formerCert], d[corev1.TLSCertKey], d[nextCert])
}

// Renew rotates the certificates if that is due, and replaces them all if they are invalid or too old. Otherwise it returns d.
func (d Certificates) Renew(host string, now time.Time) (_ Certificates, err error) {
	_, currentErr := d.Pair()
	next, nextErr := tls.X509KeyPair(d[nextCert], d[nextKey])
	renewed := Certificates{formerCert: d[corev1.TLSCertKey], corev1.TLSCertKey: d[nextCert], corev1.TLSPrivateKeyKey: d[nextKey]}
	switch {
	case currentErr != nil, nextErr != nil, next.Leaf.VerifyHostname(host) != nil, now.Sub(next.Leaf.NotBefore) > 2*rotationPeriod:
		renewed = Certificates{}
		if renewed[corev1.TLSCertKey], renewed[corev1.TLSPrivateKeyKey], err = generate(host); err != nil {
			return nil, err
		}
	case now.Sub(next.Leaf.NotBefore) < rotationPeriod:
		return d, nil
	}
	renewed[nextCert], renewed[nextKey], err = generate(host)
	return renewed, err
}

func generate(host string) (certificate, key []byte, err error) {
	return cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, MaxAge: 4 * rotationPeriod})
}
