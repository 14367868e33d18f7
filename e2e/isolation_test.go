package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// serving makes a container answer HTTP on port 8080.
func serving(d *draft) { d.pod.Spec.Containers[0].Command = []string{"httpd", "-f", "-p", "8080"} }

// apiAddress returns the address of a cluster's API server, as its Pods see it behind the Service kubernetes.
func apiAddress(cluster *devfleet.Cluster) string {
	GinkgoHelper()
	slice := awaitOn(cluster, &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}})
	return fmt.Sprint(slice.Endpoints[0].Addresses[0], " ", *slice.Ports[0].Port)
}

// All addresses in these specs are those of the fleet's own Pods and nodes.
var _ = Describe("A spoke that enforces NetworkPolicy", Label("kind"), func() {
	It("lets a Sandbox reach DNS, its own namespace and what was granted, and nothing else that is private", func() {
		// The Sandbox runs on another node than the API server, because some network plugins let a Pod reach its own node.
		sandbox, neighbour := apply("box", on(far), onWorker), apply("neighbour", on(far), serving, onControlPlane)
		stranger := newSandbox("stranger", on(far), serving, onControlPlane)
		stranger.Namespace = newNamespace()
		create(hub, stranger)
		// This Pod belongs to no tenant, and shows that each address answers.
		control := create(far, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: namespace}, Spec: newDraft("", onWorker).pod.Spec})
		sandbox, neighbour, stranger = await(sandbox, beRunning()), await(neighbour, beRunning()), await(stranger, beRunning())
		awaitOn(far, control, HaveField("Status.Phase", corev1.PodRunning))

		addresses := map[string]string{
			"neighbour": neighbour.Status.SandboxIP + " 8080", "stranger": stranger.Status.SandboxIP + " 8080",
			"api": apiAddress(far), "api-service": "$KUBERNETES_SERVICE_HOST 443", "private": apiAddress(hub),
		}
		reached := func(pod client.Object) []string {
			script := "nslookup kubernetes.default.svc.cluster.local >/dev/null && echo dns &\n"
			for name, address := range addresses {
				script += fmt.Sprintf("nc -w 2 %s -e true && echo %s &\n", address, name)
			}
			return strings.Fields(harness.Success(execute(far, client.ObjectKeyFromObject(pod), "main", script+"wait")))
		}
		Eventually(reached).WithArguments(control).Should(ConsistOf("dns", "neighbour", "stranger", "api", "api-service", "private"))
		Eventually(reached).WithArguments(sandbox).Should(ConsistOf("dns", "neighbour"))
		Consistently(reached).WithArguments(sandbox).Should(HaveEach(BeElementOf("dns", "neighbour")))

		By("opening the granted ranges, except for a Pod of another tenant, whose own policy keeps it closed")
		grant(seedbed.AllowEgressAnnotation, strings.Fields(addresses["private"])[0]+"/32,"+stranger.Status.SandboxIP+"/32")
		Eventually(reached).WithArguments(sandbox).Should(ConsistOf("dns", "neighbour", "private"))
	})

	It("says so to doctor, unless a policy lets the seedlet's probe through", disruptive, func() {
		doctor := func() string {
			output, _ := harness.Run(ctx, binary, "doctor", "--kubeconfig", near.Kubeconfig) // The output says whether it has failed.
			return output
		}
		Expect(doctor()).To(ContainSubstring("ok       The network plugin enforces NetworkPolicy"))
		open := create(near, decode[networkingv1.NetworkPolicy](`{metadata: {namespace: seedbed-system, name: open}, spec: {podSelector: {}, policyTypes: [Egress], egress: [{}]}}`))
		restart(near)
		awaitOn(hub, seedOf(near), HaveField("Status.Capabilities.NetworkPolicy", seedbed.NetworkNotEnforced))
		Expect(doctor()).To(ContainSubstring("A NetworkPolicy did not block a probe's connection"))

		remove(near, open)
		restart(near)
		awaitOn(hub, seedOf(near), HaveField("Status.Capabilities.NetworkPolicy", seedbed.NetworkEnforced))
		policies := &networkingv1.NetworkPolicyList{}
		Expect(near.Client.List(ctx, policies, client.InNamespace(seedbed.SystemNamespace))).To(Succeed())
		Expect(policies.Items).To(BeEmpty())
	})
})
