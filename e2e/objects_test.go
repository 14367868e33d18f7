package e2e

import (
	"fmt"
	"reflect"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// named returns the metadata of an object in the spec's namespace.
func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func decode[T any](document string) *T {
	GinkgoHelper()
	value := new(T)
	Expect(yaml.UnmarshalStrict([]byte(document), value)).To(Succeed())
	return value
}

// fetch returns a function that reads the latest version of obj.
func fetch[T client.Object](cluster *devfleet.Cluster, obj T) func() (T, error) {
	key := client.ObjectKeyFromObject(obj)
	return func() (T, error) {
		fresh := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(T)
		err := cluster.Client.Get(ctx, key, fresh)
		fresh.SetManagedFields(nil) // Managed fields would clutter failure messages.
		return fresh, err
	}
}

// awaitOn returns the cluster's object once it matches.
func awaitOn[T client.Object](cluster *devfleet.Cluster, obj T, matchers ...gomegatypes.GomegaMatcher) T {
	GinkgoHelper()
	get := fetch(cluster, obj)
	Eventually(func() (_ T, err error) {
		obj, err = get()
		return obj, err
	}).Should(And(matchers...))
	return obj
}

func awaitGone[T client.Object](cluster *devfleet.Cluster, obj T) {
	GinkgoHelper()
	Eventually(func() error { _, err := fetch(cluster, obj)(); return err }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

// remove deletes an object, if it exists, and waits until it is gone.
func remove[T client.Object](cluster *devfleet.Cluster, obj T) {
	GinkgoHelper()
	Expect(client.IgnoreNotFound(cluster.Client.Delete(ctx, obj))).To(Succeed())
	awaitGone(cluster, obj)
}

// create creates an object, and deletes it when the spec ends.
func create[T client.Object](cluster *devfleet.Cluster, obj T) T {
	GinkgoHelper()
	Expect(cluster.Client.Create(ctx, obj)).To(Succeed())
	DeferCleanup(func() { remove(cluster, obj) })
	return obj
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func jsonPatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, format, args...))
}

// patch patches the object in the cluster, and does not modify obj.
func patch(cluster *devfleet.Cluster, obj client.Object, format string, args ...any) {
	GinkgoHelper()
	Expect(cluster.Client.Patch(ctx, obj.DeepCopyObject().(client.Object), mergePatch(format, args...))).To(Succeed())
}

// patchForSpec patches an object, and applies undo when the spec ends.
func patchForSpec(cluster *devfleet.Cluster, obj client.Object, change, undo string) {
	GinkgoHelper()
	requireDisruptive()
	patch(cluster, obj, "%s", change)
	DeferCleanup(func() { patch(cluster, obj, "%s", undo) })
}

// names lists the names of the objects of one kind in the spec's namespace.
func names(cluster *devfleet.Cluster, list client.ObjectList) ([]string, error) {
	if err := cluster.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	var found []string
	err := meta.EachListItem(list, func(item runtime.Object) error {
		found = append(found, item.(client.Object).GetName())
		return nil
	})
	return found, err
}

// rawSandbox returns a Sandbox that the Go types could not express.
func rawSandbox(name, spec string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{}
	document := fmt.Sprintf("{apiVersion: agents.kruise.io/v1alpha1, kind: Sandbox, metadata: {namespace: %s, name: %s}, spec: %s}", namespace, name, spec)
	Expect(yaml.Unmarshal([]byte(document), obj)).To(Succeed())
	return obj
}

// adoptNamespace creates the spec's namespace on a spoke, and labels it as adopted.
func adoptNamespace(spoke *devfleet.Cluster) {
	GinkgoHelper()
	Expect(spoke.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{seedbed.AdoptedLabel: "true"},
	}})).To(Succeed())
	awaitOn(spoke, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}})
}

const accountPrefix = "system:serviceaccount:" + seedbed.SystemNamespace + ":"

// writesBySeedbed lists, as "verb resource name", what the hub and the seedlets have tried to write in the spec's namespace.
func writesBySeedbed(cluster *devfleet.Cluster) []string {
	GinkgoHelper()
	writes, err := cluster.Writes()
	Expect(err).NotTo(HaveOccurred())
	var lines []string
	for _, write := range writes {
		if write.Namespace == namespace && strings.HasPrefix(write.User, accountPrefix) {
			lines = append(lines, fmt.Sprintf("%s: %s %s %s", strings.TrimPrefix(write.User, accountPrefix), write.Verb, write.Resource, write.Name))
		}
	}
	return lines
}

// refuseWhile makes a spoke refuse to create or update a resource in the spec's
// namespace, until the returned function is called.
func refuseWhile(spoke *devfleet.Cluster, resource, message string) (stopRefusing func()) {
	GinkgoHelper()
	return refuseMatching(spoke, resource, "true", message)
}

// refuseMatching is refuseWhile for only the objects that satisfy a CEL expression.
func refuseMatching(spoke *devfleet.Cluster, resource, expression, message string) (stopRefusing func()) {
	GinkgoHelper()
	create(spoke, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
				ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
					Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{resource, "podtemplates"}},
				}}},
			},
			Validations: []admissionv1.Validation{{Expression: `object.kind != "PodTemplate" && !(` + expression + `)`, Message: message}},
		},
	})
	binding := create(spoke, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: namespace, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	})
	// A policy takes a moment to take effect, so it also covers a kind with which this helper can test it.
	Eventually(func() error {
		return spoke.Client.Create(ctx, &corev1.PodTemplate{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe"},
			Template:   corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}}},
		}, client.DryRunAll)
	}).Should(MatchError(ContainSubstring(message)))
	return func() { remove(spoke, binding) }
}
