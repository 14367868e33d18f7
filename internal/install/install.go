package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

const (
	fieldOwner        = client.FieldOwner("seedbed")
	valuesKey         = "values.yaml"
	helmReleaseMarker = "meta.helm.sh/release-name"
)

// ErrManagedElsewhere means that Helm or a GitOps tool has installed the chart.
var ErrManagedElsewhere = errors.New("it was installed by Helm or another tool, so upgrade it with that")

// Install installs or upgrades the chart, and waits for its Pods. The values are merged over those of the previous Install, so
// an upgrade does not have to repeat them.
//
// It does not use Helm's pkg/action, which would link a plugin runtime, an OCI client and a SQL driver into the program.
func (c Chart) Install(ctx context.Context, cluster client.Client, values Values, say progress.Printf) error {
	values, err := c.withEarlierValues(ctx, cluster, values)
	if err != nil {
		return err
	}
	objects, err := c.Render(ctx, values)
	if err != nil {
		return err
	}
	if err := c.check(ctx, cluster, objects, values); err != nil {
		return err
	}

	if ocm, _ := values["ocm"].(Values); ocm["enabled"] == true && !ServesOCM(cluster) {
		say("Warning: %s %s", OCMMissing, OCMRemedy)
	}
	say("Installing %s in namespace %s.", c, seedbed.SystemNamespace)
	if err := c.prepare(ctx, cluster, objects, values); err != nil {
		return err
	}
	// The Deployment is applied after the CRDs and permissions that its Pods need. The edge follows, because it needs a running hub.
	// The APIService is applied last, because no namespace can be deleted while an APIService has no Pods.
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return applyOrder(a) - applyOrder(b) })
	for _, obj := range objects {
		if err := cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), fieldOwner, client.ForceOwnership); err != nil {
			return fmt.Errorf("apply %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
		switch obj.GetKind() {
		case "CustomResourceDefinition":
			err = crds.AwaitServed(ctx, cluster, cluster.RESTMapper(), obj.GetName())
		case "Deployment":
			if err = c.prune(ctx, cluster, seedbed.SystemNamespace, objects); err == nil {
				err = awaitRollout(ctx, cluster, client.ObjectKeyFromObject(obj), say)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func applyOrder(obj *unstructured.Unstructured) int {
	step := obj.GetKind()
	if step == "Deployment" && obj.GetName() == seedbed.EdgeName {
		step = seedbed.EdgeName
	}
	return slices.Index([]string{"Deployment", seedbed.EdgeName, "APIService"}, step)
}

// Deployment returns the chart's main Deployment from any namespace, or nil.
func (c Chart) Deployment(ctx context.Context, cluster client.Reader) (*appsv1.Deployment, error) {
	return c.DeploymentNamed(ctx, cluster, string(c))
}

// DeploymentNamed returns one of the chart's Deployments from any namespace, or nil.
func (c Chart) DeploymentNamed(ctx context.Context, cluster client.Reader, name string) (*appsv1.Deployment, error) {
	list := &appsv1.DeploymentList{}
	err := cluster.List(ctx, list, c.Labels())
	if i := slices.IndexFunc(list.Items, func(d appsv1.Deployment) bool { return d.Name == name }); i >= 0 {
		return &list.Items[i], nil
	}
	return nil, err
}

// Ownership returns the annotations by which Helm recognizes the objects of the Deployment's release.
func Ownership(deployment *appsv1.Deployment) map[string]string {
	annotations := maps.Clone(deployment.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !strings.HasPrefix(key, "meta.helm.sh/") })
	return annotations
}

func (c Chart) valuesName() string { return string(c) + "-values" }

func (c Chart) withEarlierValues(ctx context.Context, cluster client.Client, values Values) (Values, error) {
	deployment, err := c.Deployment(ctx, cluster)
	if err != nil {
		return nil, err
	}
	stored := &corev1.ConfigMap{}
	err = cluster.Get(ctx, client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: c.valuesName()}, stored)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if deployment != nil && (apierrors.IsNotFound(err) || deployment.Annotations[helmReleaseMarker] != "") {
		return nil, fmt.Errorf("%s in namespace %s: %w", c, deployment.Namespace, ErrManagedElsewhere)
	}
	earlier, err := ReadValues([]byte(stored.Data[valuesKey]))
	if err != nil {
		return nil, fmt.Errorf("cannot parse the chart values that an earlier installation saved in ConfigMap %s: %w", c.valuesName(), err)
	}
	return Merge(earlier, values), nil
}

// check runs before anything is changed. It refuses an installation that would take over another product's objects, or could
// not start.
func (c Chart) check(ctx context.Context, cluster client.Client, objects []*unstructured.Unstructured, values Values) error {
	if c == Hub {
		if err := cluster.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, &seedbed.Seedlet{}); !crds.IsUnserved(err) {
			return cmp.Or(err, errors.New(`this cluster is a spoke, so it cannot be a hub: check the context, or run "seedbed uninstall" here first`))
		}
	}
	for _, obj := range objects {
		if obj.GetKind() == "CustomResourceDefinition" {
			if err := crds.CheckOwner(ctx, cluster, obj.GetName()); err != nil {
				return fmt.Errorf("%w: a hub needs a cluster where no other controller serves that kind", err)
			}
		}
	}
	if join, _ := values["join"].(Values); join["token"] != nil && join["token"] != "" {
		return errors.New("join.token would be stored in a ConfigMap: use it only with Helm")
	}
	if c == Seedlet && values["sandboxRuntime"] != string(seedbed.SandboxRuntimeExternal) {
		return crds.CheckSandboxOwner(ctx, cluster)
	}
	if id, _ := values["fleetID"].(string); id != "" {
		fleet := &seedbed.Fleet{}
		if cluster.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet) == nil && fleet.Spec.ID != "" && fleet.Spec.ID != id {
			return fmt.Errorf("this hub's fleet has the id %q, which cannot change to %q", fleet.Spec.ID, id)
		}
	}
	return nil
}

// prepare creates the namespace and stores the values. It stores them only after a dry run has succeeded, because stored values
// that the cluster refuses would fail every later Install.
func (c Chart) prepare(ctx context.Context, cluster client.Client, objects []*unstructured.Unstructured, values Values) error {
	namespace := corev1apply.Namespace(seedbed.SystemNamespace).
		WithLabels(map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
	// A conflict means that an admin has set another level, which is kept.
	if err := cluster.Apply(ctx, namespace, fieldOwner); err != nil && !apierrors.IsConflict(err) {
		return err
	}
	if err := dryRun(ctx, cluster, objects); err != nil {
		return err
	}
	encoded, err := yaml.Marshal(values)
	if err != nil {
		return err
	}
	return cluster.Apply(ctx, corev1apply.ConfigMap(c.valuesName(), seedbed.SystemNamespace).
		WithData(map[string]string{valuesKey: string(encoded)}), fieldOwner, client.ForceOwnership)
}

func dryRun(ctx context.Context, cluster client.Client, objects []*unstructured.Unstructured) error {
	for _, obj := range objects {
		// CRDs are large, and do not depend on the values.
		if obj.GetKind() == "CustomResourceDefinition" {
			continue
		}
		err := cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), fieldOwner, client.ForceOwnership, client.DryRunAll)
		// NotFound means that the role of a binding does not exist yet.
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("the cluster refused %s %s in a dry run, so the chart was not applied and your values were not saved: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return nil
}

// chartKinds lists every kind that a chart can contain, except CRDs.
var chartKinds = []string{
	"apiregistration.k8s.io/v1 APIService", "monitoring.coreos.com/v1 ServiceMonitor", "monitoring.coreos.com/v1 PrometheusRule",
	"gateway.networking.k8s.io/v1 HTTPRoute", "networking.k8s.io/v1 Ingress", "apps/v1 Deployment",
	"policy/v1 PodDisruptionBudget", "v1 Service", "v1 ConfigMap", "v1 Secret", "v1 ServiceAccount",
	"admissionregistration.k8s.io/v1 ValidatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy",
	"flowcontrol.apiserver.k8s.io/v1 FlowSchema", "flowcontrol.apiserver.k8s.io/v1 PriorityLevelConfiguration",
	"rbac.authorization.k8s.io/v1 RoleBinding", "rbac.authorization.k8s.io/v1 Role",
	"rbac.authorization.k8s.io/v1 ClusterRoleBinding", "rbac.authorization.k8s.io/v1 ClusterRole",
}

// prune deletes the objects that have the chart's labels and are not in keep.
func (c Chart) prune(ctx context.Context, cluster client.Client, namespace string, keep []*unstructured.Unstructured) error {
	for _, entry := range chartKinds {
		apiVersion, kind, _ := strings.Cut(entry, " ")
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind + "List"}}
		if err := cluster.List(ctx, list, c.Labels(), client.InNamespace(namespace)); err != nil && !crds.IsUnserved(err) {
			return err
		}
		for i := range list.Items {
			found := &list.Items[i]
			if slices.ContainsFunc(keep, func(obj *unstructured.Unstructured) bool { return obj.GetKind() == kind && obj.GetName() == found.Name }) {
				continue
			}
			found.APIVersion, found.Kind = apiVersion, kind
			if err := cluster.Delete(ctx, found); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
