package podspecplan

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seedbed-dev/seedbed/internal/render/apiupgrade"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
)

// addCRDs adds the CRDs to the plan, and returns them by name.
func (r *renderer) addCRDs() map[string]*apiextensionsv1.CustomResourceDefinition {
	byName := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for i, given := range r.doc.KubernetesResources.CustomResourceDefinitions {
		path, spec := r.doc.Paths.Entry("customResourceDefinitions", i, given.Name), given.Spec.V1
		if given.Spec.V1beta1 != nil {
			var err error
			if spec, err = apiupgrade.CRDSpec(given.Spec.V1beta1); err != nil {
				r.addDocErrors(field.Invalid(path, field.OmitValueType{}, err.Error()))
			}
		}
		if spec == nil {
			continue // The parser has already reported this error.
		}
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: r.clusterMeta(given.Metadata), Spec: *spec}
		r.addDocErrors(apiupgrade.RepairCRD(crd, r.doc.Paths.Body(path, "spec"), r.noteAt)...)
		r.add(path, crd).Retained = true
		byName[crd.Name] = crd
	}
	return byName
}

// addCustomResources adds the custom resources to the plan. If a resource's CRD is not in the pod spec, the resource is assumed
// to be namespaced. The seedlet looks up the real scope on the spoke.
func (r *renderer) addCustomResources(crds map[string]*apiextensionsv1.CustomResourceDefinition) {
	all := r.doc.KubernetesResources.CustomResources
	for _, crdName := range slices.Sorted(maps.Keys(all)) {
		for i, content := range all[crdName] {
			path, obj := r.doc.Paths.Resource("customResources").Key(crdName).Index(i), &unstructured.Unstructured{Object: content}
			given := podspec.Metadata{Name: obj.GetName(), Labels: obj.GetLabels(), Annotations: obj.GetAnnotations()}
			if given.Name == "" {
				continue // The parser has already reported this error.
			}
			metadata := r.namespacedMeta(given)
			if crd := crds[crdName]; crd != nil {
				r.addDocErrors(validateAgainstCRD(crd, obj.GroupVersionKind(), path)...)
				if crd.Spec.Scope == apiextensionsv1.ClusterScoped {
					metadata = r.clusterMeta(given)
				}
			}
			if namespace := obj.GetNamespace(); namespace != "" && namespace != metadata.Namespace {
				r.noteAt(path.Child("metadata", "namespace"), "a namespaced resource is created in the application's namespace")
			}
			obj.SetNamespace(metadata.Namespace)
			obj.SetLabels(metadata.Labels)
			item := r.add(path, obj)
			item.CRDName, item.Retained = crdName, slices.Contains([]string{"model", "persistent"}, given.Labels[lifecycleLabel])
		}
	}
}

func validateAgainstCRD(crd *apiextensionsv1.CustomResourceDefinition, kind schema.GroupVersionKind, path *field.Path) (errs field.ErrorList) {
	if kind.Kind != "" && kind.Kind != crd.Spec.Names.Kind {
		errs = append(errs, field.NotSupported(path.Child("kind"), kind.Kind, []string{crd.Spec.Names.Kind}))
	}
	if kind.Version != "" && !apihelpers.HasServedCRDVersion(crd, kind.Version) {
		errs = append(errs, field.Invalid(path.Child("apiVersion"), kind.GroupVersion().String(), "the resource's CRD does not serve this version"))
	}
	return errs
}

func (r *renderer) addWebhooks() {
	resources, paths := &r.doc.KubernetesResources, r.doc.Paths
	for i, given := range resources.MutatingWebhookConfigurations {
		path := paths.Entry("mutatingWebhookConfigurations", i, given.Name)
		r.add(path, &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: r.prefixedClusterMeta(given.Metadata), Webhooks: apiupgrade.MutatingWebhooks(given.Webhooks, paths.Body(path, "webhooks"), r.noteAt),
		})
	}
	for i, given := range resources.ValidatingWebhookConfigurations {
		path := paths.Entry("validatingWebhookConfigurations", i, given.Name)
		r.add(path, &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: r.prefixedClusterMeta(given.Metadata), Webhooks: apiupgrade.ValidatingWebhooks(given.Webhooks, paths.Body(path, "webhooks"), r.noteAt),
		})
	}
}

// prefixedClusterMeta returns the metadata of a cluster-scoped object, with the namespace as a prefix of its name. The prefix
// keeps applications in different namespaces from colliding. The annotation noPrefixAnnotation turns it off.
func (r *renderer) prefixedClusterMeta(given podspec.Metadata) metav1.ObjectMeta {
	if given.Annotations[noPrefixAnnotation] != "true" {
		given.Name = r.namespace + "-" + given.Name
	}
	return r.clusterMeta(given)
}
