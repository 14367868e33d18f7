package upgrade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
	"github.com/seedbed-dev/seedbed/e2e/internal/workagent"
)

const onManagedCluster = `
apiVersion: seedbed.dev/v1alpha1
kind: PlacementPolicy
metadata: {name: default}
spec: {failover: {mode: Replace, after: 10s}, preferred: [{weight: 1, selector: {matchLabels: {seedbed.dev/transport: ocm}}}]}
---
apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata: {name: running}
spec: {template: {spec: {containers: [{name: main, image: app, envFrom: [{secretRef: {name: key}}]}]}}}
`

// runDaemon runs a hub or a seedlet of the given program until the spec ends, or until it is killed.
func runDaemon(program string, cluster *devfleet.Cluster, args ...string) *gexec.Session {
	GinkgoHelper()
	command := exec.CommandContext(ctx, program, append(args, "--kubeconfig", cluster.Kubeconfig, "--leader-elect=false", "--health-probe-bind-address=0", "--metrics-bind-address=0")...)
	session, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill().Wait() })
	return session
}

var _ = It("upgrades an OCM Seed of the last release with its Pods running, and no Secret stays in a ManifestWork", func() {
	released := filepath.Join(harness.MakeReleased(ctx, "build"), "bin", "seedbed")
	program = harness.Program(ctx)
	fleet := harness.StartFleet(ctx, artifacts+"-ocm", devfleet.Options{Binary: program, Spokes: 1, OCM: true})
	hub = fleet.Hub()
	var err error
	spoke, err = fleet.StartSpareSpoke(ctx, "walled")
	Expect(err).NotTo(HaveOccurred())
	Expect(spoke.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}},
		client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"seedbed.dev/adopted":"true"}}}`)))).To(Succeed())

	By("running the released hub and seedlet")
	Expect(hub.Kill(ctx)).To(Succeed())
	workagent.InstallCRDs(ctx, hub)
	life, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	workagent.Start(life, hub, spoke, spoke.Name)
	workagent.Register(ctx, hub, spoke.Name, `{seedbed.dev/enabled: "true"}`)
	oldHub := runDaemon(released, hub, "hub", "--ocm")
	seedletArgs := func() ([]string, error) {
		deployment := &appsv1.Deployment{}
		if err := spoke.Client.Get(ctx, client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: "seedbed-seedlet"}, deployment); err != nil {
			return nil, err
		}
		return deployment.Spec.Template.Spec.Containers[0].Args, nil
	}
	Eventually(seedletArgs).Should(ContainElement("--ocm"))
	oldSeedlet := runDaemon(released, spoke, "seedlet", "--ocm", "--lease-bind-address=127.0.0.1:0")
	seed := &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: spoke.Name}}
	await(seed, HaveField("Status.Phase", seedbed.SeedPhaseHealthy))

	const password = "c2VjcmV0LXBhc3N3b3Jk"
	key := &corev1.Secret{ObjectMeta: named("key"), StringData: map[string]string{"K": "secret-password"}}
	Expect(hub.Client.Create(ctx, key)).To(Succeed())
	cli("apply", "-f", harness.WriteFile("box.yaml", onManagedCluster))
	onIt := HaveField("Labels", HaveKeyWithValue(seedbed.SeedLabel, spoke.Name))
	await(box("running"), haveTrue("Ready"), onIt)
	works := func() (string, error) {
		list, parcels := &workv1.ManifestWorkList{}, &unstructured.UnstructuredList{}
		parcels.SetGroupVersionKind(seedbed.GroupVersion.WithKind("ParcelList"))
		err := errors.Join(hub.Client.List(ctx, list), spoke.Client.List(ctx, parcels))
		encoded, _ := json.Marshal([]any{list, parcels})
		return string(encoded), err
	}
	Expect(works()).To(ContainSubstring(password))
	pod := &corev1.Pod{ObjectMeta: named("running")}
	Expect(spoke.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)).To(Succeed())

	By("upgrading the hub, which holds failover while the old seedlet cannot dial")
	oldHub.Kill().Wait()
	Expect(hub.Restart(ctx)).To(Succeed())
	Eventually(seedletArgs).ShouldNot(ContainElement("--ocm"))
	Eventually(works).ShouldNot(Or(ContainSubstring(password), ContainSubstring("seedbed-prune")))
	await(box("running"), HaveField("Status.Conditions", ContainElement(HaveField("Reason", seedbed.ReasonFailoverHeld))))
	Consistently(func() error { await(box("running"), onIt); return nil }, 11*time.Second, time.Second).Should(Succeed())
	roles := &rbacv1.ClusterRoleList{}
	Expect(roles, spoke.Client.List(ctx, roles)).To(HaveField("Items", Not(ContainElement(HaveField("Name", BeElementOf("seedbed-courier", "seedbed-work-agent"))))))

	By("starting the seedlet that the work now asks for")
	oldSeedlet.Kill().Wait()
	Expect(spoke.Restart(ctx)).To(Succeed())
	await(box("running"), haveTrue("Ready"), onIt)
	Eventually(func() (string, error) {
		return harness.Run(ctx, program, "logs", "running", "--kubeconfig", hub.Kubeconfig)
	}).Should(ContainSubstring("simulated"))
	patch(key, types.MergePatchType, `{"stringData":{"K":"changed"}}`)
	Eventually(func() (*corev1.Secret, error) {
		return key, spoke.Client.Get(ctx, client.ObjectKeyFromObject(key), key)
	}).
		Should(HaveField("Data", HaveKeyWithValue("K", BeEquivalentTo("changed"))))
	Expect(uids(&corev1.PodList{})).To(ContainElement(fmt.Sprint("running ", pod.UID, " <nil>")))
})
