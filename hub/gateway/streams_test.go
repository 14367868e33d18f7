package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilproxy "k8s.io/apimachinery/pkg/util/proxy"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

// behindAggregator serves a workload's handler behind the gateway's proxy, which is in turn behind the proxy that an API server
// uses for an aggregated API. It returns the URL to call.
func behindAggregator(t *testing.T, workload http.HandlerFunc) string {
	pod, mux := httptest.NewServer(workload), http.NewServeMux()
	mux.HandleFunc("/proxy/{port}/{path...}", func(w http.ResponseWriter, req *http.Request) {
		target, err := proxyTarget(req)
		if err == nil {
			target.Host = pod.Listener.Addr().String()
			err = forward(w, req, target, 8080, func(ctx context.Context) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", target.Host)
			})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
	gateway := httptest.NewServer(mux)
	apiServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.URL = &url.URL{Scheme: "http", Host: gateway.Listener.Addr().String(), Path: req.URL.Path, RawQuery: req.URL.Query().Encode()}
		utilproxy.NewUpgradeAwareHandler(req.URL, http.DefaultTransport, true, false, nil).ServeHTTP(w, req)
	}))
	for _, server := range []*httptest.Server{pod, gateway, apiServer} {
		t.Cleanup(server.Close)
	}
	return apiServer.URL + "/proxy/8080"
}

func fetch(t *testing.T, address string, header http.Header) *httptest.ResponseRecorder {
	g, answer := NewWithT(t), httptest.NewRecorder()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	g.Expect(err).NotTo(HaveOccurred())
	req.Header = header
	response, err := http.DefaultClient.Do(req)
	g.Expect(err).NotTo(HaveOccurred())
	maps.Copy(answer.Header(), response.Header)
	answer.WriteHeader(response.StatusCode)
	_, err = io.Copy(answer, response.Body)
	g.Expect(errors.Join(err, response.Body.Close())).To(Succeed())
	return answer
}

func TestProxyPassesPagesAndTargetsUnchanged(t *testing.T) {
	const page = `<SCRIPT src='/app.js'></SCRIPT>`
	g, root := NewWithT(t), behindAggregator(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Asked", req.RequestURI)
		if req.URL.Path == "/items/new" {
			w.Header().Set("Location", "/items/a%2Fb?x=1")
		}
		_, _ = io.WriteString(w, page)
	})
	g.Expect(fetch(t, root+"/index.html", nil)).To(And(HaveHTTPBody(page), HaveHTTPHeaderWithValue("Content-Type", MatchRegexp(`(?i)^text/html;`))))
	g.Expect(fetch(t, root+"/items/new", nil)).To(HaveHTTPHeaderWithValue("Location", "./../items/a%2Fb?x=1"))
	const exact = "/a%2Fb//c?z=1&a"
	g.Expect(fetch(t, root+"/", http.Header{seedbed.AccessTargetHeader: {exact}})).To(HaveHTTPHeaderWithValue("Asked", exact))
	g.Expect(fetch(t, root+"/", http.Header{seedbed.AccessTargetHeader: {"no-path"}})).To(HaveHTTPBody(ContainSubstring("must be an escaped path")))
}

func TestStoppingGatewayLetsAnOpenStreamFinish(t *testing.T) {
	g := NewWithT(t)
	certificates, err := Certificates{}.Renew("localhost", time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	gateway := &Gateway{Relay: &relay.Relay{}, Hub: fake.NewClientBuilder().WithObjects(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: seedbed.GatewayName}, Data: certificates}).Build()}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped, drained := make(chan struct{}), make(chan struct{})
	go func() {
		_ = gateway.listen(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-stopped
			_, _ = fmt.Fprint(w, "the last line, after ", req.Context().Err())
		}))
		close(stopped)
		gateway.Drain(ctx)
		close(drained)
	}()

	web, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: certificates.Bundle(), ServerName: "localhost"}})
	g.Expect(err).NotTo(HaveOccurred())
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+listener.Addr().String(), nil)
	g.Expect(err).NotTo(HaveOccurred())
	stream, err := web.Do(req)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = stream.Body.Close() }()
	stop()
	g.Expect(stream).To(HaveHTTPBody("the last line, after <nil>"))
	g.Eventually(drained).WithTimeout(time.Minute).Should(BeClosed())
}

func TestStreamIsClosedOnlyAfterItsContainerExits(t *testing.T) {
	running := sandboxtest.Decode[corev1.Pod](`{status: {containerStatuses: [{name: main, state: {running: {}}}]}}`)
	restarted := sandboxtest.Decode[corev1.Pod](`{status: {containerStatuses: [{name: main, restartCount: 1, state: {running: {}}}]}}`)
	checks, checksAtClose := 0, 0
	closeAfterContainerExit(t.Context(), podaccess.InstanceOf(running, "main"), func(context.Context) ([]corev1.Pod, error) {
		switch checks++; checks {
		case 1:
			return []corev1.Pod{*running}, nil
		case 2:
			return nil, errors.New("a failed check must not count as an exit")
		}
		return []corev1.Pod{*restarted}, nil
	}, time.Microsecond, func() { checksAtClose = checks })
	NewWithT(t).Expect(checksAtClose).To(Equal(3))
}
