package manual

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/seedbed-dev/seedbed/manifests"
)

func TestFieldReference(t *testing.T) {
	g := NewWithT(t)
	p := newPage("Fields", "the CRDs in manifests/crds",
		"This page lists the fields of each kind. `kubectl explain` shows the same descriptions. `[]` stands for each item of a list, and `*` for each value of a map.")
	files, err := manifests.Files.ReadDir("crds")
	g.Expect(files, err).NotTo(BeEmpty())
	var crds []*apiextensionsv1.CustomResourceDefinition
	var links []string
	for _, file := range files {
		crd, err := manifests.CRD(file.Name())
		g.Expect(err).NotTo(HaveOccurred())
		crds = append(crds, crd)
		links = append(links, fmt.Sprintf("[%s](#%s)", crd.Spec.Names.Kind, anchor(crd.Spec.Names.Kind)))
	}
	p.paragraph("%s", strings.Join(links, " · "))

	for _, crd := range crds {
		version := crd.Spec.Versions[0]
		schema := version.Schema.OpenAPIV3Schema
		p.paragraph("## %s", crd.Spec.Names.Kind)
		p.paragraph("%s, %s. %s", code(crd.Spec.Group+"/"+version.Name), scopes[crd.Spec.Scope], prose(schema.Description))
		p.table("Field", "Type", "Description")
		for _, standard := range []string{"apiVersion", "kind", "metadata"} {
			delete(schema.Properties, standard)
		}
		writeFields(p, "", schema)
	}
	p.expectInFile(t, "fields.md")
}

var scopes = map[apiextensionsv1.ResourceScope]string{apiextensionsv1.ClusterScoped: "cluster-scoped", apiextensionsv1.NamespaceScoped: "namespaced"}

// kubernetesTypes names the types that Kubernetes documents itself, by their sorted field names.
var kubernetesTypes = map[string]string{
	"lastTransitionTime message observedGeneration reason status type": "Condition",
	"matchExpressions matchLabels":                                     "LabelSelector",
	"effect key operator tolerationSeconds value":                      "Toleration",
	"effect key timeAdded value":                                       "Taint",
	"claims limits requests":                                           "ResourceRequirements",
	"name value valueFrom":                                             "EnvVar",
	"configMapRef prefix secretRef":                                    "EnvFromSource",
	"key operator values":                                              "selector requirement",
}

func fieldNames(schema *apiextensionsv1.JSONSchemaProps) []string {
	return slices.Sorted(maps.Keys(schema.Properties))
}

func writeFields(p *page, prefix string, parent *apiextensionsv1.JSONSchemaProps) {
	for _, name := range fieldNames(parent) {
		field := parent.Properties[name]
		p.row(code(prefix+name), typeName(&field), describeField(&field, slices.Contains(parent.Required, name)))
		path, element := elementOf(prefix+name, &field)
		if kubernetesTypes[strings.Join(fieldNames(element), " ")] == "" {
			writeFields(p, path+".", element)
		}
	}
}

// elementOf follows lists and maps down to the schema of their values.
func elementOf(path string, field *apiextensionsv1.JSONSchemaProps) (string, *apiextensionsv1.JSONSchemaProps) {
	switch {
	case field.Items != nil:
		return elementOf(path+"[]", field.Items.Schema)
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		return elementOf(path+".*", field.AdditionalProperties.Schema)
	}
	return path, field
}

func typeName(field *apiextensionsv1.JSONSchemaProps) string {
	if name := kubernetesTypes[strings.Join(fieldNames(field), " ")]; name != "" {
		return name
	}
	switch {
	case field.Items != nil:
		return "list of " + typeName(field.Items.Schema)
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		return "map of " + typeName(field.AdditionalProperties.Schema)
	case field.XIntOrString:
		return "integer or string"
	case field.Format == "date-time":
		return "time"
	case field.Type == "":
		return "any"
	}
	return field.Type
}

func describeField(field *apiextensionsv1.JSONSchemaProps, required bool) string {
	description := prose(field.Description)
	if required {
		description = "**Required.** " + description
	}
	_, element := elementOf("", field)
	var values []string
	for _, value := range element.Enum {
		values = append(values, strings.Trim(string(value.Raw), `"`))
	}
	if len(values) > 0 {
		description += " Values: " + code(values...) + "."
	}
	if field.Default != nil {
		description += " Default: " + code(string(field.Default.Raw)) + "."
	}
	return strings.TrimSpace(description)
}
