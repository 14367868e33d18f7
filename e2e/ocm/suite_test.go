// Package ocm tests a fleet of one direct Seed and one that is reached through Open Cluster
// Management. The CRDs are OCM's own, and its work agent is a stand-in.
package ocm

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
	"github.com/seedbed-dev/seedbed/e2e/internal/workagent"
)

const artifacts = "../../_artifacts/ocm"

var (
	ctx                  = context.Background()
	binary, namespace    string
	fleet                *devfleet.Fleet
	hub, dialled, walled *devfleet.Cluster
	agent                *workagent.Agent
)

func TestOCM(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	RunSpecs(t, "Open Cluster Management", Label("ocm"))
}

var _ = BeforeSuite(func() {
	binary = harness.Program(ctx)
	By("running a hub with --ocm normally while OCM's CRDs are missing")
	fleet = harness.StartFleet(ctx, artifacts, devfleet.Options{Binary: binary, Spokes: 1, OCM: true})
	hub, dialled = fleet.Hub(), fleet.Spokes()[0]
	create(hub, `{apiVersion: seedbed.dev/v1alpha1, kind: Seed, metadata: {name: early}, spec: {connection: {managedCluster: {name: early}}}}`)
	await(hub, seed("early"), haveSeedReason("KubeconfigValid", "TransportUnsupported"))
	remove(hub, seed("early"))

	installCRDs()
	restartHub()
	var err error
	walled, err = fleet.StartSpareSpoke(ctx, "walled")
	Expect(err).NotTo(HaveOccurred())
	agent = startAgent(walled, walled.Name)
	register(walled.Name, `{seedbed.dev/enabled: "true", region: eu}`)

	By("installing the seedlet by ManifestWork, and running the program beside its simulated Pod")
	await(walled, &appsv1.Deployment{ObjectMeta: in("seedbed-system", "seedbed-seedlet")}, HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Args", ContainElement("--ocm")))))
	await(hub, seed(walled.Name), haveSeedReason("ResourcesReconciled", "SeedletMissing"))
	Expect(walled.Restart(ctx, "--ocm")).To(Succeed())
	await(hub, seed(walled.Name), beHealthy())
})

var _ = BeforeEach(func() {
	namespace = create(hub, `{apiVersion: v1, kind: Namespace, metadata: {generateName: team-}}`).GetName()
	await(hub, &corev1.ServiceAccount{ObjectMeta: named("default")})
	await(hub, seed(walled.Name), beHealthy())
})

var _ = JustAfterEach(func() {
	harness.DumpOnFailure(ctx, fleet, artifacts)
	Expect(agent.Invalid()).To(BeEmpty())
})

func installCRDs() {
	module := strings.TrimSpace(harness.Success(harness.Run(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "open-cluster-management.io/api")))
	var paths []string
	for _, pattern := range []string{"work/v1/*_manifestworks", "cluster/v1/*_managedclusters", "cluster/v1beta1/*_placement*"} {
		found, err := filepath.Glob(filepath.Join(module, pattern+".crd.yaml"))
		Expect(found, err).NotTo(BeEmpty())
		paths = append(paths, found...)
	}
	Expect(envtest.InstallCRDs(hub.Config, envtest.CRDInstallOptions{Paths: paths})).To(HaveLen(4))
}

func restartHub() {
	GinkgoHelper()
	Expect(hub.Restart(ctx, "--ocm-patience=15s")).To(Succeed())
}

func startAgent(spoke *devfleet.Cluster, cluster string) *workagent.Agent {
	GinkgoHelper()
	role, err := os.ReadFile("testdata/klusterlet.yaml")
	Expect(err).NotTo(HaveOccurred())
	for document := range strings.SplitSeq(string(role), "\n---\n") {
		Expect(client.IgnoreAlreadyExists(spoke.Client.Create(ctx, decode(document)))).To(Succeed())
	}
	config := rest.CopyConfig(spoke.Config)
	config.Impersonate.UserName, config.Timeout = "work-agent", 10*time.Second
	started := &workagent.Agent{Hub: hub.Client, Cluster: cluster}
	started.Spoke, err = client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())

	life, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	go started.Run(life)
	return started
}

// register creates the objects that OCM's registration would create.
func register(name, labels string) {
	GinkgoHelper()
	Expect(client.IgnoreAlreadyExists(hub.Client.Create(ctx, &corev1.Namespace{ObjectMeta: in("", name)}))).To(Succeed())
	create(hub, `{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: %s, labels: %s}, spec: {hubAcceptsClient: true}}`, name, labels)
	Expect(hub.Client.Status().Patch(ctx, &clusterv1.ManagedCluster{ObjectMeta: in("", name)}, merge(`status:
  version: {kubernetes: v1.34.99}
  clusterClaims: [{name: platform.open-cluster-management.io, value: Other}]
  conditions:
  - {type: HubAcceptedManagedCluster, status: "True", reason: Accepted, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: ManagedClusterConditionAvailable, status: "True", reason: Available, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}`))).To(Succeed())
}
