package podspec

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seedbed-dev/seedbed/internal/validate"
)

// unknownKey is the detail of the error for a key that the format does not have. Parse recognizes such errors by it.
const unknownKey = "no such key"

// plainQuantity matches a quantity whose exponent has at most two digits. A larger exponent could take minutes to parse.
var plainQuantity = regexp.MustCompile(`^[0-9.]{1,32}([a-zA-Z]{1,2}|[eE][-+]?[0-9]{1,2})?$`)

// decoder fills Go values as encoding/json does: keys match case-insensitively, and values are never converted to another type.
// Unlike encoding/json, it continues after an error, and records the path of each error.
type decoder struct{ errs field.ErrorList }

// customDecoder is implemented by types that can be written in more than one form.
type customDecoder interface {
	decode(d *decoder, value any, path *field.Path)
}

func decodeAs[T any](d *decoder, value any, path *field.Path) *T {
	target := new(T)
	d.decode(value, target, path)
	return target
}

// decodeEither decodes a value as Newer or, if that fails, as Older. If both fail, it reports the errors of the form that has
// fewer.
func decodeEither[Newer, Older any](d *decoder, value any, path *field.Path) (*Newer, *Older) {
	var first, second decoder
	newer := decodeAs[Newer](&first, value, path)
	if len(first.errs) > 0 {
		if older := decodeAs[Older](&second, value, path); len(second.errs) < len(first.errs) {
			d.errs = append(d.errs, second.errs...)
			return nil, older
		}
	}
	d.errs = append(d.errs, first.errs...)
	return newer, nil
}

func (d *decoder) decode(value, target any, path *field.Path) {
	if value == nil || len(d.errs) >= validate.MaxErrors {
		return
	}
	switch target := target.(type) {
	case customDecoder:
		target.decode(d, value, path)
	case *any:
		*target = value
	case *resource.Quantity:
		if !plainQuantity.MatchString(fmt.Sprint(value)) || reencode(value, target) != nil {
			d.addTypeError(path, "a quantity, such as 16Mi")
		}
	case *intstr.IntOrString:
		d.decodeScalar(value, target, path, "a whole number or a string")
	case *[]byte:
		d.decodeScalar(value, target, path, "in base64")
	case json.Unmarshaler:
		if err := reencode(value, target); err != nil {
			d.errs = append(d.errs, field.TypeInvalid(path, field.OmitValueType{}, err.Error()))
		}
	default:
		d.decodeByKind(value, reflect.ValueOf(target).Elem(), path)
	}
}

func (d *decoder) decodeByKind(value any, target reflect.Value, path *field.Path) {
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch kind := target.Kind(); {
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decode(value, target.Interface(), path)
	case kind == reflect.Struct && isMap:
		d.decodeStruct(fields, target, path)
	case kind == reflect.Map && isMap:
		target.Set(reflect.MakeMap(target.Type()))
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			entry := reflect.New(target.Type().Elem())
			d.decode(fields[key], entry.Interface(), path.Key(key))
			target.SetMapIndex(reflect.ValueOf(key).Convert(target.Type().Key()), entry.Elem())
		}
	case kind == reflect.Slice && isList:
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			d.decode(item, target.Index(i).Addr().Interface(), path.Index(i))
		}
	case kind == reflect.Struct, kind == reflect.Map:
		d.addTypeError(path, "a map")
	case kind == reflect.Slice:
		d.addTypeError(path, "a list")
	case kind == reflect.String:
		d.decodeScalar(value, target.Addr().Interface(), path, "a string: put quotes around a number, or around a word such as yes")
	case kind == reflect.Bool:
		d.decodeScalar(value, target.Addr().Interface(), path, "true or false")
	default:
		d.decodeScalar(value, target.Addr().Interface(), path, "a number that fits an "+kind.String())
	}
}

// mayHoldSecrets matches the paths under which a password may appear.
var mayHoldSecrets = regexp.MustCompile(`(?i)config\[|imageDetails|secrets`)

func (d *decoder) decodeStruct(values map[string]any, target reflect.Value, path *field.Path) {
	declared, seen := map[string]reflect.StructField{}, map[string]bool{}
	for _, f := range reflect.VisibleFields(target.Type()) {
		if f.Name, _, _ = strings.Cut(f.Tag.Get("json"), ","); f.Name != "" && f.Name != "-" && !isInNamedEmbedding(target.Type(), f) {
			declared[strings.ToLower(f.Name)] = f
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch f, known := declared[strings.ToLower(key)]; {
		case len(d.errs) >= validate.MaxErrors:
		case !known && values[key] == nil && mayHoldSecrets.MatchString(path.String()):
			// The key may be a fragment of an unquoted password, so the error must not include it.
			d.errs = append(d.errs, field.Forbidden(path, "this map has an unknown key with no value: does a value with { or a comma lack its quotes?"))
		case !known, path == nil && f.Name == "version" && key != f.Name:
			d.errs = append(d.errs, field.Forbidden(path.Child(key), unknownKey))
		case seen[f.Name]:
			d.errs = append(d.errs, field.Forbidden(path.Child(key), "this key is given twice, with different capitalization"))
		default:
			seen[f.Name] = true
			d.decode(values[key], target.FieldByIndex(f.Index).Addr().Interface(), path.Child(f.Name))
		}
	}
}

// isInNamedEmbedding reports whether a field is promoted from an embedded struct that has a JSON key of its own.
func isInNamedEmbedding(outer reflect.Type, f reflect.StructField) bool {
	name, _, _ := strings.Cut(outer.Field(f.Index[0]).Tag.Get("json"), ",")
	return len(f.Index) > 1 && name != ""
}

func (d *decoder) decodeScalar(value, target any, path *field.Path, wanted string) {
	if reencode(value, target) != nil {
		d.addTypeError(path, wanted)
	}
}

func (d *decoder) addTypeError(path *field.Path, wanted string) {
	d.errs = append(d.errs, field.TypeInvalid(path, field.OmitValueType{}, "must be "+wanted))
}

func reencode(value, target any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}
