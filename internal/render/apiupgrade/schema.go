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

// repairer makes a schema structural, and never stricter.
type repairer struct {
	// preserve means that no unlisted field may be pruned, at any depth.
	preserve bool
	note     Note
}

func (r repairer) root(root *node, path *field.Path) {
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
	metadata, described := root.Properties["metadata"]
	delete(root.Properties, "metadata")
	r.children(root, path)
	if described {
		root.Properties["metadata"] = r.metadata(metadata, path.Child("metadata"))
	}
	if hasJunctors(root) && len(structural(root, nil)) > 0 {
		r.dropJunctors(root, path)
	}
}

// metadata keeps the two fields that v1 lets a schema constrain.
func (r repairer) metadata(old node, path *field.Path) node {
	kept := node{Type: "object", Properties: map[string]node{}}
	for _, key := range []string{"name", "generateName"} {
		if property, ok := old.Properties[key]; ok {
			property.Type = "string"
			kept.Properties[key] = property
		}
	}
	if len(kept.Properties) < len(old.Properties) || len(old.Required) > 0 {
		r.note(path, "a v1 CRD checks only name and generateName here")
	}
	return kept
}

func (r repairer) nested(n *node, path *field.Path) {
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
	if more := n.AdditionalProperties; more != nil && len(n.Properties) > 0 && (more.Schema != nil || !more.Allows) {
		n.AdditionalProperties = nil
		r.loosen(n, path, "additionalProperties")
	}
	r.children(n, path)
	if hasJunctors(n) && len(structural(&node{Type: "object", Properties: map[string]node{"only": *n}}, nil)) > 0 {
		r.dropJunctors(n, path)
	}
}

func (r repairer) children(n *node, path *field.Path) {
	if r.preserve && n.Type == "object" {
		n.XPreserveUnknownFields = new(true)
	}
	for _, key := range slices.Sorted(maps.Keys(n.Properties)) {
		property := n.Properties[key]
		r.nested(&property, path.Child(key))
		n.Properties[key] = property
	}
	if more := n.AdditionalProperties; more != nil && more.Schema != nil {
		r.nested(more.Schema, path.Key("*"))
	}
	if n.Items != nil && len(n.Items.JSONSchemas) > 0 {
		r.note(path, "a v1 CRD cannot check items by their place")
	}
	if n.Type == "array" && (n.Items == nil || n.Items.Schema == nil) {
		n.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &node{}}
	}
	if n.Items != nil && n.Items.Schema != nil {
		r.nested(n.Items.Schema, path.Key("*"))
	}
}

func (r repairer) dropJunctors(n *node, path *field.Path) {
	n.AllOf, n.AnyOf, n.OneOf, n.Not = nil, nil, nil, nil
	r.loosen(n, path, "allOf, anyOf, oneOf or not")
}

func (r repairer) loosen(n *node, path *field.Path, what string) {
	if n.Type == "object" {
		n.XPreserveUnknownFields = new(true)
	}
	r.note(path, "a v1 CRD cannot check this "+what)
}

func hasJunctors(n *node) bool { return len(n.AllOf)+len(n.AnyOf)+len(n.OneOf) > 0 || n.Not != nil }

func isIntOrString(choices []node) bool {
	has := func(wanted string) bool {
		return slices.ContainsFunc(choices, func(choice node) bool { return reflect.DeepEqual(choice, node{Type: wanted}) })
	}
	return len(choices) == 2 && has("integer") && has("string")
}

// structural checks a schema as an API server does.
func structural(root *node, path *field.Path) field.ErrorList {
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
