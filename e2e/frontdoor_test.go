package e2e

import (
	"encoding/pem"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// adminProxy returns a handler that passes requests to a cluster's API server, as its admin.
func adminProxy(cluster *devfleet.Cluster) http.Handler {
	GinkgoHelper()
	target, err := url.Parse(cluster.Config.Host)
	Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(cluster.Config)
	Expect(err).NotTo(HaveOccurred())
	proxy.ErrorLog = stdlog.New(GinkgoWriter, "", 0)
	return proxy
}

// frontDoor starts a proxy for a spoke that has its own CA and its own tokens, as Rancher's has. It returns a kubeconfig for it.
func frontDoor(spoke *devfleet.Cluster) string {
	GinkgoHelper()
	proxy := adminProxy(spoke)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer door-key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		req.Header.Del("Authorization")
		proxy.ServeHTTP(w, req)
	}))
	server.Config.ErrorLog = stdlog.New(GinkgoWriter, "", 0)
	server.StartTLS()
	DeferCleanup(server.Close)
	return harness.WriteFile("door.kubeconfig", string(editKubeconfig(adminCredential(spoke, server.URL), func(user *clientcmdapi.AuthInfo, cluster *clientcmdapi.Cluster) {
		user.Token, cluster.CertificateAuthorityData = "door-key", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	})))
}

var _ = Describe("seedbed join on a real platform", disruptive, Label("local"), func() {
	It("joins through an authenticating proxy once it is told the API server's address, and can clear a proxy", func() {
		door := frontDoor(far)
		leaveForSpec(far)
		Expect(harness.Failure(cli("join", far.Name, "--spoke-kubeconfig", door))).To(And(ContainSubstring("Rancher"), ContainSubstring("--spoke-server")))

		proxy, _ := connectProxy()
		harness.Success(cli("join", far.Name, "--spoke-kubeconfig", door, "--spoke-server", far.InternalServer, "--proxy-url", proxy))
		harness.Success(cli("join", far.Name, "--spoke-kubeconfig", door))
		Expect(string(credentialOf(far))).To(ContainSubstring(proxy))
		harness.Success(cli("join", far.Name, "--spoke-kubeconfig", door, "--proxy-url", ""))
		Expect(string(credentialOf(far))).To(And(ContainSubstring(far.InternalServer), Not(ContainSubstring(proxy))))
		run("box", on(far))
	})

	It("gives a leaving Seed the credential that it needs to leave", func() {
		sandbox := run("box", on(far))
		DeferCleanup(rejoin, far)
		remove(hub, secretOf(far.Name))
		awaitOn(hub, seedOf(far), seedInPhase("Invalid"))
		Expect(errors.Join(hub.Client.Delete(ctx, seedOf(far)), hub.Client.Delete(ctx, sandbox))).To(Succeed())
		awaitOn(hub, seedOf(far), seedInPhase("Terminating"), HaveField("Status.Message", ContainSubstring("seedbed join "+far.Name)))

		Expect(join(far.Name, far, "--spoke-server", far.InternalServer)).To(ContainSubstring("still leaving"))
		awaitGone(hub, seedOf(far))
		expectNothingLeft(far)
	})
})

var _ = Describe("seedbed install", disruptive, Label("local"), func() {
	It("leaves no dead APIService if the API server cannot reach the gateway", func() {
		service := awaitOn(hub, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seedbed-gateway"}})
		DeferCleanup(func() {
			harness.Success(cli("install", "--set", fmt.Sprint("gateway.port=", service.Spec.Ports[0].Port)))
			awaitGateway()
		})
		gateway := &apiregistrationv1.APIService{ObjectMeta: metav1.ObjectMeta{Name: seedbed.GatewayAPIService}}
		remove(hub, gateway)

		notTheGateway := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(notTheGateway.Close)
		session := admin().start(nil, "install", "--set", fmt.Sprint("gateway.port=", notTheGateway.Listener.Addr().(*net.TCPAddr).Port))
		awaitOn(hub, gateway, HaveField("Status.Conditions", ContainElement(HaveField("Status", apiregistrationv1.ConditionFalse))))
		Eventually(session.Interrupt()).Should(gexec.Exit(130)) // Its own timeout has the same effect, after more than a minute.
		Expect(session.Err).To(gbytes.Say("APIService was removed.*gateway.externalName"))
		awaitGone(hub, gateway)
		Expect(harness.Failure(cli("doctor"))).To(ContainSubstring("the APIService is missing"))
	})
})
