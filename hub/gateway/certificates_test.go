package gateway

import (
	"crypto/x509"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

func TestBothSidesOfARenewalTrustEachOther(t *testing.T) {
	const host = "gateway.example.svc"
	g, now := NewWithT(t), time.Now()
	renew := func(d Certificates, after time.Duration) Certificates {
		renewed, err := d.Renew(host, now.Add(after))
		g.Expect(err).NotTo(HaveOccurred())
		return renewed
	}
	verify := func(truster, server Certificates) error {
		roots, err := cert.NewPoolFromBytes(truster.Bundle())
		pair, pairErr := server.Pair()
		g.Expect(errors.Join(err, pairErr)).To(Succeed())
		_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: now.Add(3 * rotationPeriod)})
		return err
	}
	first := renew(Certificates{corev1.TLSCertKey: []byte("damaged")}, 0)
	g.Expect(renew(first, rotationPeriod/2)).To(Equal(first))
	second := renew(first, rotationPeriod)
	g.Expect(second[corev1.TLSCertKey]).NotTo(Equal(first[corev1.TLSCertKey]))
	g.Expect(errors.Join(verify(first, second), verify(second, first))).To(Succeed())
	g.Expect(verify(first, renew(first, 5*rotationPeriod))).NotTo(Succeed(), "after a long outage, every certificate must be replaced")
}
