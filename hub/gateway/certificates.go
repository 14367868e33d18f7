// Package serving keeps the gateway's certificates, in the data of one Secret.
//
// Each is made a period before it is served, and trusted for a period after. So however late the hub's API
// server or a replica hears of a change, the two agree.
package gateway

import (
	"crypto/tls"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

const period = 120 * 24 * time.Hour

// The keys of the Secret, beside those that a TLS Secret has.
const nextCert, nextKey, formerCert = "next.crt", "next.key", "former.crt"

// Data is that of the Secret.
type Data map[string][]byte

// Pair returns the certificate to serve.
func (d Data) Pair() (tls.Certificate, error) {
	return tls.X509KeyPair(d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey])
}

// Bundle returns all that is to be trusted.
func (d Data) Bundle() []byte { return slices.Concat(d[formerCert], d[corev1.TLSCertKey], d[nextCert]) }

// Renew returns the data that is right at that time, which is mostly d itself.
func (d Data) Renew(host string, now time.Time) (_ Data, err error) {
	_, damage := d.Pair()
	next, nextDamage := tls.X509KeyPair(d[nextCert], d[nextKey])
	renewed := Data{formerCert: d[corev1.TLSCertKey], corev1.TLSCertKey: d[nextCert], corev1.TLSPrivateKeyKey: d[nextKey]}
	switch {
	case damage != nil, nextDamage != nil, next.Leaf.VerifyHostname(host) != nil, now.Sub(next.Leaf.NotBefore) > 2*period:
		renewed = Data{}
		if renewed[corev1.TLSCertKey], renewed[corev1.TLSPrivateKeyKey], err = generate(host); err != nil {
			return nil, err
		}
	case now.Sub(next.Leaf.NotBefore) < period:
		return d, nil
	}
	renewed[nextCert], renewed[nextKey], err = generate(host)
	return renewed, err
}

func generate(host string) (certificate, key []byte, err error) {
	return cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, MaxAge: 4 * period})
}
