// Package upgrade turns v1beta1 CRDs, webhooks and Ingresses into v1 ones that behave the same. It is pure.
package apiupgrade

import (
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Note is told of each change that alters behaviour.
type Note func(path *field.Path, why string)

// CRDSpec converts by the library's own defaults and conversions. The result still needs RepairCRD.
func CRDSpec(old *apiextensionsv1beta1.CustomResourceDefinitionSpec) (*apiextensionsv1.CustomResourceDefinitionSpec, error) {
	defaulted := &apiextensionsv1beta1.CustomResourceDefinition{Spec: *old.DeepCopy()}
	apiextensionsv1beta1.SetObjectDefaults_CustomResourceDefinition(defaulted)
	internal, spec := &apiextensions.CustomResourceDefinitionSpec{}, &apiextensionsv1.CustomResourceDefinitionSpec{}
	if err := apiextensionsv1beta1.Convert_v1beta1_CustomResourceDefinitionSpec_To_apiextensions_CustomResourceDefinitionSpec(&defaulted.Spec, internal, nil); err != nil {
		return spec, err
	}
	err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinitionSpec_To_v1_CustomResourceDefinitionSpec(internal, spec, nil)
	return spec.DeepCopy(), err // its versions share one schema
}

// RepairCRD gives each version a structural schema, and returns what no repair can mend.
func RepairCRD(crd *apiextensionsv1.CustomResourceDefinition, path *field.Path, note Note) (errs field.ErrorList) {
	spec := &crd.Spec
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(spec)
	repairer := repairer{preserve: spec.PreserveUnknownFields, note: note}
	spec.PreserveUnknownFields = false
	stored := 0
	for i := range spec.Versions {
		version := &spec.Versions[i]
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}}
		}
		schema, at := version.Schema.OpenAPIV3Schema, path.Child("versions").Key(version.Name).Child("schema")
		repairer.root(schema, at)
		errs = append(errs, structural(schema, at)...)
		if version.Storage {
			stored++
		}
	}
	if stored != 1 {
		errs = append(errs, field.Invalid(path.Child("versions"), field.OmitValueType{}, "there must be exactly one with storage: true"))
	}
	if spec.Names.Kind == "" {
		errs = append(errs, field.Required(path.Child("names", "kind"), ""))
	}
	if name := spec.Names.Plural + "." + spec.Group; crd.Name != name {
		errs = append(errs, field.Invalid(path, crd.Name, "a CRD's name must be its plural and its group: "+name))
	}
	if apihelpers.IsProtectedCommunityGroup(spec.Group) && crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation] == "" {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, "unapproved, from a pod spec")
	}
	return errs
}
