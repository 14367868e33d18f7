package podspec

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

func (doc *Document) validateData() (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(doc.ConfigMaps)) {
		path := field.NewPath("configmaps").Key(name)
		errs = append(errs, slices.Concat(validate.Name(path, name, validation.IsDNS1123Subdomain), validate.Keys(path, doc.ConfigMaps[name]))...)
	}
	for i, secret := range doc.KubernetesResources.Secrets {
		path := doc.Paths.Resource("secrets").Index(i)
		errs = append(errs, slices.Concat(
			Metadata{Name: secret.Name, Annotations: secret.Annotations}.validate(path, validation.IsDNS1123Subdomain),
			validate.Keys(path.Child("data"), secret.Data), validate.Keys(path.Child("stringData"), secret.StringData),
		)...)
	}
	for i, service := range doc.KubernetesResources.Services {
		errs = append(errs, service.validate(doc.Paths.Resource("services").Index(i), validation.IsDNS1035Label)...)
	}
	for i, ingress := range doc.KubernetesResources.IngressResources {
		path := doc.Paths.Resource("ingressResources").Index(i)
		errs = append(errs, ingress.validate(path, validation.IsDNS1123Subdomain)...)
		if ingress.Spec.V1 == nil && ingress.Spec.V1beta1 == nil {
			errs = append(errs, field.Required(path.Child("spec"), ""))
		}
	}
	return errs
}

func (m Metadata) validate(path *field.Path, isName func(string) []string) field.ErrorList {
	return slices.Concat(validate.Name(path.Child("name"), m.Name, isName), validate.Metadata(path, m.Labels, m.Annotations))
}

func (doc *Document) validateAccounts() (errs field.ErrorList) {
	if doc.ServiceAccount != nil {
		errs = doc.validateRoles(doc.ServiceAccount.Roles, field.NewPath("serviceAccount"))
	}
	names := validate.Unique{}
	for i, account := range doc.KubernetesResources.ServiceAccounts {
		path := doc.Paths.Resource("serviceAccounts").Index(i)
		errs = append(errs, slices.Concat(
			validate.Name(path.Child("name"), account.Name, validation.IsDNS1123Subdomain), names.Add(path.Child("name"), account.Name), doc.validateRoles(account.Roles, path),
		)...)
	}
	return errs
}

func (doc *Document) validateRoles(roles []Role, account *field.Path) (errs field.ErrorList) {
	if len(roles) == 0 {
		return field.ErrorList{field.Required(account.Child("roles"), "a ServiceAccount needs a role")}
	}
	names := validate.Unique{}
	for i, role := range roles {
		path := doc.Paths.Role(account, i)
		if (role.Name == "") != (roles[0].Name == "") {
			errs = append(errs, field.Invalid(path.Child("name"), role.Name, "either all or none of a ServiceAccount's roles must have a name"))
		} else if role.Name != "" {
			errs = append(errs, slices.Concat(validate.Name(path.Child("name"), role.Name, content.IsPathSegmentName), names.Add(path.Child("name"), role.Name))...)
		}
		if len(role.Rules) == 0 {
			errs = append(errs, field.Required(path.Child("rules"), "a ServiceAccount's role needs rules"))
		}
		for j, rule := range role.Rules {
			if len(rule.NonResourceURLs) > 0 && !role.Global {
				errs = append(errs, field.Forbidden(path.Child("rules").Index(j).Child("nonResourceURLs"), "only a global role may have nonResourceURLs"))
			}
		}
	}
	return errs
}

func (doc *Document) validateExtensions() (errs field.ErrorList) {
	resources := &doc.KubernetesResources
	for i, crd := range resources.CustomResourceDefinitions {
		path, scope := doc.Paths.Entry("customResourceDefinitions", i, crd.Name), ""
		if crd.Spec.V1 != nil {
			scope = string(crd.Spec.V1.Scope)
		} else if crd.Spec.V1beta1 != nil {
			scope = string(crd.Spec.V1beta1.Scope)
		}
		errs = append(errs, crd.validate(path, validation.IsDNS1123Subdomain)...)
		if scope != "Namespaced" && scope != "Cluster" {
			errs = append(errs, field.NotSupported(doc.Paths.Body(path, "spec").Child("scope"), scope, []string{"Namespaced", "Cluster"}))
		}
	}
	for _, crdName := range slices.Sorted(maps.Keys(resources.CustomResources)) {
		for i, object := range resources.CustomResources[crdName] {
			errs = append(errs, validateCustomResource(&unstructured.Unstructured{Object: object}, crdName, doc.Paths.Resource("customResources").Key(crdName).Index(i))...)
		}
	}
	return slices.Concat(errs,
		validateWebhooks(doc.Paths, "mutatingWebhookConfigurations", resources.MutatingWebhookConfigurations),
		validateWebhooks(doc.Paths, "validatingWebhookConfigurations", resources.ValidatingWebhookConfigurations))
}

// validateCustomResource validates a custom resource. It also refuses the built-in kinds, with which a tenant could create, for
// example, a Pod that placement does not count.
func validateCustomResource(obj *unstructured.Unstructured, crdName string, path *field.Path) field.ErrorList {
	errs := slices.Concat(validate.Required(path.Child("kind"), obj.GetKind()), validate.Name(path.Child("metadata", "name"), obj.GetName(), validation.IsDNS1123Subdomain))
	kind := obj.GroupVersionKind()
	if _, group, _ := strings.Cut(crdName, "."); kind.Version == "" || kind.Group != group {
		errs = append(errs, field.Invalid(path.Child("apiVersion"), obj.GetAPIVersion(), "must be a version of the group of its CRD, "+crdName))
	} else if !strings.Contains(group, ".") || scheme.Scheme.IsGroupRegistered(group) {
		errs = append(errs, field.Invalid(path.Child("apiVersion"), obj.GetAPIVersion(), "this API group belongs to Kubernetes or Seedbed"))
	}
	var metadata decoder
	decodeAs[metav1.ObjectMeta](&metadata, obj.Object["metadata"], path.Child("metadata"))
	return append(errs, metadata.errs...)
}

func validateWebhooks[Webhook any](paths Paths, key string, configurations []Webhooks[Webhook]) (errs field.ErrorList) {
	for i, configuration := range configurations {
		path := paths.Entry(key, i, configuration.Name)
		errs = append(errs, configuration.validate(path, validation.IsDNS1123Subdomain)...)
		if len(configuration.Webhooks) == 0 {
			errs = append(errs, field.Required(paths.Body(path, "webhooks"), "a webhook configuration needs at least one webhook"))
		}
	}
	return errs
}
