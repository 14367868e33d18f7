package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
)

// rig is a Proxy whose caller has the address 127.0.0.1. Whatever the proxy dials leads to a server on loopback, which answers with the
// request's host.
type rig struct {
	*WithT
	*Proxy
	t testing.TB

	mu             sync.Mutex
	asked, dialled []string
}

var hosts = map[string][]string{
	"public.test.": {"203.0.113.1"}, "other.test.": {"203.0.113.2"}, "mixed.test.": {"169.254.169.254", "203.0.113.3"},
	"metadata.test.": {"169.254.169.254"}, "loopback.test.": {"127.0.0.1", "::1", "0.0.0.0", "0.1.2.3"}, "cluster.test.": {"10.96.0.1", "fd00::1"},
	"embedded.test.": {"::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"}, "excluded.test.": {"203.0.113.9"}, "neighbour.test.": {"203.0.113.77"},
	"lease.test": {"10.96.0.5"},
}

func newRig(t testing.TB, rule string) *rig {
	answer := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { _, _ = io.WriteString(w, req.Host) })
	servers := map[uint16]*httptest.Server{httpPort: httptest.NewServer(answer), tlsPort: httptest.NewTLSServer(answer)}
	t.Cleanup(func() { servers[httpPort].Close(); servers[tlsPort].Close() })
	r := &rig{WithT: NewWithT(t), t: t}
	r.Proxy = &Proxy{
		Pods: &Pods{}, Address: netip.MustParseAddr("10.96.0.9"), LeaseHost: "lease.test", Count: func(string, bool) {},
		Resolve: func(_ context.Context, name string) (addresses []netip.Addr, err error) {
			r.record(&r.asked, name)
			for _, address := range hosts[name] {
				addresses = append(addresses, netip.MustParseAddr(address))
			}
			return addresses, nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			r.record(&r.dialled, address)
			return new(net.Dialer).DialContext(ctx, network, servers[netip.MustParseAddrPort(address).Port()].Listener.Addr().String())
		},
	}
	r.setRule("127.0.0.1", rule)
	r.setRule("203.0.113.77", "")
	return r
}

func (r *rig) record(list *[]string, entry string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, entry)
}

func (r *rig) recorded(list *[]string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *list
}

func (r *rig) setRule(address, rule string) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(address)}, Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: address}}}}
	netrule.Applied{NetworkRule: seedbed.NetworkRule{Egress: rule}}.StoreOn(pod)
	r.Pods.Observe(pod, false)
}

// start returns a function that opens a connection to one of the proxy's servers.
func (r *rig) start(serve func(context.Context, net.Listener) error) func() net.Conn {
	listener, err := new(net.ListenConfig).Listen(r.t.Context(), "tcp", "127.0.0.1:0")
	r.Expect(err).NotTo(HaveOccurred())
	r.t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = serve(r.t.Context(), listener) }()
	return func() net.Conn {
		conn, err := new(net.Dialer).DialContext(r.t.Context(), "tcp", listener.Addr().String())
		r.Expect(err).NotTo(HaveOccurred())
		r.t.Cleanup(func() { _ = conn.Close() })
		r.Expect(conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
		return conn
	}
}

// send sends a request's first line and host, and returns the answer's status and body.
func send(conn net.Conn, line, host string) (string, error) {
	if _, err := fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\n\r\n", line, host); err != nil {
		return "", err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body)), err
}

func TestEachRequestOfAConnectionGoesOnlyToTheHostThatWasChecked(t *testing.T) {
	r := newRig(t, "public.test")
	conn := r.start(r.serveHTTP)()
	r.Expect(send(conn, "GET /", "public.test:80")).To(Equal("200 public.test:80"))
	r.Expect(send(conn, "GET http://public.test/", "other.test")).To(Equal("200 public.test"))
	for _, request := range [][2]string{
		{"GET /", "other.test"}, {"GET http://other.test/", "public.test"}, {"GET http://public.test@other.test/", "public.test"},
		{"GET /", "public.test:22"}, {"GET /", "203.0.113.2"}, {"CONNECT public.test:80", "public.test:80"},
	} {
		r.Expect(send(conn, request[0], request[1])).To(HavePrefix("403 "), request[0])
	}
	r.Expect(r.recorded(&r.dialled)).To(HaveEach("203.0.113.1:80"))
	r.Expect(r.recorded(&r.asked)).To(HaveEach("public.test."), "a name that is not allowed is not even looked up")
	r.setRule("127.0.0.1", "none")
	r.Expect(send(conn, "GET /", "public.test")).To(HavePrefix("403 "))
}

func TestAnAllowedNameNeverLeadsToAPrivateAddress(t *testing.T) {
	r := newRig(t, "*.test,!203.0.113.9")
	conn := r.start(r.serveHTTP)()
	for _, name := range []string{"metadata", "loopback", "cluster", "embedded", "excluded", "neighbour"} {
		r.Expect(send(conn, "GET /", name+".test")).To(And(HavePrefix("403 "), ContainSubstring("only private or excluded addresses")), name)
	}
	r.Expect(send(conn, "GET /", "mixed.test")).To(HavePrefix("200 "))
	r.Expect(r.recorded(&r.dialled)).To(ConsistOf("203.0.113.3:80"))
}

func TestTLSGoesToTheServerThatItNamesUntilTheRuleChanges(t *testing.T) {
	r := newRig(t, "public.test,metadata.test")
	open := r.start(r.serveTLS)
	to := func(name string) net.Conn {
		return tls.Client(open(), &tls.Config{ServerName: name, InsecureSkipVerify: true})
	}
	for _, refused := range []net.Conn{to("other.test"), to("metadata.test"), to(""), open()} {
		r.Expect(send(refused, "GET /", "public.test")).Error().To(HaveOccurred())
	}
	conn := to("public.test")
	r.Expect(send(conn, "GET /", "public.test")).To(HavePrefix("200 "))
	r.Expect(r.recorded(&r.dialled)).To(ConsistOf("203.0.113.1:443"))
	r.setRule("127.0.0.1", "other.test")
	r.Expect(conn.Read(make([]byte, 1))).Error().To(And(HaveOccurred(), Not(MatchError(ContainSubstring("timeout")))))
}

func TestOnePodCannotUseUpTheProxysConnections(t *testing.T) {
	r := newRig(t, "public.test")
	open := r.start(r.serveHTTP)
	first := open()
	for range maxPodConnections - 1 {
		open()
	}
	r.Expect(send(open(), "GET /", "public.test")).Error().To(HaveOccurred())
	r.Expect(first.Close()).To(Succeed())
	r.Eventually(func() (string, error) { return send(open(), "GET /", "public.test") }, time.Minute).Should(HavePrefix("200 "))
}

func TestNoQueryLeavesUnlessAnyNameMay(t *testing.T) {
	r := newRig(t, "")
	packets, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	r.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = packets.Close() }()
	var forwarded []string
	go func() {
		_ = dns.ActivateAndServe(nil, packets, dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			r.record(&forwarded, query.Question[0].Name)
			_ = w.WriteMsg(new(dns.Msg).SetReply(query))
		}))
	}()
	r.Upstreams = []string{packets.LocalAddr().String()}
	ask := func(name string, kind uint16) string {
		reply := r.answer(t.Context(), packets.LocalAddr(), new(dns.Msg).SetQuestion(name, kind))
		answer := dns.RcodeToString[reply.Rcode]
		for _, record := range reply.Answer {
			answer += " " + strings.TrimPrefix(record.String(), record.Header().String())
		}
		return answer
	}
	r.setRule("127.0.0.1", "none")
	r.Expect([]string{ask("secret.other.test.", dns.TypeA), ask("secret.lease.test.", dns.TypeA), ask("lease.test.", dns.TypeA)}).To(HaveExactElements("NXDOMAIN", "NXDOMAIN", "NOERROR 10.96.0.5"))
	r.setRule("127.0.0.1", "*.public.test")
	r.Expect([]string{ask("a.PUBLIC.test.", dns.TypeA), ask("a.public.test.", dns.TypeTXT), ask("other.test.", dns.TypeA)}).To(HaveExactElements("NOERROR 10.96.0.9", "NOERROR", "NXDOMAIN"))
	r.Expect(r.recorded(&forwarded)).To(BeEmpty())
	r.Expect(r.recorded(&r.asked)).To(ConsistOf("lease.test"))
	for _, rule := range []string{"", "0.0.0.0/0"} {
		r.setRule("127.0.0.1", rule)
		ask("other.test.", dns.TypeA)
	}
	r.Expect(r.recorded(&forwarded)).To(HaveLen(2))
}

// BenchmarkRequest measures a small request on an open connection, to a server on loopback and through the proxy.
func BenchmarkRequest(b *testing.B) {
	r := newRig(b, "public.test")
	direct := func(port int) net.Conn {
		conn, err := r.Dial(b.Context(), "tcp", fmt.Sprint("203.0.113.1:", port))
		r.Expect(err).NotTo(HaveOccurred())
		b.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	secure := func(conn net.Conn) net.Conn {
		return tls.Client(conn, &tls.Config{ServerName: "public.test", InsecureSkipVerify: true})
	}
	for name, conn := range map[string]net.Conn{
		"HTTP direct": direct(httpPort), "HTTP proxied": r.start(r.serveHTTP)(), "TLS direct": secure(direct(tlsPort)), "TLS proxied": secure(r.start(r.serveTLS)()),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if answer, err := send(conn, "GET /", "public.test"); answer != "200 public.test" {
					b.Fatal(answer, err)
				}
			}
		})
	}
}
