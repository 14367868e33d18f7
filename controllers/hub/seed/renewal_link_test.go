package seed

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestACredentialOverTheLinkNeverChangesWhomTheHubTrusts(t *testing.T) {
	g, secret := NewWithT(t), &corev1.Secret{}
	answer := func(token, authority string) []byte {
		file, err := kubeconfig.Encode("east", clientcmdapi.AuthInfo{Token: token}, clientcmdapi.Cluster{Server: "https://" + authority, CertificateAuthorityData: []byte(authority)})
		g.Expect(err).NotTo(HaveOccurred())
		encoded, _ := json.Marshal(credential.Credential{Kubeconfig: file, RenewFor: "1h"})
		return encoded
	}
	g.Expect(storeAnswer(answer("first", "spoke"), secret, "key")).To(Succeed())
	g.Expect(storeAnswer(answer("second", "impostor"), secret, "key")).To(Succeed())
	g.Expect(storeAnswer([]byte("{}"), secret, "key")).NotTo(Succeed())
	g.Expect(kubeconfig.Decode(secret.Data["key"])).To(And(
		HaveField("User.Token", "second"), HaveField("Cluster.Server", "https://spoke"), HaveField("Cluster.CertificateAuthorityData", BeEquivalentTo("spoke")),
	))
}

func TestTheHubAsksOnlyForACredentialThatItLacksOrHasStoredItself(t *testing.T) {
	const rejected = `status: {credential: {secretVersion: "7"}, conditions: {KubeconfigValid: {reason: CredentialExpired}}}`
	const ours = `{metadata: {resourceVersion: "7", annotations: {seedbed.dev/renew-for: 1h}}, data: {key: eA==}}`
	for name, tc := range map[string]struct {
		seed, secret string
		asks         bool
	}{
		"no Secret":           {`{spec: {connection: {tunnel: true}}}`, `{}`, true},
		"a direct Seed":       {`{}`, `{}`, false},
		"a working one":       {`{spec: {connection: {tunnel: true}}}`, ours, false},
		"an expired one":      {`{spec: {connection: {managedCluster: {name: a}}}, ` + rejected + `}`, ours, true},
		"one written by hand": {`{spec: {connection: {tunnel: true}}, ` + rejected + `}`, `{metadata: {resourceVersion: "7"}, data: {key: eA==}}`, false},
		"another key's":       {`{spec: {connection: {tunnel: true}}}`, `{data: {other: eA==}}`, false},
	} {
		NewWithT(t).Expect(needsCredentialOverLink(sandboxtest.Decode[seedbed.Seed](tc.seed), sandboxtest.Decode[corev1.Secret](tc.secret), "key")).To(Equal(tc.asks), name)
	}
}
