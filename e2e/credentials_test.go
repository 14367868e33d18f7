package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// editCredential returns a changed copy of the hub's kubeconfig for a spoke.
func editCredential(spoke *devfleet.Cluster, change func(*clientcmdapi.AuthInfo, *clientcmdapi.Cluster)) []byte {
	GinkgoHelper()
	return editKubeconfig(credentialOf(spoke), change)
}

func editKubeconfig(kubeconfig []byte, change func(*clientcmdapi.AuthInfo, *clientcmdapi.Cluster)) []byte {
	GinkgoHelper()
	config, err := clientcmd.Load(kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	current := config.Contexts[config.CurrentContext]
	change(config.AuthInfos[current.AuthInfo], config.Clusters[current.Cluster])
	data, err := clientcmd.Write(*config)
	Expect(err).NotTo(HaveOccurred())
	return data
}

func adminCredential(cluster *devfleet.Cluster, server string) []byte {
	GinkgoHelper()
	own, err := os.ReadFile(cluster.Kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	return editKubeconfig(own, func(_ *clientcmdapi.AuthInfo, entry *clientcmdapi.Cluster) { entry.Server = server })
}

// newCredential creates another ServiceAccount on the spoke with the hub's permissions, minus one verb if that is given.
func newCredential(spoke *devfleet.Cluster, name, withoutVerb string) (*corev1.ServiceAccount, []byte) {
	GinkgoHelper()
	name = namespace + "-" + name
	account := create(spoke, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: name}})
	rules := awaitOn(spoke, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "seedbed-hub-access"}}).Rules
	for i := range rules {
		rules[i].Verbs = slices.DeleteFunc(rules[i].Verbs, func(verb string) bool { return verb == withoutVerb })
	}
	create(spoke, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules})
	create(spoke, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: account.Namespace, Name: name}},
	})
	token := &authenticationv1.TokenRequest{}
	Expect(spoke.Client.SubResource("token").Create(ctx, account, token)).To(Succeed())
	return account, editCredential(spoke, func(user *clientcmdapi.AuthInfo, _ *clientcmdapi.Cluster) { user.Token = token.Status.Token })
}

var _ = Describe("A Seed's kubeconfig", disruptive, func() {
	It("is Invalid while it is missing or does not parse", func() {
		seed := create(hub, newSeed("extra"))
		awaitOn(hub, seed, beInvalid("KubeconfigMissing", "seedbed-system/seed-extra does not exist"))
		secret := create(hub, secretOf("extra"))
		awaitOn(hub, seed, beInvalid("KubeconfigMissing", `key "kubeconfig"`, "has no"))
		patch(hub, secret, `{"stringData":{"kubeconfig":"clusters: ["}}`)
		awaitOn(hub, seed, beInvalid("KubeconfigUnparsable"), HaveField("Status.Message", ContainSubstring("does not parse")))
	})

	It("may not run a program", Label("local"), func() {
		proof := filepath.Join(GinkgoT().TempDir(), "ran")
		seed := register("extra", editCredential(far, func(user *clientcmdapi.AuthInfo, _ *clientcmdapi.Cluster) {
			user.Token, user.Exec = "", &clientcmdapi.ExecConfig{
				APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never", Command: "touch", Args: []string{proof},
			}
		}))
		awaitOn(hub, seed, beInvalid("KubeconfigUnsafe", "exec"))
		Expect(proof).NotTo(BeAnExistingFile())
	})

	It("is Invalid if the spoke rejects it, or is not the server that it names", func() {
		rejected := register("rejected", editCredential(far, func(user *clientcmdapi.AuthInfo, _ *clientcmdapi.Cluster) { user.Token = "wrong" }))
		untrusted := register("untrusted", editCredential(far, func(_ *clientcmdapi.AuthInfo, cluster *clientcmdapi.Cluster) {
			cluster.CertificateAuthorityData = near.Config.CAData
		}))
		awaitOn(hub, rejected, beInvalid("CredentialRejected"))
		awaitOn(hub, untrusted, beInvalid("CertificateUntrusted"))
	})

	It("may not lead to the hub's own cluster", func() {
		awaitOn(hub, register("extra", adminCredential(hub, hub.InternalServer)), beInvalid("HubCluster"))
	})

	It("may not lead to another Seed's cluster, before or after a restart", func() {
		direct := adminCredential(far, far.InternalServer)
		twin := awaitOn(hub, register("a-twin", direct), beInvalid("DuplicateCluster", far.Name))
		restart(hub)
		run("box", on(far))
		Consistently(fetch(hub, twin)).Should(beInvalid("DuplicateCluster", far.Name))

		By("leaving the first Seed alone when the second is deleted")
		remove(hub, twin)
		Expect(fetch(far, theSeedlet())()).To(HaveField("Spec.Seed", far.Name))
	})

	It("may not change to another cluster, and nothing is lost while it does", func() {
		sandbox, original := run("box", on(far)), credentialOf(far)
		swapCredential(far, credentialOf(near))
		awaitOn(hub, seedOf(far), beInvalid("ClusterChanged"))
		await(sandbox, inPhase("Running"), haveCondition("Ready", "Unknown", "SeedUnreachable"))

		swapCredential(far, original)
		await(sandbox, beRunning(), HaveField("Status.PodInfo", sandbox.Status.PodInfo))
		expectNothingLeft(near)
	})

	It("may not lead to a spoke of another fleet", func() {
		patchForSpec(far, theSeedlet(), `{"spec":{"fleetID":"another"}}`, fmt.Sprintf(`{"spec":{"fleetID":%q}}`, awaitOn(hub, theFleet()).Spec.ID))
		awaitOn(hub, seedOf(far), beInvalid("OtherFleet", "another"))
		Expect(fetch(far, theSeedlet())()).To(HaveField("Spec.FleetID", "another"))
	})

	It("can be rotated with no restart and no outage", Label("local"), func() {
		first, firstCredential := newCredential(far, "first", "")
		second, secondCredential := newCredential(far, "second", "")
		usedBy := func(account *corev1.ServiceAccount) {
			GinkgoHelper()
			attempt := 0
			Eventually(func() []string {
				attempt++
				run(fmt.Sprintf("%s-%d", account.Name, attempt), on(far))
				return writesBySeedbed(far)
			}).Should(ContainElement(HavePrefix(account.Name + ": create sandboxes")))
		}
		before := awaitHealthy(far).Status.Conditions[seedbed.SeedReachable].LastTransitionTime
		// The seedlet grants access to a new namespace only to the hub's usual ServiceAccount.
		run("before", on(far))
		swapCredential(far, firstCredential)
		usedBy(first)
		swapCredential(far, secondCredential)
		usedBy(second)
		remove(far, first)
		run("after", on(far))
		Expect(awaitHealthy(far).Status.Conditions[seedbed.SeedReachable].LastTransitionTime).To(Equal(before))

		By("turning Invalid once the credential in use is revoked")
		remove(far, second)
		awaitOn(hub, seedOf(far), beInvalid("CredentialRejected"))
	})

	It("that can probe but not watch makes the Seed unreachable", func() {
		_, blind := newCredential(far, "blind", "watch")
		swapCredential(far, blind)
		awaitOn(hub, seedOf(far), seedInPhase("Unhealthy"), haveSeedCondition("Reachable", "False", "WatchFailed", "forbidden"))
		run("box", on(near))
	})
})
