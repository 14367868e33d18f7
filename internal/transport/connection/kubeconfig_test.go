package connection

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

func kubeconfigWith(server, cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {server: %q, %s}}]
users: [{name: u, user: {%s}}]
`, server, cluster, user)
}

func TestBadKubeconfigsAreRefused(t *testing.T) {
	with := func(cluster, user string) string { return kubeconfigWith("https://spoke.invalid", cluster, user) }
	// The named files do not exist, so an attempt to read one of them would give a different error.
	for _, tc := range []struct{ kubeconfig, reason, cause string }{
		{with("", "exec: {command: absent}"), "KubeconfigUnsafe", "exec"},
		{with("", "auth-provider: {name: oidc}"), "KubeconfigUnsafe", "auth-provider"},
		{with("", "tokenFile: absent"), "KubeconfigUnsafe", "tokenFile"},
		{with("", "client-certificate: absent"), "KubeconfigUnsafe", "has client-certificate,"},
		{with("", "client-key: absent"), "KubeconfigUnsafe", "has client-key,"},
		{with("certificate-authority: absent", "token: t"), "KubeconfigUnsafe", "certificate-authority"},
		{with("", "token: t}}, {name: unused, user: {tokenFile: absent"), "KubeconfigUnsafe", `"unused"`},
		{with("certificate-authority-data: anVuaw==", "token: t"), "KubeconfigUnparsable", "root certificates"},
		{strings.Replace(with("", "token: t"), "current-context: c", "", 1), "KubeconfigUnparsable", "current-context"},
		{strings.Replace(with("", "token: t"), "cluster: k", "cluster: other", 1), "KubeconfigUnparsable", "incomplete"},
		{"{", "KubeconfigUnparsable", "does not parse"},
	} {
		t.Run(tc.cause, func(t *testing.T) {
			_, err := newEndpoint([]byte(tc.kubeconfig), nil, &failureCounts{})
			g := NewWithT(t)
			g.Expect(err).To(MatchError(ContainSubstring(tc.cause)))
			g.Expect(asCheckError(err, Target{}).cause.Reason).To(Equal(tc.reason))
		})
	}
}

func TestAKubeconfigSavedOnWindowsWorks(t *testing.T) {
	saved := "\uFEFF" + strings.ReplaceAll(kubeconfigWith("https://spoke.invalid", "tls-server-name: inner", "token: t"), "\n", "\r\n")
	NewWithT(t).Expect(parseKubeconfig([]byte(saved))).To(And(HaveField("BearerToken", "t"), HaveField("ServerName", "inner")))
}

func TestARedirectIsNotFollowed(t *testing.T) {
	var followed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
	defer elsewhere.Close()
	spoke := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer spoke.Close()

	g := NewWithT(t)
	e, err := newEndpoint([]byte(kubeconfigWith(spoke.URL, "", "token: t")), nil, &failureCounts{})
	g.Expect(err).NotTo(HaveOccurred())
	defer e.close()
	g.Expect(e.serverVersion(t.Context())).Error().To(HaveOccurred())
	g.Expect(followed.Load()).To(BeFalse())
}
