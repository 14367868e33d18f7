package ocm

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apitypes "k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// kind is a workload's manifest, and a change to it. The manifest takes a name and annotations, and refers to the Secret "key".
type kind struct{ manifest, change string }

var (
	sandbox = kind{`{apiVersion: agents.kruise.io/v1alpha1, kind: Sandbox, metadata: {name: %s, annotations: {%s}},
  spec: {template: {spec: {containers: [{name: main, image: "app:1", envFrom: [{secretRef: {name: key}}]}]}}}}`,
		`spec: {template: {spec: {containers: [{name: main, image: "app:2", envFrom: [{secretRef: {name: key}}]}]}}}`}
	erda = kind{`{apiVersion: core.erda.cloud/v1beta1, kind: Erda, metadata: {name: %[1]s, annotations: {%[2]s}},
  spec: {applications: [{name: app, components: [{name: %[1]s, replicas: 1, imageInfo: {image: "app:1"}, envFrom: [{secretRef: {name: key}}]}]}]}}`,
		`spec: {applications: [{name: app, components: [{name: it, replicas: 1, imageInfo: {image: "app:2"}, envFrom: [{secretRef: {name: key}}]}]}]}`}
	podSpec = kind{`{apiVersion: seedbed.dev/v1alpha1, kind: PodSpecApp, metadata: {name: %s, annotations: {%s}},
  spec: {podSpec: "version: 3\ncontainers: [{name: main, image: 'app:1', envConfig: {key: {secret: {name: key}}}}]"}}`,
		`spec: {podSpec: "version: 3\ncontainers: [{name: main, image: 'app:2', envConfig: {key: {secret: {name: key}}}}]"}`}
)

func on(spoke *devfleet.Cluster) string {
	return seedbed.SeedSelectorAnnotation + ": seedbed.dev/seed=" + spoke.Name
}

// apply creates a workload, and deletes it when the spec ends. That also shows that it can be deleted from whatever state it is
// in.
func (k kind) apply(name, annotations string) client.Object {
	GinkgoHelper()
	Expect(client.IgnoreAlreadyExists(hub.Client.Create(ctx, &corev1.Secret{ObjectMeta: named("key"), StringData: map[string]string{"K": "one"}}))).To(Succeed())
	obj := create(hub, k.manifest, name, annotations)
	DeferCleanup(remove, hub, obj)
	return obj
}

func in(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func named(name string) metav1.ObjectMeta { return in(namespace, name) }

func seed(name string) *seedbed.Seed { return &seedbed.Seed{ObjectMeta: in("", name)} }

func decode(manifest string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(manifest), obj)).To(Succeed())
	return obj
}

func create(cluster *devfleet.Cluster, format string, args ...any) client.Object {
	GinkgoHelper()
	obj := decode(fmt.Sprintf(format, args...))
	if namespaced, _ := cluster.Client.IsObjectNamespaced(obj); namespaced {
		obj.SetNamespace(namespace)
	}
	Expect(cluster.Client.Create(ctx, obj, client.FieldValidation("Strict"))).To(Succeed())
	return obj
}

func merge(format string, args ...any) client.Patch {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	Expect(err).NotTo(HaveOccurred())
	return client.RawPatch(apitypes.MergePatchType, data)
}

func patch(cluster *devfleet.Cluster, obj client.Object, format string, args ...any) {
	GinkgoHelper()
	Expect(cluster.Client.Patch(ctx, obj.DeepCopyObject().(client.Object), merge(format, args...))).To(Succeed())
}

func fetch(cluster *devfleet.Cluster, obj client.Object) func() (client.Object, error) {
	return func() (client.Object, error) {
		found := obj.DeepCopyObject().(client.Object)
		return found, cluster.Client.Get(ctx, client.ObjectKeyFromObject(obj), found)
	}
}

func await(cluster *devfleet.Cluster, obj client.Object, matchers ...types.GomegaMatcher) (found client.Object) {
	GinkgoHelper()
	Eventually(func() (_ client.Object, err error) {
		found, err = fetch(cluster, obj)()
		return found, err
	}).Should(And(matchers...))
	return found
}

func gone(cluster *devfleet.Cluster, obj client.Object) func() bool {
	return func() bool {
		_, err := fetch(cluster, obj)()
		return apierrors.IsNotFound(err)
	}
}

func remove(cluster *devfleet.Cluster, obj client.Object) {
	GinkgoHelper()
	Expect(client.IgnoreNotFound(cluster.Client.Delete(ctx, obj))).To(Succeed())
	Eventually(gone(cluster, obj)).Should(BeTrue(), "%s must go", obj.GetName())
}

func pods(spoke *devfleet.Cluster) ([]corev1.Pod, error) {
	list := &corev1.PodList{}
	err := spoke.Client.List(ctx, list, client.InNamespace(namespace))
	return list.Items, err
}

func works() ([]workv1.ManifestWork, error) {
	list := &workv1.ManifestWorkList{}
	err := hub.Client.List(ctx, list, client.InNamespace(walled.Name))
	return list.Items, err
}

// haveCondition matches a condition of the workload's present generation.
func haveCondition(conditionType, status, reason, words string) types.GomegaMatcher {
	return WithTransform(func(obj *unstructured.Unstructured) (current []any) {
		conditions, _, _ := unstructured.NestedSlice(obj.Object, "status", "conditions")
		for _, condition := range conditions {
			if condition.(map[string]any)["observedGeneration"] == obj.GetGeneration() {
				current = append(current, condition)
			}
		}
		return current
	}, ContainElement(And(
		HaveKeyWithValue("type", conditionType), HaveKeyWithValue("status", status),
		HaveKeyWithValue("reason", HavePrefix(reason)), HaveKeyWithValue("message", ContainSubstring(words)),
	)))
}

func beReady() types.GomegaMatcher { return haveCondition("Ready", "True", "", "") }

func beOn(spoke *devfleet.Cluster) types.GomegaMatcher {
	return HaveField("GetLabels()", HaveKeyWithValue(seedbed.SeedLabel, spoke.Name))
}

func beHealthy() types.GomegaMatcher { return HaveField("Status.Phase", seedbed.SeedPhaseHealthy) }

func haveSeedReason(conditionType seedbed.SeedConditionType, reason string) types.GomegaMatcher {
	return HaveField("Status.Conditions", HaveKeyWithValue(conditionType, HaveField("Reason", reason)))
}

func bePod(like corev1.Pod) types.GomegaMatcher {
	return And(HaveField("UID", like.UID), HaveField("DeletionTimestamp", BeNil()))
}
