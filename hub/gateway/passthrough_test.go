package gateway

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// passed sends a request through the gateway to a fake spoke.
func passed(t *testing.T, req *http.Request, spoke http.HandlerFunc) (*httptest.ResponseRecorder, error) {
	server := httptest.NewTLSServer(spoke)
	defer server.Close()
	spokeClient, err := connection.NewRequestClient(fmt.Appendf(nil, `{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
users: [{name: a, user: {token: the-hubs}}], clusters: [{name: a, cluster: {server: %q, insecure-skip-tls-verify: true}}]}`, server.URL), nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	recorder, box := httptest.NewRecorder(), &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "box"}}
	c := &call{
		w: recorder, req: req, kind: workload.Sandboxes, key: client.ObjectKeyFromObject(box), workload: workload.Sandboxes.Wrap(box), subresource: seedbed.AccessLog, spoke: spokeClient,
		pods: *sandboxtest.Decode[[]corev1.Pod](`[{metadata: {name: box}, spec: {nodeName: n1, containers: [{name: main}]}}]`),
	}
	return recorder, c.log()
}

func TestNoCredentialPassesEitherWay(t *testing.T) {
	g := NewWithT(t)
	req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?tailLines=3&insecureSkipTLSVerifyBackend=true", nil)
	req.Header = http.Header{
		"Authorization": {"Bearer the-callers"}, "Cookie": {"the-callers"}, "Impersonate-User": {"the-callers"},
		protocolHeader: {"v5.channel.k8s.io, base64url.bearer.authorization.k8s.io.the-callers"},
	}
	answer, err := passed(t, req, func(w http.ResponseWriter, got *http.Request) {
		g.Expect(got.URL.String()).To(Equal("/api/v1/namespaces/team/pods/box/log?container=main&tailLines=3"))
		g.Expect(fmt.Sprint(got.Header)).To(And(ContainSubstring("v5.channel.k8s.io"), ContainSubstring("the-hubs"), Not(ContainSubstring("the-callers"))))
		maps.Copy(w.Header(), http.Header{"Authorization": got.Header["Authorization"], "Content-Type": {"text/html"}})
		_, _ = io.WriteString(w, "a line")
	})
	g.Expect(answer.Body.String(), err).To(Equal("a line"))
	g.Expect(answer.Header()).To(And(HaveKeyWithValue("Content-Type", ConsistOf("text/plain")), Not(HaveKey("Authorization"))))
}

func TestGatewayRewordsSpokeErrors(t *testing.T) {
	for code, wanted := range map[int]string{
		http.StatusFound: "could not reach", http.StatusUnauthorized: "does not allow", http.StatusInternalServerError: "could not reach", http.StatusBadRequest: "says: node  [2J",
	} {
		_, err := passed(t, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			responsewriters.WriteRawJSON(code, metav1.Status{Message: "node \x1b[2J"}, w)
		})
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("Sandbox team/box "), ContainSubstring(wanted))))
	}
}
