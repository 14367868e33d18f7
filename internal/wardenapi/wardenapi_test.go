package wardenapi

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestTheSeedletDoesNotTrustWhatAnswersOnTheWardensPort(t *testing.T) {
	answers := map[string]http.HandlerFunc{
		"honest": func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"serial":2,"frozen":true}`) },
		"redirected": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, ReportPath("honest"), http.StatusFound)
		},
		"huge": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"problem":%q}`, strings.Repeat("x", maxReport))
		},
	}
	mux := http.NewServeMux()
	for podUID, answer := range answers {
		mux.Handle(ReportPath(podUID), answer)
	}
	server := httptest.NewServer(mux)
	defer server.Close()
	g, port := NewWithT(t), int32(server.Listener.Addr().(*net.TCPAddr).Port)

	// The client's timeout is one second, which a busy machine can exceed.
	report := func(podUID string) func() (*Report, error) {
		return func() (*Report, error) {
			return Address{PodIP: "127.0.0.1", Port: port, PodUID: podUID}.Send(t.Context(), Order{})
		}
	}
	g.Eventually(report("honest"), time.Minute).Should(Equal(&Report{Serial: 2, Frozen: true}))
	for podUID, cause := range map[string]string{"redirected": "status 302", "huge": "unexpected EOF", "another-pod": "status 404"} {
		g.Eventually(func() error { _, err := report(podUID)(); return err }, time.Minute).Should(MatchError(ContainSubstring(cause)))
	}
}

func TestALeaseIsShortenedByTheAgeOfItsRenewal(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/denied" {
			http.Error(w, "not renewed", http.StatusForbidden)
			return
		}
		_, _ = fmt.Fprint(w, "20s")
	}))
	defer server.Close()
	g := NewWithT(t)
	g.Expect(Lease{URL: server.URL, Length: time.Minute}.Left(t.Context())).To(Equal(40 * time.Second))
	g.Expect(Lease{URL: server.URL + "/denied", Length: time.Minute}.Left(t.Context())).Error().To(MatchError("not renewed"))
}

func TestADamagedOrderIsTheZeroOrder(t *testing.T) {
	g, order := NewWithT(t), Order{Serial: 3, Freeze: true, Unready: []string{"main"}}
	g.Expect(ParseOrder([]byte(order.String()))).To(Equal(order))
	g.Expect(ParseOrder([]byte(`{"freeze":true,"serial":"three"}`))).To(BeZero())
}
