// Package apiupgrade converts v1beta1 CRDs, webhooks and Ingresses to v1, and preserves their behaviour as far as v1 allows. It
// makes no API calls.
package apiupgrade

import (
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// NoteFunc is called for each change that alters an object's behaviour.
type NoteFunc func(path *field.Path, why string)

// CRDSpec converts a CRD's spec to v1, with the defaults and conversions of Kubernetes' library. Call RepairCRD on the result.
func CRDSpec(old *apiextensionsv1beta1.CustomResourceDefinitionSpec) (*apiextensionsv1.CustomResourceDefinitionSpec, error) {
	defaulted := &apiextensionsv1beta1.CustomResourceDefinition{Spec: *old.DeepCopy()}
	apiextensionsv1beta1.SetObjectDefaults_CustomResourceDefinition(defaulted)
	internal, spec := &apiextensions.CustomResourceDefinitionSpec{}, &apiextensionsv1.CustomResourceDefinitionSpec{}
	if err := apiextensionsv1beta1.Convert_v1beta1_CustomResourceDefinitionSpec_To_apiextensions_CustomResourceDefinitionSpec(&defaulted.Spec, internal, nil); err != nil {
		return spec, err
	}
	err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinitionSpec_To_v1_CustomResourceDefinitionSpec(internal, spec, nil)
	// After the conversion, all versions point to the same schema. The deep copy gives each version its own.
	return spec.DeepCopy(), err
}

// RepairCRD gives each version of a CRD a structural schema, which v1 requires. It returns the errors that it cannot fix.
func RepairCRD(crd *apiextensionsv1.CustomResourceDefinition, path *field.Path, note NoteFunc) (errs field.ErrorList) {
	spec := &crd.Spec
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(spec)
	repairer := repairer{preserveUnknownFields: spec.PreserveUnknownFields, note: note}
	spec.PreserveUnknownFields = false
	storageVersions := 0
	for i := range spec.Versions {
		version := &spec.Versions[i]
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}}
		}
		schema, schemaPath := version.Schema.OpenAPIV3Schema, path.Child("versions").Key(version.Name).Child("schema")
		repairer.repairRoot(schema, schemaPath)
		errs = append(errs, validateStructural(schema, schemaPath)...)
		if version.Storage {
			storageVersions++
		}
	}
	if storageVersions != 1 {
		errs = append(errs, field.Invalid(path.Child("versions"), field.OmitValueType{}, "exactly one version must have storage: true"))
	}
	if spec.Names.Kind == "" {
		errs = append(errs, field.Required(path.Child("names", "kind"), ""))
	}
	if name := spec.Names.Plural + "." + spec.Group; crd.Name != name {
		errs = append(errs, field.Invalid(path, crd.Name, "a CRD's name must consist of its plural and its group: "+name))
	}
	if apihelpers.IsProtectedCommunityGroup(spec.Group) && crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation] == "" {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, "unapproved, from a pod spec")
	}
	return errs
}
