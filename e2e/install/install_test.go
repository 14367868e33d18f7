// Package install follows an admin from empty kind clusters to a fleet, and back.
package install

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func TestInstall(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	RunSpecs(t, "Installing on kind")
}

const (
	artifacts = "../../_artifacts/install"
	charts    = "../../manifests/charts/"
	system    = "--namespace=seedbed-system"
	// nextImage is the present code, with the next minor version.
	nextImage = "seedbed:next"
	// releasedImage is built from the last release.
	releasedImage = "seedbed:released"
)

var _ = Describe("An admin", Ordered, func() {
	ctx := context.Background()
	var (
		binary, releasedBinary  string
		fleet                   *devfleet.Fleet
		hub, byCommand, byChart *devfleet.Cluster
		pods, before            string
	)

	on := func(cluster *devfleet.Cluster, program string, args ...string) (string, error) {
		return harness.Run(ctx, program, append([]string{"--kubeconfig=" + cluster.Kubeconfig}, args...)...)
	}
	must := func(cluster *devfleet.Cluster, program string, args ...string) string {
		GinkgoHelper()
		return harness.Success(on(cluster, program, args...))
	}
	field := func(cluster *devfleet.Cluster, path string, what ...string) func() (string, error) {
		return func() (string, error) {
			return on(cluster, "kubectl", append([]string{"get", "-o", "jsonpath=" + path}, what...)...)
		}
	}
	sandbox := func(name, seed string) string {
		return harness.WriteFile(name+".yaml", fmt.Sprintf(`apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata: {name: %s, namespace: team, annotations: {seedbed.dev/seed-selector: seedbed.dev/seed=%s}}
spec: {template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: "busybox:1.37", command: [sleep, inf]}]}}}`, name, seed))
	}
	run := func(name, seed string) {
		GinkgoHelper()
		must(hub, "kubectl", "apply", "-f", sandbox(name, seed))
		must(hub, "kubectl", "wait", "--namespace=team", "--for=condition=Ready", "--timeout=2m", "sandbox/"+name)
	}
	// podIdentity changes if a Sandbox's Pod is replaced, or its container is restarted.
	podIdentity := func(spoke *devfleet.Cluster, name string) string {
		GinkgoHelper()
		return harness.Success(field(spoke, "{.metadata.uid} {.status.containerStatuses[0].containerID}", "--namespace=team", "pod/"+name)())
	}
	firstPods := func() string {
		GinkgoHelper()
		return podIdentity(byCommand, "old") + podIdentity(byCommand, "one") + podIdentity(byChart, "two")
	}
	inventory := func() string {
		GinkgoHelper()
		var all string
		for _, cluster := range fleet.Clusters() {
			all += must(cluster, "kubectl", "get", "-o", "name",
				"namespaces,crds,apiservices,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings")
		}
		return all
	}
	leader := func() string {
		GinkgoHelper()
		return harness.Success(field(hub, "{.spec.holderIdentity}", system, "lease/seedbed-hub")())
	}
	seedPhases := func() (string, error) { return field(hub, "{.items[*].status.phase}", "seeds")() }
	installWithAbsentImage := func() {
		GinkgoHelper()
		// On a busy machine, the first attempt can time out while it is still applying the chart.
		Eventually(func() string {
			return harness.Failure(on(hub, binary, "install", "--image", "absent:1", "--set", "image.pullPolicy=Never", "--timeout", "20s"))
		}).Should(ContainSubstring("the image cannot be pulled"))
	}

	BeforeAll(func() {
		binary = harness.Program(ctx)
		var major, minor int
		Expect(fmt.Sscanf(harness.Success(harness.Run(ctx, binary, "version")), "v%d.%d", &major, &minor)).To(Equal(2))
		harness.Success(harness.Run(ctx, "make", "-C", "../..", "image", "IMAGE="+nextImage, fmt.Sprintf("VERSION=v%d.%d.0", major, minor+1)))

		releasedBinary = filepath.Join(harness.MakeReleased(ctx, "build", "image", "IMAGE="+releasedImage), "bin", "seedbed")
		fleet = harness.StartFleet(ctx, artifacts, devfleet.Options{Backend: devfleet.Kind, Spokes: 2, Bare: true, LoadImages: []string{nextImage, releasedImage}})
		hub, byCommand, byChart = fleet.Hub(), fleet.Spokes()[0], fleet.Spokes()[1]
		before = inventory()
	})
	JustAfterEach(func() { harness.DumpOnFailure(ctx, fleet, artifacts) })

	It("starts with the last release, and a workload on it", func() {
		must(hub, releasedBinary, "install", "--image", releasedImage, "--fleet-id", "story")
		harness.JoinWithRelease(ctx, releasedBinary, hub, byCommand, "east", "--image", releasedImage)
		must(hub, "kubectl", "create", "namespace", "team")
		run("old", "east")
		pods = podIdentity(byCommand, "old")
	})

	It("upgrades the hub by command, once the image's name is right", func() {
		installWithAbsentImage()
		must(hub, binary, "install", "--image", "seedbed", "--fleet-id", "story")
		Expect(field(hub, "{.status.readyReplicas}", system, "deployment/seedbed-hub")()).To(Equal("2"))
		Expect(podIdentity(byCommand, "old")).To(Equal(pods))
	})

	It("upgrades that spoke by command with no container restarted, and runs a real container on it", func() {
		Expect(on(hub, binary, "join", "east", "--spoke-kubeconfig", byCommand.Kubeconfig, "--image", "seedbed", "--adopt-namespace", "default")).
			NotTo(ContainSubstring(`"seedbed join"`))
		Expect(field(byCommand, "{.spec.template.spec.containers[0].image}", system, "deployment/seedbed-seedlet")()).NotTo(Equal(releasedImage))
		Expect(on(hub, binary, "exec", "--namespace=team", "old", "--", "hostname")).To(Equal("old\n"))
		Expect(podIdentity(byCommand, "old")).To(Equal(pods))
		Expect(on(hub, binary, "run", "box", "--image", "busybox:1.37", "--rm", "--", "echo", "the README's")).To(ContainSubstring("the README's\n"))
		run("one", "east")
		Expect(on(byCommand, "kubectl", "exec", "--namespace=team", "one", "--", "echo", "inside")).To(Equal("inside\n"))
		Expect(on(hub, binary, "exec", "--namespace=team", "one", "--", "hostname")).To(Equal("one\n"))
		must(hub, binary, "doctor")
	})

	It("switches the gateway off and on", func() {
		must(hub, binary, "install", "--set", "gateway.enabled=false")
		Expect(harness.Failure(on(hub, binary, "logs", "--namespace=team", "one"))).To(ContainSubstring("gateway is off or down"))
		must(hub, binary, "install", "--set", "gateway.enabled=true,monitoring.dashboard=true")
		Eventually(on).WithArguments(hub, binary, "exec", "--namespace=team", "one", "--", "hostname").Should(Equal("one\n"))
	})

	It("joins the other by chart and token, which the hub then revokes", func() {
		token := harness.LastLine(must(hub, binary, "token", "create", "west", "--location", "Lisbon"))
		must(byChart, "helm", "install", "seedlet", charts+"seedbed-seedlet", system, "--create-namespace", "--set", "join.token="+token, "--wait")
		Eventually(seedPhases).Should(Equal("Healthy Healthy"))
		Eventually(field(hub, "{.items[*].metadata.name}", system, "serviceaccounts")).ShouldNot(ContainSubstring("join-west"))

		By("restarting with the used token")
		must(byChart, "kubectl", "delete", "pods", "--all", system)
		run("two", "west")
		Expect(field(byChart, `{.status.conditions[?(@.type=="Registered")].reason}`, "seedlet/default")()).To(Equal("Joined"))
		pods = firstPods()
	})

	It("deletes the leading hub Pod, and has new work placed within 20 s", func() {
		old, began := leader(), time.Now()
		must(hub, "kubectl", "delete", "pod", old, system, "--wait=false")
		Eventually(leader, 20*time.Second).Should(And(Not(BeEmpty()), Not(Equal(old))))
		must(hub, "kubectl", "apply", "-f", sandbox("three", "east"))
		Eventually(field(hub, `{.metadata.labels.seedbed\.dev/seed}`, "--namespace=team", "sandbox/three"), 20*time.Second-time.Since(began)).Should(Equal("east"))
		AddReportEntry("From the leader's deletion to a placement", time.Since(began).Round(100*time.Millisecond))
		Expect(firstPods()).To(Equal(pods))
	})

	It("upgrades the hub by Helm, CRDs included, and the older seedlets stay Healthy", func() {
		const description = "{.spec.versions[0].schema.openAPIV3Schema.description}"
		must(hub, "kubectl", "patch", "crd/seeds.seedbed.dev", "--type=json",
			"--patch", `[{"op":"replace","path":"/spec/versions/0/schema/openAPIV3Schema/description","value":"outdated"}]`)
		values := harness.WriteFile("values.yaml", harness.Success(field(hub, `{.data.values\.yaml}`, system, "configmap/seedbed-hub-values")()))
		must(hub, "helm", "upgrade", "--install", "hub", charts+"seedbed-hub", system, "--take-ownership", "--force-conflicts",
			"--values", values, "--set", "image.tag=next", "--wait")
		must(hub, "kubectl", "delete", system, "configmap/seedbed-hub-values")
		Expect(field(hub, description, "crd/seeds.seedbed.dev")()).NotTo(Equal("outdated"))

		seedlet := harness.Success(field(hub, "{.status.versions.seedlet}", "seed/west")())
		Eventually(field(hub, "{.status.hubVersion}", "fleet/default")).ShouldNot(Equal(seedlet))
		run("four", "west")
		Expect(seedPhases()).To(Equal("Healthy Healthy"))
		Expect(harness.Failure(on(hub, binary, "install"))).To(ContainSubstring("installed by Helm"))

		By("upgrading a seedlet")
		must(byChart, "helm", "upgrade", "seedlet", charts+"seedbed-seedlet", system, "--reuse-values", "--set", "image.tag=next", "--wait")
		Eventually(field(hub, "{.status.versions.seedlet}", "seed/west")).ShouldNot(Equal(seedlet))
		Expect(firstPods()).To(Equal(pods))
	})

	It("removes the hub's chart and installs it again, and loses nothing", func() {
		configMaps := field(hub, "{.items[*].metadata.name}", system, "configmaps")
		Expect(configMaps()).To(ContainSubstring("seedbed-"), "that of the dashboard, which the command made")
		must(hub, "helm", "uninstall", "hub", system, "--wait")
		Expect(configMaps()).NotTo(ContainSubstring("seedbed-"))
		Expect(on(hub, "kubectl", "get", "--namespace=team", "sandboxes")).To(ContainSubstring("four"))
		must(hub, "helm", "install", "hub", charts+"seedbed-hub", system, "--set", "fleetID=story,image.tag=next", "--wait")
		run("five", "east")
		Expect(firstPods()).To(Equal(pods))
	})

	It("replaces a revoked credential of the Helm-installed spoke with join", func() {
		must(byChart, "kubectl", "delete", "serviceaccount", "seedbed-hub-access", system)
		Eventually(seedPhases).Should(Equal("Healthy Invalid"))
		Expect(on(byChart, binary, "doctor")).To(ContainSubstring("seedbed-hub-access does not exist"))
		must(hub, binary, "join", "west", "--spoke-kubeconfig", byChart.Kubeconfig)
		run("six", "west")
		Expect(firstPods()).To(Equal(pods))
	})

	It("joins the Helm-installed spoke again as a tunnelled Seed, by chart and token", func() {
		must(hub, binary, "leave", "west", "--keep-workloads")
		token := harness.LastLine(must(hub, binary, "token", "create", "west", "--tunnel"))
		must(byChart, "helm", "upgrade", "seedlet", charts+"seedbed-seedlet", system, "--reuse-values", "--set", "join.tunnel=true,join.token="+token, "--wait")
		Eventually(seedPhases).Should(Equal("Healthy Healthy"))
		Expect(field(hub, "{.spec.connection.tunnel}", "seed/west")()).To(Equal("true"))
		Eventually(field(hub, "{.items[*].metadata.name}", system, "serviceaccounts")).ShouldNot(ContainSubstring("join-west"))

		By("replacing every relay")
		must(hub, "kubectl", "rollout", "restart", system, "deployment/seedbed-hub")
		must(hub, "kubectl", "rollout", "status", system, "deployment/seedbed-hub")
		run("seven", "west")
		Eventually(on).WithArguments(hub, binary, "exec", "--namespace=team", "seven", "--", "hostname").Should(Equal("seven\n"))
		Expect(firstPods()).To(Equal(pods))
	})

	It("finds each credential's expiry in a metric", func() {
		Expect(on(hub, "kubectl", "get", "--raw", "/api/v1/namespaces/seedbed-system/pods/"+leader()+":8080/proxy/metrics")).
			To(ContainSubstring(`seedbed_seed_credential_expiry_timestamp_seconds{seed="east"}`))
	})

	It("leaves and uninstalls, with nothing left", func() {
		Expect(harness.Failure(on(hub, binary, "uninstall"))).To(ContainSubstring("Sandbox team/"))
		must(hub, "kubectl", "delete", "namespace", "team")

		must(hub, binary, "leave", "east", "--spoke-kubeconfig", byCommand.Kubeconfig)
		Expect(harness.Failure(on(byChart, binary, "uninstall"))).To(ContainSubstring("seedbed leave west"))
		Expect(harness.Failure(on(hub, binary, "uninstall"))).To(ContainSubstring("with Seeds (west)"))
		must(hub, binary, "uninstall", "--force")
		for _, spoke := range fleet.Spokes() {
			must(spoke, binary, "uninstall", "--delete-namespaces")
		}
		Expect(strings.Fields(inventory())).To(Equal(strings.Fields(before)))
	})

	It("installs on the empty clusters, once the image's name is right", func() {
		installWithAbsentImage()
		must(hub, binary, "install", "--image", "seedbed")
		Expect(on(hub, binary, "join", "east", "--spoke-kubeconfig", byCommand.Kubeconfig)).
			NotTo(ContainSubstring(`"seedbed join"`), "a first join must not advise to join while its seedlet starts")
		Expect(seedPhases()).To(Equal("Healthy"))
	})
})
