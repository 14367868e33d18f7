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

// definitions adds the CRDs, and returns them by name.
func (r *renderer) definitions() map[string]*apiextensionsv1.CustomResourceDefinition {
	byName := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for i, given := range r.doc.KubernetesResources.CustomResourceDefinitions {
		path, spec := r.doc.Paths.Entry("customResourceDefinitions", i, given.Name), given.Spec.V1
		if given.Spec.V1beta1 != nil {
			var err error
			if spec, err = apiupgrade.CRDSpec(given.Spec.V1beta1); err != nil {
				r.refuse(field.Invalid(path, field.OmitValueType{}, err.Error()))
			}
		}
		if spec == nil {
			continue // the parser has said so
		}
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: r.inCluster(given.Metadata), Spec: *spec}
		r.refuse(apiupgrade.RepairCRD(crd, r.doc.Paths.Body(path, "spec"), r.note)...)
		r.add(path, crd).Lasting, byName[crd.Name] = true, crd
	}
	return byName
}

// customResources takes one whose CRD comes from elsewhere to be namespaced. The seedlet knows better.
func (r *renderer) customResources(definitions map[string]*apiextensionsv1.CustomResourceDefinition) {
	all := r.doc.KubernetesResources.CustomResources
	for _, definition := range slices.Sorted(maps.Keys(all)) {
		for i, content := range all[definition] {
			path, obj := r.doc.Paths.Resource("customResources").Key(definition).Index(i), &unstructured.Unstructured{Object: content}
			given := podspec.Metadata{Name: obj.GetName(), Labels: obj.GetLabels(), Annotations: obj.GetAnnotations()}
			if given.Name == "" {
				continue // the parser has said so
			}
			metadata := r.inNamespace(given)
			if crd := definitions[definition]; crd != nil {
				r.refuse(checkInstance(crd, obj.GroupVersionKind(), path)...)
				if crd.Spec.Scope == apiextensionsv1.ClusterScoped {
					metadata = r.inCluster(given)
				}
			}
			if namespace := obj.GetNamespace(); namespace != "" && namespace != metadata.Namespace {
				r.note(path.Child("metadata", "namespace"), "a namespaced resource goes to the application's")
			}
			obj.SetNamespace(metadata.Namespace)
			obj.SetLabels(metadata.Labels)
			item := r.add(path, obj)
			item.Definition, item.Lasting = definition, slices.Contains([]string{"model", "persistent"}, given.Labels[lifecycleLabel])
		}
	}
}

func checkInstance(crd *apiextensionsv1.CustomResourceDefinition, kind schema.GroupVersionKind, path *field.Path) (errs field.ErrorList) {
	if kind.Kind != "" && kind.Kind != crd.Spec.Names.Kind {
		errs = append(errs, field.NotSupported(path.Child("kind"), kind.Kind, []string{crd.Spec.Names.Kind}))
	}
	if kind.Version != "" && !apihelpers.HasServedCRDVersion(crd, kind.Version) {
		errs = append(errs, field.Invalid(path.Child("apiVersion"), kind.GroupVersion().String(), "its CRD does not serve this version"))
	}
	return errs
}

func (r *renderer) webhooks() {
	resources, paths := &r.doc.KubernetesResources, r.doc.Paths
	for i, given := range resources.MutatingWebhookConfigurations {
		path := paths.Entry("mutatingWebhookConfigurations", i, given.Name)
		r.add(path, &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: r.prefixed(given.Metadata), Webhooks: apiupgrade.Mutating(given.Webhooks, paths.Body(path, "webhooks"), r.note),
		})
	}
	for i, given := range resources.ValidatingWebhookConfigurations {
		path := paths.Entry("validatingWebhookConfigurations", i, given.Name)
		r.add(path, &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: r.prefixed(given.Metadata), Webhooks: apiupgrade.Validating(given.Webhooks, paths.Body(path, "webhooks"), r.note),
		})
	}
}

// prefixed keeps apart what applications in different namespaces make for the whole cluster.
func (r *renderer) prefixed(given podspec.Metadata) metav1.ObjectMeta {
	if given.Annotations[noPrefixAnnotation] != "true" {
		given.Name = r.namespace + "-" + given.Name
	}
	return r.inCluster(given)
}
