// Package podspecplan renders a PodSpecApp into a plan of Kubernetes objects, with the names that Juju gave them. Package
// podspec parses the pod spec. Neither package makes API calls.
package podspecplan

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

// These are Juju's labels and annotations, on which charms rely.
const (
	nameLabel          = "app.kubernetes.io/name"
	managerLabel       = "app.kubernetes.io/managed-by"
	modelLabel         = "model.juju.is/name"
	lifecycleLabel     = "juju-resource-lifecycle"
	noPrefixAnnotation = "model.juju.is/disable-prefix"
)

var specPath, namePath = field.NewPath("spec"), field.NewPath("metadata", "name")

type renderer struct {
	plan.Builder
	name, namespace string
	app             *seedbed.PodSpecAppSpec
	doc             *podspec.Document
}

// Render returns the plan for a PodSpecApp, or all the errors in its spec.
func Render(source *seedbed.PodSpecApp) (*plan.Plan, error) {
	if source.Unreadable.Spec != "" {
		return nil, errors.New(source.Unreadable.Spec)
	}
	doc, errs := podspec.Parse([]byte(source.Spec.PodSpec), []byte(source.Spec.K8sResources))
	if doc == nil {
		return nil, errs.ToAggregate()
	}
	r := &renderer{name: source.Name, namespace: source.Namespace, app: source.Spec.DeepCopy(), doc: doc}
	r.AddErrors(errs...)
	for _, note := range doc.Notes {
		r.AddNote(note.Field, note.Why)
	}
	r.setDefaults()
	r.checkApp()

	r.addExtraServices()
	r.addConfigMapsAndSecrets()
	r.addCustomResources(r.addCRDs())
	r.addWebhooks()
	r.addIngresses()
	r.addServiceAccounts()
	r.addPullSecrets()
	r.addService()
	r.addRunner()
	return r.Plan()
}

// addDocErrors records errors in the pod spec, except those about fields that the parser could not decode.
func (r *renderer) addDocErrors(errs ...*field.Error) { r.AddErrors(r.doc.DropFollowOnErrors(errs)...) }

func (r *renderer) noteAt(path *field.Path, why string) { r.AddNote(path.String(), why) }

func (r *renderer) add(path *field.Path, obj client.Object) *plan.Item {
	return r.Add(plan.Main, path, obj)
}

func (r *renderer) setDefaults() {
	if len(r.app.Storage) > 0 || r.doc.Service.ScalePolicy != "" {
		r.app.Workload = cmp.Or(r.app.Workload, seedbed.WorkloadStateful)
	}
	r.app.Workload = cmp.Or(r.app.Workload, seedbed.WorkloadStateless)
	if r.doc.OmitService {
		r.app.ServiceType = cmp.Or(r.app.ServiceType, seedbed.ServiceOmit)
	}
}

func (r *renderer) checkApp() {
	app := r.app
	r.AddErrors(slices.Concat(
		validate.Name(namePath, r.name, validation.IsDNS1035Label),
		validate.OneOf(specPath.Child("workload"), app.Workload, seedbed.WorkloadStateless, seedbed.WorkloadStateful, seedbed.WorkloadDaemon),
		validate.OneOf(specPath.Child("serviceType"), app.ServiceType, seedbed.ServiceCluster, seedbed.ServiceLoadBalancer, seedbed.ServiceExternal, seedbed.ServiceOmit),
		apivalidation.ValidateNonnegativeField(int64(ptr.Deref(app.Replicas, 0)), specPath.Child("replicas")),
		resources.CheckResources(&app.Resources, specPath.Child("resources")),
	)...)
	if app.Workload == seedbed.WorkloadStateful && len(r.name) > plan.MaxStatefulSetNameLength {
		r.AddErrors(field.TooLong(namePath, r.name, plan.MaxStatefulSetNameLength))
	}
	if app.Workload == seedbed.WorkloadDaemon && ptr.Deref(app.Replicas, 1) != 1 {
		r.noteAt(specPath.Child("replicas"), "a daemon has one Pod on each node")
	}
}

func (r *renderer) selector() labels.Set { return labels.Set{nameLabel: r.name} }

// namespacedMeta returns the metadata of a namespaced object. Juju's labels override the user's.
func (r *renderer) namespacedMeta(given podspec.Metadata) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: r.namespace, Name: given.Name, Annotations: maps.Clone(given.Annotations),
		Labels: labels.Merge(given.Labels, labels.Set{nameLabel: r.name, managerLabel: "juju"}),
	}
}

func (r *renderer) namedMeta(name string) metav1.ObjectMeta {
	return r.namespacedMeta(podspec.Metadata{Name: name})
}

func (r *renderer) clusterMeta(given podspec.Metadata) metav1.ObjectMeta {
	metadata := r.namespacedMeta(given)
	metadata.Namespace, metadata.Labels[modelLabel] = "", r.namespace
	return metadata
}

func (r *renderer) addConfigMapsAndSecrets() {
	for _, name := range slices.Sorted(maps.Keys(r.doc.ConfigMaps)) {
		r.add(field.NewPath("configmaps").Key(name), &corev1.ConfigMap{ObjectMeta: r.namedMeta(name), Data: r.doc.ConfigMaps[name]})
	}
	for i, secret := range r.doc.KubernetesResources.Secrets {
		r.add(r.doc.Paths.Resource("secrets").Index(i), &corev1.Secret{
			ObjectMeta: r.namespacedMeta(podspec.Metadata{Name: secret.Name, Annotations: secret.Annotations}),
			Type:       secret.Type, Data: plan.SecretData(secret.Data, secret.StringData),
		})
	}
}
