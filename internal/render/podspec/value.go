package podspec

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/seedbed-dev/seedbed/internal/validate"
)

// Value is the value of an environment variable. It is either a literal, or a reference to a Source.
type Value struct {
	// literal is a string, a bool or a json.Number.
	literal any
	Source  *Source
}

// Source is a reference from which a variable gets its value. Exactly one field must be set.
type Source struct {
	Field *struct {
		Path       string `json:"path"`
		APIVersion string `json:"api-version,omitempty"`
	} `json:"field,omitempty"`
	Resource *struct {
		Resource      string            `json:"resource"`
		ContainerName string            `json:"container-name,omitempty"`
		Divisor       resource.Quantity `json:"divisor,omitzero"`
	} `json:"resource,omitempty"`
	Secret    *KeyRef `json:"secret,omitempty"`
	ConfigMap *KeyRef `json:"config-map,omitempty"`
}

// KeyRef refers to one key of a Secret or ConfigMap or, if Key is empty, to all of its keys.
type KeyRef struct {
	Name     string `json:"name"`
	Key      string `json:"key,omitempty"`
	Optional *bool  `json:"optional,omitempty"`
}

// Text returns the literal as a string. Call it only if Source is nil.
func (v Value) Text() string { return fmt.Sprint(v.literal) }

func (v *Value) decode(d *decoder, value any, path *field.Path) {
	switch value.(type) {
	case map[string]any:
		v.Source = decodeAs[Source](d, value, path)
	case []any:
		d.addTypeError(path, "a string, a number, true or false, or a reference")
	default:
		v.literal = value
	}
}

// MarshalJSON implements json.Marshaler. It writes a number as a string if a round trip through YAML would change its digits,
// as with 1.10 from a JSON file.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Source != nil {
		return json.Marshal(v.Source)
	}
	if number, ok := v.literal.(json.Number); ok {
		if again, err := yaml.YAMLToJSON([]byte(number)); err != nil || string(again) != string(number) {
			return json.Marshal(string(number))
		}
	}
	return json.Marshal(v.literal)
}

func (v Value) validate(path *field.Path) field.ErrorList {
	switch s := v.Source; {
	case s == nil && v.literal == nil:
		return field.ErrorList{field.Required(path, `the variable has no value: write "" for an empty value`)}
	case s == nil:
		return nil
	case countTrue(s.Field != nil, s.Resource != nil, s.Secret != nil, s.ConfigMap != nil) != 1:
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "a reference needs exactly one of field, resource, secret and config-map")}
	case s.Field != nil:
		return validate.Required(path.Child("field", "path"), s.Field.Path)
	case s.Resource != nil:
		return validate.Required(path.Child("resource", "resource"), s.Resource.Resource)
	case s.Secret != nil:
		return validate.Name(path.Child("secret", "name"), s.Secret.Name, validation.IsDNS1123Subdomain)
	}
	return validate.Name(path.Child("config-map", "name"), v.Source.ConfigMap.Name, validation.IsDNS1123Subdomain)
}
