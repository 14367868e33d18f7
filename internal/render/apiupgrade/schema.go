package apiupgrade

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type node = apiextensionsv1.JSONSchemaProps

// repairer makes a schema structural. It may loosen the schema, but never makes it stricter.
type repairer struct {
	// preserveUnknownFields means that fields which the schema does not list must not be pruned, at any depth.
	preserveUnknownFields bool
	note                  NoteFunc
}

func (r repairer) repairRoot(root *node, path *field.Path) {
	root.Type = "object"
	if root.AdditionalProperties != nil {
		root.AdditionalProperties = nil
		r.loosen(root, path, "additionalProperties")
	}
	for _, key := range []string{"apiVersion", "kind"} {
		if property, ok := root.Properties[key]; ok {
			property.Type = "string"
			root.Properties[key] = property
		}
	}
	metadata, hasMetadata := root.Properties["metadata"]
	delete(root.Properties, "metadata")
	r.repairChildren(root, path)
	if hasMetadata {
		root.Properties["metadata"] = r.repairMetadata(metadata, path.Child("metadata"))
	}
	if hasJunctors(root) && len(validateStructural(root, nil)) > 0 {
		r.dropJunctors(root, path)
	}
}

// repairMetadata keeps only name and generateName, because a v1 schema may not constrain any other field of metadata.
func (r repairer) repairMetadata(old node, path *field.Path) node {
	kept := node{Type: "object", Properties: map[string]node{}}
	for _, key := range []string{"name", "generateName"} {
		if property, ok := old.Properties[key]; ok {
			property.Type = "string"
			kept.Properties[key] = property
		}
	}
	if len(kept.Properties) < len(old.Properties) || len(old.Required) > 0 {
		r.note(path, "a v1 CRD can validate only name and generateName in metadata")
	}
	return kept
}

func (r repairer) repairNested(n *node, path *field.Path) {
	if isIntOrString(n.AnyOf) && !n.XIntOrString {
		n.AnyOf, n.XIntOrString = nil, true
	} else if isIntOrString(n.OneOf) {
		n.OneOf, n.XIntOrString = nil, true
	}
	switch {
	case n.Type != "", n.XIntOrString:
	case len(n.Properties) > 0 || n.AdditionalProperties != nil:
		n.Type = "object"
	case n.Items != nil:
		n.Type = "array"
	default:
		n.XPreserveUnknownFields = new(true)
	}
	if additional := n.AdditionalProperties; additional != nil && len(n.Properties) > 0 && (additional.Schema != nil || !additional.Allows) {
		n.AdditionalProperties = nil
		r.loosen(n, path, "additionalProperties")
	}
	r.repairChildren(n, path)
	if hasJunctors(n) && len(validateStructural(&node{Type: "object", Properties: map[string]node{"only": *n}}, nil)) > 0 {
		r.dropJunctors(n, path)
	}
}

func (r repairer) repairChildren(n *node, path *field.Path) {
	if r.preserveUnknownFields && n.Type == "object" {
		n.XPreserveUnknownFields = new(true)
	}
	for _, key := range slices.Sorted(maps.Keys(n.Properties)) {
		property := n.Properties[key]
		r.repairNested(&property, path.Child(key))
		n.Properties[key] = property
	}
	if additional := n.AdditionalProperties; additional != nil && additional.Schema != nil {
		r.repairNested(additional.Schema, path.Key("*"))
	}
	if n.Items != nil && len(n.Items.JSONSchemas) > 0 {
		r.note(path, "a v1 CRD cannot validate items by their position")
	}
	if n.Type == "array" && (n.Items == nil || n.Items.Schema == nil) {
		n.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &node{}}
	}
	if n.Items != nil && n.Items.Schema != nil {
		r.repairNested(n.Items.Schema, path.Key("*"))
	}
}

func (r repairer) dropJunctors(n *node, path *field.Path) {
	n.AllOf, n.AnyOf, n.OneOf, n.Not = nil, nil, nil, nil
	r.loosen(n, path, "allOf, anyOf, oneOf or not")
}

// loosen is called after a keyword was removed from a schema. It keeps the fields that the keyword described from being pruned,
// and adds a note.
func (r repairer) loosen(n *node, path *field.Path, keyword string) {
	if n.Type == "object" {
		n.XPreserveUnknownFields = new(true)
	}
	r.note(path, "a v1 CRD cannot enforce this use of "+keyword)
}

// hasJunctors reports whether a schema uses allOf, anyOf, oneOf or not, which Kubernetes calls logical junctors.
func hasJunctors(n *node) bool { return len(n.AllOf)+len(n.AnyOf)+len(n.OneOf) > 0 || n.Not != nil }

func isIntOrString(choices []node) bool {
	has := func(wanted string) bool {
		return slices.ContainsFunc(choices, func(choice node) bool { return reflect.DeepEqual(choice, node{Type: wanted}) })
	}
	return len(choices) == 2 && has("integer") && has("string")
}

// validateStructural checks that a schema is structural, as an API server does.
func validateStructural(root *node, path *field.Path) field.ErrorList {
	internal := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, internal, nil); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	schema, err := structuralschema.NewStructural(internal)
	if err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return structuralschema.ValidateStructural(path, schema)
}
