package relay

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"github.com/seedbed-dev/seedbed/internal/link"
)

func TestTheEdgesCertificateOpensOnlyTheEdgesStreams(t *testing.T) {
	g := NewWithT(t)
	newRelay := func(address string) (*Relay, *Identity) {
		data, err := newAuthority(time.Now())
		g.Expect(err).NotTo(HaveOccurred())
		parsed, err := parseAuthority(&corev1.Secret{Data: data}, "")
		g.Expect(err).NotTo(HaveOccurred())
		r, secret := New(Options{BindAddress: address}, nil, nil, clock.RealClock{}), &corev1.Secret{Data: map[string][]byte{}}
		r.authority.Store(parsed)
		g.Expect(r.CertifyEdge(secret)).To(Succeed())
		identity, err := IdentityIn(secret)
		g.Expect(err).NotTo(HaveOccurred())
		return r, identity
	}
	free := httptest.NewServer(nil)
	free.Close()
	address := free.Listener.Addr().String()
	r, ofEdge := newRelay(address)
	_, ofOtherHub := newRelay("")
	ofOtherHub.roots = ofEdge.roots
	forEdge := http.NewServeMux()
	forEdge.HandleFunc(EdgePattern+"/", func(w http.ResponseWriter, _ *http.Request) {
		link.Refuse(w, &link.StreamError{Code: http.StatusTeapot})
	})
	go func() { _ = (&Server{Relay: r, Edge: forEdge}).Start(t.Context()) }()

	open := func(as *Identity, path string) error {
		_, err := link.Open(t.Context(), NewClient(Directory{}, func() *Identity { return as }).transports[link.Data], "http://"+address+path)
		return err
	}
	toEdge, toPeer := "/edge/box/port", peerPath("east", link.Control, "/api-server")
	g.Eventually(open, time.Minute).WithArguments(ofEdge, toEdge).Should(BeAssignableToTypeOf(&link.StreamError{}))
	g.Expect(open(ofEdge, toEdge)).To(HaveField("Code", http.StatusTeapot))
	g.Expect(open(ofEdge, toPeer)).To(HaveField("Code", http.StatusNotFound))
	g.Expect(open(&r.authority.Load().Identity, toPeer)).To(HaveField("Code", http.StatusMisdirectedRequest))
	g.Expect(open(ofOtherHub, toEdge)).To(And(HaveOccurred(), Not(BeAssignableToTypeOf(&link.StreamError{}))))
}
