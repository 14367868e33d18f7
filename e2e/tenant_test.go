package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

const levelLabel = "pod-security.kubernetes.io/enforce"

func ownNamespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
}

// grant annotates the spec's namespace, as the hub's admin.
func grant(annotation, value string) {
	GinkgoHelper()
	patch(hub, ownNamespace(), `{"metadata":{"annotations":{%q:%q}}}`, annotation, value)
}

func setLevel(cluster *devfleet.Cluster, level string) {
	GinkgoHelper()
	patch(cluster, ownNamespace(), `{"metadata":{"labels":{%q:%q}}}`, levelLabel, level)
}

// asTenant returns a client with the shipped tenant role, in the spec's namespace only.
func asTenant() client.Client {
	GinkgoHelper()
	create(hub, &rbacv1.RoleBinding{
		ObjectMeta: named("tenant"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "seedbed-tenant"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: namespace}},
	})
	Eventually(may).WithArguments(hub, namespace, "create erdas.core.erda.cloud").Should(BeTrue())
	config := rest.CopyConfig(hub.Config)
	config.Impersonate.UserName = namespace
	tenant, err := client.New(config, client.Options{Scheme: hub.Client.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	return tenant
}

// maker returns a workload for the spoke near.
type maker func() client.Object

// boxWith returns a Sandbox with those fields added to its Pod spec.
func boxWith(pod string, options ...option) maker {
	return func() client.Object {
		overlay := func(d *draft) { Expect(yaml.UnmarshalStrict([]byte(pod), &d.pod.Spec)).To(Succeed()) }
		return newSandbox("it", append([]option{on(near), overlay}, options...)...)
	}
}

func erdaWith(fields ...string) maker {
	return func() client.Object {
		return &erda.Erda{ObjectMeta: onSpoke("it", near), Spec: erdaSpec(component("it", fields...))}
	}
}

func podSpecWith(container, resources string) maker {
	return func() client.Object {
		return &seedbed.PodSpecApp{ObjectMeta: onSpoke("it", near), Spec: seedbed.PodSpecAppSpec{PodSpec: fmt.Sprintf(
			"version: 3\ncontainers: [{name: it, image: %q, command: [sh, -c, 'trap exit TERM; sleep inf & wait'], %s}]\nkubernetesResources: {%s}", image, container, resources)}}
	}
}

// resized returns the application with that many Pods, each with that much CPU.
func resized(workload maker, replicas int32, cpu string) maker {
	return func() client.Object {
		obj, resources := workload(), *decode[corev1.ResourceRequirements](`requests: {cpu: ` + cpu + `}`)
		if app, ok := obj.(*seedbed.PodSpecApp); ok {
			app.Spec.Replicas, app.Spec.Resources = &replicas, resources
		} else {
			first := &obj.(*erda.Erda).Spec.Applications[0].Components[0]
			first.Replicas, first.Resources = &replicas, resources
		}
		return obj
	}
}

func createAs(tenant client.Client, workload maker) client.Object {
	GinkgoHelper()
	obj := workload()
	Expect(tenant.Create(ctx, obj)).To(Succeed())
	DeferCleanup(func() { remove(hub, obj) })
	return obj
}

func haveReady() gomegatypes.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", "Ready"), HaveField("Status", metav1.ConditionTrue))))
}

func patchAs(tenant client.Client, obj client.Object, format string, args ...any) {
	GinkgoHelper()
	Expect(tenant.Patch(ctx, obj.DeepCopyObject().(client.Object), mergePatch(format, args...))).To(Succeed())
}

func mountToken() gomegatypes.GomegaMatcher {
	return HaveField("Spec.Volumes", ContainElement(HaveField("Name", HavePrefix("kube-api-access"))))
}

// trustOnNear sets the namespaces that near's admin trusts.
func trustOnNear(namespaces string) {
	GinkgoHelper()
	requireDisruptive()
	harness.Success(join(near.Name, near, "--spoke-server", near.InternalServer, "--set", "applications.trustedNamespaces="+namespaces))
}
