// Package upgrade tests what a user of the last release keeps: a fleet that it started, and a backup that it made.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

const artifacts = "../../_artifacts/upgrade"

var (
	ctx = context.Background()

	// program is what the demo runs as the hub and the seedlet: first the release's build, and then the present one.
	program, present, backup string
	hub, spoke               *devfleet.Cluster
)

func TestUpgrade(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	log.SetLogger(logr.Discard())
	RunSpecs(t, "Upgrade from "+harness.Released)
}

func cli(args ...string) string {
	GinkgoHelper()
	return harness.Success(harness.Run(ctx, program, append(args, "--kubeconfig", hub.Kubeconfig)...))
}

func demo(args ...string) {
	GinkgoHelper()
	harness.Success(harness.Run(ctx, program, slices.Concat([]string{"demo"}, args, []string{"--dir", artifacts})...))
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
}

func box(name string) *agents.Sandbox { return &agents.Sandbox{ObjectMeta: named(name)} }

func await(obj client.Object, matchers ...OmegaMatcher) {
	GinkgoHelper()
	Eventually(func() (client.Object, error) {
		fresh := obj.DeepCopyObject().(client.Object)
		return fresh, hub.Client.Get(ctx, client.ObjectKeyFromObject(obj), fresh)
	}).Should(And(matchers...))
}

func patch(obj client.Object, kind types.PatchType, change string) {
	GinkgoHelper()
	Expect(hub.Client.Patch(ctx, obj.DeepCopyObject().(client.Object), client.RawPatch(kind, []byte(change)))).To(Succeed())
}

func haveTrue(conditionType string) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", conditionType), HaveField("Status", metav1.ConditionTrue))))
}

// uids lists the spoke's objects of one kind.
func uids(list client.ObjectList) (found []string) {
	GinkgoHelper()
	Expect(spoke.Client.List(ctx, list)).To(Succeed())
	Expect(meta.EachListItem(list, func(item runtime.Object) error {
		obj := item.(client.Object)
		found = append(found, fmt.Sprint(obj.GetName(), " ", obj.GetUID(), " ", obj.GetDeletionTimestamp()))
		return nil
	})).To(Succeed())
	return found
}

// footprint returns every Pod and every PVC on the spoke.
func footprint() []string {
	GinkgoHelper()
	return slices.Concat(uids(&corev1.PodList{}), uids(&corev1.PersistentVolumeClaimList{}))
}

// awaitWorkloads changes each workload's metadata, and waits for the change. That shows that the programs that now run have
// seen it.
func awaitWorkloads(mark string) {
	GinkgoHelper()
	for obj, condition := range map[client.Object]string{
		box("running"): "Ready", box("dropped"): "Ready", box("paused"): agents.ConditionPaused, box("frozen"): agents.ConditionPaused,
		&erda.Erda{ObjectMeta: named("shop")}: "Ready", &seedbed.PodSpecApp{ObjectMeta: named("notes")}: "Ready",
	} {
		patch(obj, types.MergePatchType, `{"metadata":{"labels":{"stage":"`+mark+`"}}}`)
		Eventually(func() (map[string]string, error) {
			err := spoke.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)
			return obj.GetLabels(), err
		}).Should(HaveKeyWithValue("stage", mark))
		await(obj, haveTrue(condition))
	}
	await(&agents.SandboxSet{ObjectMeta: named("warm")}, HaveField("Status.AvailableReplicas", int32(2)))
}

var _ = Describe("A fleet that the last release started", Ordered, func() {
	var before []string
	var fleetID string
	shop := &erda.Erda{ObjectMeta: named("shop")}

	BeforeAll(func() {
		dir := GinkgoT().TempDir()
		program, present, backup = filepath.Join(dir, "seedbed"), harness.Program(ctx), filepath.Join(dir, "hub.backup")
		harness.Success(harness.Run(ctx, "cp", filepath.Join(harness.MakeReleased(ctx, "build"), "bin", "seedbed"), program))
		Expect(errors.Join(devfleet.Clean(artifacts), os.RemoveAll(artifacts))).To(Succeed())
		demo("up", "--spokes", "1")
		DeferCleanup(demo, "down")
		fleet, err := devfleet.Attach(artifacts)
		Expect(err).NotTo(HaveOccurred())
		hub, spoke = fleet.Hub(), fleet.Spokes()[0]

		cli("apply", "-f", "testdata/workloads.yaml", "--wait", "2m")
		cli("pause", "paused")
		cli("pause", "frozen")
		patch(box("dropped"), types.MergePatchType, `{"spec":{"volumeClaimTemplates":null}}`)
		awaitWorkloads("released")
		fleetID = regexp.MustCompile(`of fleet (\w+)`).FindStringSubmatch(cli("backup", backup))[1]
		before = footprint()
		Expect(before).To(HaveLen(9+9), "nine Pods and nine claims")
	})

	It("is upgraded in place, with no Pod restarted and no PVC renamed", func() {
		By("upgrading the hub, which then works with the old seedlet")
		Expect(errors.Join(os.Remove(program), os.Symlink(present, program))).To(Succeed())
		cli("install")
		demo("restart", "hub")
		awaitWorkloads("mixed")
		passing := `{apiVersion: agents.kruise.io/v1alpha1, kind: Sandbox, metadata: {name: passing}, spec: {templateRef: {name: workspace}}}`
		cli("apply", "-f", harness.WriteFile("passing.yaml", "---\n"+passing), "--wait", "2m")
		Expect(hub.Client.Delete(ctx, box("passing"))).To(Succeed())
		Eventually(footprint).Should(Equal(before))

		By("upgrading the seedlet")
		cli("join", spoke.Name, "--spoke-kubeconfig", spoke.Kubeconfig)
		demo("restart", spoke.Name)
		awaitWorkloads("upgraded")
		await(shop, HaveField("Status.VolumeClaims", HaveLen(4)))
		await(box("dropped"), HaveField("Status.VolumeClaims", HaveKey("old-dropped")))
		Consistently(footprint, 3*time.Second).Should(Equal(before))

		By("protecting the data that the old release created")
		claims := &corev1.PersistentVolumeClaimList{}
		Expect(spoke.Client.List(ctx, claims)).To(Succeed())
		Expect(claims.Items).To(HaveEach(HaveField("OwnerReferences", BeEmpty())))
		Expect(cli("drain", spoke.Name, "--move", "--dry-run")).To(MatchRegexp(`/dropped +leave it running: .*old-dropped`))
	})

	It("has a backup by that release restored into a new hub", func() {
		fresh := harness.StartFleet(ctx, artifacts+"-restored", devfleet.Options{Binary: program, Spokes: 1})
		Expect(harness.Run(ctx, program, "leave", fresh.Spokes()[0].Name, "--kubeconfig", fresh.Hub().Kubeconfig)).Error().NotTo(HaveOccurred())
		hub = fresh.Hub()
		Expect(hub.Kill(ctx)).To(Succeed())
		Expect(hub.Client.Delete(ctx, &seedbed.Fleet{ObjectMeta: metav1.ObjectMeta{Name: seedbed.FleetName}})).To(Succeed())
		Expect(hub.Restart(ctx, "--fleet-id", fleetID)).To(Succeed())
		await(&seedbed.Fleet{ObjectMeta: metav1.ObjectMeta{Name: seedbed.FleetName}}, HaveField("Status.Namespace", seedbed.SystemNamespace))

		cli("restore", backup)
		awaitWorkloads("restored")
		// A restore replaces the members of a pool.
		ofPool := regexp.MustCompile(`^warm-`).MatchString
		Expect(slices.DeleteFunc(footprint(), ofPool)).To(Equal(slices.DeleteFunc(slices.Clone(before), ofPool)))

		By("keeping the Erda's PVCs at their paths when its first volumes are removed")
		patch(shop, types.JSONPatchType, `[{"op":"remove","path":"/spec/applications/0/components/0/storage/volumes/0"},
			{"op":"remove","path":"/spec/applications/0/components/1/storage/volumes/0"}]`)
		await(shop, haveTrue("Ready"), HaveField("Status.Conditions", ContainElement(HaveField("Message", HaveSuffix(": pvc-web-0,volume-db-0-db-0")))))

		By("deleting every PVC with its workload")
		for _, obj := range []client.Object{box("running"), box("paused"), box("frozen"), box("dropped"), shop, &seedbed.PodSpecApp{ObjectMeta: named("notes")}} {
			Expect(hub.Client.Delete(ctx, obj)).To(Succeed())
		}
		Eventually(uids).WithArguments(&corev1.PersistentVolumeClaimList{}).Should(BeEmpty())
	})
})
