package linkserver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestOnlyATunnelLeadsToTheAPIServerOrToACredential(t *testing.T) {
	streams := &Streams{APIServer: "127.0.0.1:1", IssueCredential: func(context.Context, string) (credential.Credential, error) { return credential.Credential{}, nil }}
	for _, target := range []link.Target{link.APIServer, link.HubCredential} {
		for _, tunnel := range []bool{false, true} {
			answer := httptest.NewRecorder()
			streams.handler("", credential.Link{Tunnel: tunnel}).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, string(target), nil))
			served := answer.Code != http.StatusNotFound
			NewWithT(t).Expect(served).To(Equal(tunnel), string(target))
		}
	}
}

func TestAPodsIPIsDialledOnlyWhileItIsCertainlyThatPods(t *testing.T) {
	const ready = `status: {phase: Running, podIP: 10.0.0.1, conditions: [{type: Ready, status: "True"}]}`
	for pod, owns := range map[string]bool{
		`{` + ready + `}`: true, `{status: {podIP: 10.0.0.1}}`: false, `{spec: {hostNetwork: true}, ` + ready + `}`: false,
		`{metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}, ` + ready + `}`: false,
	} {
		NewWithT(t).Expect(ownsItsIP(sandboxtest.Decode[corev1.Pod](pod))).To(Equal(owns), pod)
	}
}

func TestAnAgentIsReachedWhileTheNetworkPluginRefusesConnectionsToItsPod(t *testing.T) {
	g := NewWithT(t)
	closed, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(closed.Close()).To(Succeed())
	ports := &Ports{Forward: func(context.Context, client.ObjectKey, int32) (net.Conn, error) {
		seedlet, agent := net.Pipe()
		go func() {
			_, _ = agentapi.ReadHello(agent)
			_ = agentapi.Accepted.Send(agent)
		}()
		return seedlet, nil
	}}
	pod := sandboxtest.Decode[corev1.Pod](`{status: {phase: Running, podIP: 127.0.0.1, conditions: [{type: Ready, status: "True"}]}}`)
	_, reply, err := ports.greetAgent(t.Context(), pod, agentpod.Agent{LinkPort: int32(closed.Addr().(*net.TCPAddr).Port)}, agentapi.OwnAPI)
	g.Expect(reply, err).To(Equal(agentapi.Accepted))
}

func TestAUsedJoinTokenDoesNotHideWhyTheLinkCredentialFails(t *testing.T) {
	hub := &link.Address{Server: "https://hub"}
	routes := Settings{Credentials: []credential.Link{{Token: "stored", APIServer: hub}, {Token: "join", APIServer: hub}}}.routes()
	g, refused := NewWithT(t), apierrors.NewUnauthorized("")
	g.Expect(unlinkedCause(routes, []error{&net.OpError{Err: errors.New("no route")}, refused})).
		To(And(HaveField("Reason", "LinkDown"), HaveField("Message", HaveSuffix("https://hub: no route"))))
	g.Expect(unlinkedCause(routes, []error{refused, refused})).To(HaveField("Reason", "LinkCredentialRejected"))
}
