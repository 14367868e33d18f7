package connection

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestEndlessResponseFailsAtItsDeadline(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, rand.Reader) }))
	defer server.Close()
	limited := &http.Client{Timeout: time.Minute, Transport: throttle{server.Client().Transport, rate.NewLimiter(rate.Every(time.Hour), 2<<20)}}
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	response, err := limited.Do(req)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	read, err := io.Copy(io.Discard, response.Body)
	g.Expect(err).To(MatchError(ContainSubstring("deadline")))
	g.Expect(read).To(BeNumerically("~", 2<<20, 1<<20))
}

func TestOversizedCacheFailsTheCheck(t *testing.T) {
	g, w := NewWithT(t), &watchMonitor{}
	w.cachedBytes.Store(maxCachedBytes - 1500)
	events := trackSize(&w.cachedBytes)
	named := func(name string) *corev1.Namespace {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"a": strings.Repeat("x", 1000)}}}
	}
	events.OnAdd(named("a"), true)
	events.OnUpdate(named("a"), named("a"))
	g.Expect(w.check()).To(Succeed())
	events.OnAdd(named("b"), false)
	g.Expect(w.check()).To(HaveField("Error()", ContainSubstring("256 MiB")))
	events.OnDelete(toolscache.DeletedFinalStateUnknown{Key: "a"})
	g.Expect(w.check()).To(Succeed())
}
