// Package ocm tests a fleet with one Seed of each kind: direct, tunnelled, and a ManagedCluster of Open Cluster
// Management. The CRDs are OCM's own, and its work agent is a stand-in.
package ocm

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
	"github.com/seedbed-dev/seedbed/e2e/internal/workagent"
)

const artifacts = "../../_artifacts/ocm"

var (
	ctx                             = context.Background()
	binary, namespace               string
	fleet                           *devfleet.Fleet
	hub, dialled, tunnelled, walled *devfleet.Cluster
	agent                           *workagent.Agent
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
	fleet = harness.StartFleet(ctx, artifacts, devfleet.Options{Binary: binary, Spokes: 2, OCM: true})
	hub, dialled, tunnelled = fleet.Hub(), fleet.Spokes()[0], fleet.Spokes()[1]
	harness.Success(cli("join", tunnelled.Name, "--tunnel", "--spoke-kubeconfig", tunnelled.Kubeconfig))
	create(hub, `{apiVersion: seedbed.dev/v1alpha1, kind: Seed, metadata: {name: early}, spec: {connection: {managedCluster: {name: early}}}}`)
	await(hub, seed("early"), haveSeedReason("KubeconfigValid", "TransportUnsupported"))
	remove(hub, seed("early"))

	workagent.InstallCRDs(ctx, hub)
	restartHub()
	var err error
	walled, err = fleet.StartSpareSpoke(ctx, "walled")
	Expect(err).NotTo(HaveOccurred())
	agent = startAgent(walled, walled.Name)
	workagent.Register(ctx, hub, walled.Name, `{seedbed.dev/enabled: "true", region: eu}`)

	By("installing the seedlet by ManifestWork, and running the program beside its simulated Pod")
	await(walled, &appsv1.Deployment{ObjectMeta: in("seedbed-system", "seedbed-seedlet")})
	await(hub, seed(walled.Name), haveSeedReason("Reachable", "LinkDown"))
	Expect(walled.Restart(ctx)).To(Succeed())
	await(hub, seed(walled.Name), beHealthy())
})

var _ = BeforeEach(func() {
	namespace = create(hub, `{apiVersion: v1, kind: Namespace, metadata: {generateName: team-}}`).GetName()
	await(hub, &corev1.ServiceAccount{ObjectMeta: named("default")})
	for _, spoke := range []*devfleet.Cluster{dialled, tunnelled, walled} {
		await(hub, seed(spoke.Name), beHealthy())
	}
})

var _ = JustAfterEach(func() {
	harness.DumpOnFailure(ctx, fleet, artifacts)
	Expect(agent.Invalid()).To(BeEmpty())
})

func restartHub(flags ...string) {
	GinkgoHelper()
	Expect(hub.Restart(ctx, flags...)).To(Succeed())
}

func startAgent(spoke *devfleet.Cluster, cluster string) *workagent.Agent {
	life, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	return workagent.Start(life, hub, spoke, cluster)
}
