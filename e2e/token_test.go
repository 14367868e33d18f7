package e2e

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func newToken(args ...string) string {
	GinkgoHelper()
	return harness.LastLine(harness.Success(cli(append([]string{"token", "create"}, args...)...)))
}

// bearerOf returns a client of the hub that has a join token's permissions.
func bearerOf(token string) client.Client {
	GinkgoHelper()
	_, payload, _ := strings.Cut(token, ".")
	data, err := base64.RawURLEncoding.DecodeString(payload)
	Expect(err).NotTo(HaveOccurred())
	var parts struct{ Bearer string }
	Expect(json.Unmarshal(data, &parts)).To(Succeed())

	config := rest.AnonymousClientConfig(hub.Config)
	config.BearerToken = parts.Bearer
	bearer, err := client.New(config, client.Options{Scheme: hub.Client.Scheme(), Mapper: hub.Client.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	return bearer
}

var _ = Describe("A join token", disruptive, func() {
	It("declares its Seed, and can do nothing but hand over that Seed's credential", func() {
		bearer := bearerOf(newToken("extra", "--label", "tier=low", "--datacenter", "gpu:pool=gpu"))
		DeferCleanup(func() {
			harness.Success(cli("leave", "extra"))
			awaitGone(hub, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "join-extra"}})
		})
		seed := awaitOn(hub, newSeed("extra"), beInvalid("KubeconfigMissing"), HaveField("Labels", HaveKeyWithValue("tier", "low")),
			HaveField("Spec.Datacenters", HaveKeyWithValue("gpu", HaveField("NodeSelector", HaveKey("pool")))))

		handover := func(name string, change func(*corev1.Secret)) error {
			secret := secretOf(name)
			secret.Annotations, secret.Data = map[string]string{seedbed.RenewForAnnotation: "1h"}, map[string][]byte{"kubeconfig": []byte("x")}
			change(secret)
			return bearer.Update(ctx, secret)
		}
		Eventually(handover).WithArguments("extra", func(*corev1.Secret) {}).Should(Succeed())

		own := secretOf("extra")
		for what, err := range map[string]error{
			"read its Secret":   bearer.Get(ctx, client.ObjectKeyFromObject(own), &corev1.Secret{}),
			"patch it":          bearer.Patch(ctx, own, mergePatch(`{}`)),
			"list Secrets":      bearer.List(ctx, &corev1.SecretList{}, client.InNamespace(own.Namespace)),
			"create one":        bearer.Create(ctx, secretOf("another")),
			"replace another's": handover(near.Name, func(*corev1.Secret) {}),
			"alter its Seed":    bearer.Patch(ctx, seed, mergePatch(`{"metadata":{"labels":{"tier":"trusted"}}}`)),
			"create a Seed":     bearer.Create(ctx, newSeed("another")),
		} {
			Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"), what)
		}
		Expect(handover("extra", func(s *corev1.Secret) { s.Finalizers = []string{"a.test/b"} })).To(MatchError(ContainSubstring("may only hand over")))
		Expect(handover("extra", func(s *corev1.Secret) { s.Type = "other" })).To(MatchError(ContainSubstring("immutable")))
	})

	It("is refused by the seedlet with the cause, works once that is fixed, and works only once", Label("local"), func() {
		leaveForSpec(far)
		DeferCleanup(restart, far)
		file := harness.WriteFile("token", "")
		offer := func(token string) { Expect(os.WriteFile(file, []byte(token), 0o600)).To(Succeed()) }
		start := func(server string) {
			Expect(far.Restart(ctx, "--join-token-file", file, "--seed", far.Name, "--spoke-server", server)).To(Succeed())
		}
		registered := func(status metav1.ConditionStatus, reason string, words ...string) {
			GinkgoHelper()
			awaitOn(far, theSeedlet(), haveCondition("Registered", status, reason, words...))
		}

		By("another Seed's token")
		offer(newToken("extra"))
		DeferCleanup(func() { harness.Success(cli("leave", "extra")) })
		start("https://127.0.0.1:1")
		registered("False", "OtherSeedsToken", "extra")

		By("a Seed that Git declared, and an address that the hub cannot reach")
		declared := newSeed(far.Name)
		declared.Spec.Connection.KubeconfigSecretRef = &seedbed.SecretKeyRef{Name: "from-git", Key: "config"}
		Expect(hub.Client.Create(ctx, declared)).To(Succeed())
		DeferCleanup(func() { harness.Success(cli("leave", far.Name)) })
		token := newToken(far.Name)
		offer("\uFEFF" + token + "\r\n")
		registered("False", "AwaitingHub", "https://127.0.0.1:1")
		awaitOn(hub, declared, haveSeedCondition("Reachable", "False", "ProbeFailed"))

		By("the same token, with the right address")
		start(far.InternalServer)
		registered("True", "Joined")
		Expect(awaitHealthy(far).Generation).To(Equal(declared.Generation))
		awaitGone(hub, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "join-" + far.Name}})

		By("a restart with the used token")
		start(far.InternalServer)
		remove(hub, run("box", on(far)))
		registered("True", "Joined")

		By("the used token, after leaving")
		harness.Success(cli("leave", far.Name))
		start(far.InternalServer)
		registered("False", "TokenRejected", "has been used")
		offer(newToken(far.Name))
		awaitHealthy(far)
	})
})
