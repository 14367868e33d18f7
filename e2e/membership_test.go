package e2e

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func join(name string, spoke *devfleet.Cluster, flags ...string) (string, error) {
	return cli(append([]string{"join", name, "--spoke-kubeconfig", spoke.Kubeconfig}, flags...)...)
}

// rejoin joins a spoke again, with the fleet's original settings.
func rejoin(spoke *devfleet.Cluster) {
	GinkgoHelper()
	harness.Success(join(spoke.Name, spoke, "--tunnel=false", "--spoke-server", spoke.InternalServer))
}

// leaveForSpec removes a spoke from the fleet, until the spec ends or joins it again.
func leaveForSpec(spoke *devfleet.Cluster, flags ...string) string {
	GinkgoHelper()
	DeferCleanup(rejoin, spoke)
	return harness.Success(cli(append([]string{"leave", spoke.Name}, flags...)...))
}

// asUser writes a copy of the cluster's kubeconfig with its user changed.
func asUser(cluster *devfleet.Cluster, change func(*clientcmdapi.AuthInfo)) string {
	GinkgoHelper()
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	change(config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo])
	path := harness.WriteFile("kubeconfig", "")
	Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
	return path
}

var _ = Describe("seedbed join", disruptive, func() {
	It("is safe to repeat, from a kubeconfig with an exec plugin that never reaches the hub", func() {
		sandbox := run("box", on(far))
		plugin := asUser(far, func(user *clientcmdapi.AuthInfo) {
			answer := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q,"clientCertificateData":%q,"clientKeyData":%q}}`,
				user.Token, user.ClientCertificateData, user.ClientKeyData)
			*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
				APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never", Command: "cat", Args: []string{harness.WriteFile("answer.json", answer)},
			}}
		})
		DeferCleanup(func() { patch(hub, seedOf(far), `{"metadata":{"labels":null},"spec":{"country":null}}`) })
		Expect(cli("join", far.Name, "--spoke-kubeconfig", plugin, "--label", "region=north", "--country", "SE", "--adopt-namespace", namespace)).
			To(And(ContainSubstring(far.InternalServer), ContainSubstring("has joined")))

		Expect(fetch(hub, seedOf(far))()).To(And(seedInPhase("Healthy"), HaveField("Labels", HaveKey("region")), HaveField("Spec.Country", "SE")))
		Expect(fetch(far, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})()).To(HaveField("Labels", HaveKey(seedbed.AdoptedLabel)))
		Expect(string(credentialOf(far))).NotTo(Or(ContainSubstring("exec:"), ContainSubstring("client-key")))
		Expect(fetch(hub, sandbox)()).To(HaveField("ResourceVersion", sandbox.ResourceVersion))
	})

	It("refuses, before it changes anything, what cannot work", func() {
		Expect(harness.Failure(join(near.Name, far))).To(ContainSubstring("already connected to another cluster"))
		Expect(harness.Failure(join("extra", far))).To(ContainSubstring("already Seed " + far.Name))
		Expect(harness.Failure(join("extra", hub))).To(ContainSubstring("hub's own cluster"))
		Expect(harness.Failure(join("Bad_Name", far))).To(ContainSubstring("metadata.name"))
		Expect(harness.Failure(join(far.Name, far, "--spoke-server", "spoke:6443"))).To(ContainSubstring("https://host:6443"))
		Expect(harness.Failure(join(far.Name, far, "--set", "replica=2"))).To(ContainSubstring("replica"))
		Expect(harness.Failure(cli("join", "extra", "--spoke-kubeconfig", harness.WriteFile("empty", "")))).To(ContainSubstring("names no cluster"))
		Expect(harness.Failure(cli("join", far.Name, "--spoke-kubeconfig", asUser(far, func(user *clientcmdapi.AuthInfo) { user.Impersonate = "nobody" })))).
			To(ContainSubstring(`"nobody" cannot get`))
		Expect(harness.Failure(cli("token", "create", far.Name))).To(ContainSubstring("already connected"))
		Expect(harness.Failure(harness.Run(ctx, binary, "install", "--kubeconfig", far.Kubeconfig))).To(ContainSubstring("is a spoke"))
		Expect(hub.Client.Get(ctx, client.ObjectKey{Name: "extra"}, &seedbed.Seed{})).To(MatchError(ContainSubstring("not found")))
	})

	It("keeps no value that the cluster refuses", func() {
		for value, refused := range map[string]string{"monitoring.serviceMonitor=true": "ServiceMonitor", "resources.requests.memory=lots": "Deployment"} {
			Expect(harness.Failure(cli("install", "--set", value))).To(ContainSubstring("the cluster refused " + refused))
		}
		harness.Success(cli("install"))
	})

	It("refuses another fleet's spoke, and another product's CRD, until that is fixed", func() {
		leaveForSpec(far)
		patch(far, theSeedlet(), `{"spec":{"fleetID":"another"}}`)
		Expect(harness.Failure(join(far.Name, far))).To(ContainSubstring("another fleet"))
		Expect(far.Client.Delete(ctx, theSeedlet())).To(Succeed())

		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "sandboxes.agents.kruise.io"}}
		patchForSpec(far, crd, `{"metadata":{"labels":null}}`, `{"metadata":{"labels":{"app.kubernetes.io/part-of":"seedbed"}}}`)
		Expect(harness.Failure(join(far.Name, far))).To(And(ContainSubstring("another product"), ContainSubstring("--sandbox-runtime=external")))
	})

	It("waits for a new spoke that the hub cannot reach yet", Label("local"), func() {
		leaveForSpec(far)
		Expect(far.Refuse()).To(Succeed())
		DeferCleanup(far.Heal)
		session := admin().start(nil, "join", far.Name, "--spoke-kubeconfig", far.Kubeconfig, "--spoke-server", far.InternalServer)
		Eventually(session).Should(gbytes.Say("Waiting for the spoke to answer the hub"))
		Expect(far.Heal()).To(Succeed())
		Eventually(session).Should(gexec.Exit(0))
		run("box", on(far))
	})

	It("names an address that the hub cannot reach, and puts back the one that worked", func() {
		Expect(harness.Failure(join(far.Name, far, "--spoke-server", "https://127.0.0.1:1"))).
			To(And(ContainSubstring("https://127.0.0.1:1"), ContainSubstring("connection refused")))
		Expect(string(credentialOf(far))).To(ContainSubstring(far.InternalServer))
		run("box", on(far))
	})
})

var _ = Describe("The hub's credential for a spoke", disruptive, func() {
	account := func() *corev1.ServiceAccount {
		return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seedbed-hub-access"}}
	}

	It("shows the expiry that was really granted", Label("local"), func() {
		// The local backend caps tokens at two days, as managed clusters do. The hub asks for seven.
		Expect(awaitHealthy(far)).To(And(
			HaveField("Status.Credential.Expires.Time", BeTemporally("~", time.Now().Add(48*time.Hour), time.Hour)),
			haveSeedCondition("KubeconfigValid", "True", "Accepted", "expires at")))
		Expect(awaitOn(hub, secretOf(far.Name)).Annotations).To(HaveKeyWithValue(seedbed.RenewForAnnotation, "168h0m0s"))
	})

	It("is rotated and revoked under load, and join replaces it, with no Pod restarted", func() {
		before, first := credentialOf(far), run("first", on(far))
		var load []*agents.Sandbox
		more := func() {
			for range 3 {
				load = append(load, apply(fmt.Sprint("load-", len(load)), on(far)))
			}
		}

		more()
		patch(hub, secretOf(far.Name), `{"metadata":{"annotations":{%q:""}}}`, seedbed.RenewNowAnnotation)
		more()
		renewed := awaitOn(hub, secretOf(far.Name), HaveField("Annotations", Not(HaveKey(seedbed.RenewNowAnnotation))))
		Expect(renewed.Data["kubeconfig"]).NotTo(Equal(before))
		awaitOn(hub, seedOf(far), HaveField("Status.Credential.SecretVersion", renewed.ResourceVersion), seedInPhase("Healthy"))
		Expect(fetch(hub, first)()).To(HaveField("ResourceVersion", first.ResourceVersion), "a rotation is no outage")

		remove(far, account())
		more()
		awaitOn(hub, seedOf(far), beInvalid("CredentialRejected", "seedbed join"))
		more()
		harness.Success(join(far.Name, far))
		for _, sandbox := range load {
			await(sandbox, beRunning())
		}
		await(first, beRunning(), HaveField("Status.PodInfo", first.Status.PodInfo))
	})

	It("can be one that never expires", func() {
		DeferCleanup(func() {
			harness.Success(join(far.Name, far, "--credential-ttl", "168h"))
			awaitGone(far, &corev1.Secret{ObjectMeta: account().ObjectMeta})
		})
		harness.Success(join(far.Name, far, "--permanent-credential"))
		Expect(fetch(hub, seedOf(far))()).To(And(seedInPhase("Healthy"), HaveField("Status.Credential.Expires", BeNil())))

		By("saying that it cannot be renewed")
		patch(hub, secretOf(far.Name), `{"metadata":{"annotations":{%q:""}}}`, seedbed.RenewNowAnnotation)
		events := &corev1.EventList{}
		Eventually(func() (any, error) {
			return events, hub.Client.List(ctx, events, client.MatchingFields{"reason": "NotRenewable"})
		}).Should(HaveField("Items", Not(BeEmpty())))

		By("outliving a join that fails to replace it")
		harness.Failure(join(far.Name, far, "--credential-ttl", "1h", "--spoke-server", "https://127.0.0.1:1"))
		Expect(fetch(far, &corev1.Secret{ObjectMeta: account().ObjectMeta})()).Error().NotTo(HaveOccurred())
		run("box", on(far))
	})

	It("is renewed though the spoke serves no workloads", func() {
		kill(far)
		Expect(far.Client.Delete(ctx, theSeedlet())).To(Succeed())
		restart(hub)
		patch(hub, secretOf(far.Name), `{"metadata":{"annotations":{%q:""}}}`, seedbed.RenewNowAnnotation)
		awaitOn(hub, secretOf(far.Name), HaveField("Annotations", Not(HaveKey(seedbed.RenewNowAnnotation))))
	})

	It("can be written by hand, with a proxy and a server name, and is then left alone", Label("local"), func() {
		leaveForSpec(far)
		proxy, tunnels := connectProxy()
		seed := register("by-hand", editKubeconfig(adminCredential(far, "https://spoke.invalid"), func(_ *clientcmdapi.AuthInfo, cluster *clientcmdapi.Cluster) {
			cluster.ProxyURL, cluster.TLSServerName = proxy, "localhost"
		}))
		remove(hub, run("box", selecting(seedbed.SeedLabel+"=by-hand")))
		Expect(tunnels()).To(BeNumerically(">", 0))

		remove(hub, seed)
		Expect(fetch(hub, secretOf("by-hand"))()).Error().NotTo(HaveOccurred())
	})
})

var _ = Describe("seedbed leave", disruptive, func() {
	It("waits while workloads remain, names them, and then deletes the credential", func() {
		sandbox := run("box", on(far))
		DeferCleanup(rejoin, far)
		Expect(harness.Failure(cli("leave", far.Name, "--timeout", "3s"))).To(And(ContainSubstring(namespace+"/box"), ContainSubstring("--keep-workloads")))
		awaitOn(hub, seedOf(far), seedInPhase("Terminating"), HaveField("Status.Message", ContainSubstring("seedbed leave "+far.Name)))
		Expect(fetch(hub, sandbox)()).To(beRunning())
		Expect(harness.Failure(cli("uninstall"))).To(ContainSubstring("workloads exist"))

		remove(hub, sandbox)
		awaitGone(hub, seedOf(far))
		awaitGone(hub, secretOf(far.Name))
		Expect(fetch(far, theSeedlet())()).To(HaveField("Spec.FleetID", ""))

		By("letting the spoke come back under the longest legal name")
		long := strings.Repeat("s", 63)
		harness.Success(join(long, far, "--spoke-server", far.InternalServer))
		remove(hub, run("box", selecting(seedbed.SeedLabel+"="+long)))
		harness.Success(cli("leave", long))
	})

	It("with --keep-workloads leaves them running, places them nowhere else, and manages them again after a join", func() {
		kept, dropped := run("kept", on(far)), run("dropped", on(far))
		patch(hub, kept, `{"metadata":{"annotations":{%q:null}}}`, seedbed.SeedSelectorAnnotation)
		Expect(leaveForSpec(far, "--keep-workloads")).To(And(ContainSubstring("may still run"), ContainSubstring(namespace+"/kept")))
		await(kept, haveCondition("Placed", "False", "SeedLeft", far.Name), haveCondition("Ready", "Unknown", "SeedLeft"))

		remove(hub, dropped)
		Consistently(names).WithArguments(near, &agents.SandboxList{}).Should(BeEmpty())
		Expect(fetch(far, podOf(dropped))()).To(HaveField("DeletionTimestamp", BeNil()))
		Expect(harness.Failure(harness.Run(ctx, binary, "uninstall", "--kubeconfig", far.Kubeconfig))).To(ContainSubstring("workloads exist"))

		rejoin(far)
		await(kept, beRunning(), haveCondition("Placed", "True", "Bound"), HaveField("Status.PodInfo", kept.Status.PodInfo))
		remove(hub, kept)
		remove(far, dropped)
		expectNothingLeft(far)
	})

	It("with --force ends the wait for a dead spoke, and says what may remain", func() {
		stuck, left := run("stuck", on(far)), run("left", on(far))
		DeferCleanup(func() { remove(far, stuck); remove(far, left) })
		Expect(far.Refuse()).To(Succeed())
		awaitOn(hub, seedOf(far), seedInPhase("Unhealthy"))
		Expect(hub.Client.Delete(ctx, stuck)).To(Succeed())

		dead := harness.WriteFile("dead", string(adminCredential(far, "https://127.0.0.1:1")))
		output := leaveForSpec(far, "--force", "--spoke-kubeconfig", dead)
		Expect(far.Heal()).To(Succeed())
		Expect(output).To(And(ContainSubstring(namespace+"/left"), ContainSubstring("unreachable"), ContainSubstring("uninstall --force")))
		awaitGone(hub, stuck)
		remove(hub, await(left, haveCondition("Placed", "False", "SeedLeft")))
	})
})
