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

const (
	unknownKey = "no such key"
)

// plainQuantity leaves out the exponents that would take minutes to parse.
var plainQuantity = regexp.MustCompile(`^[0-9.]{1,32}([a-zA-Z]{1,2}|[eE][-+]?[0-9]{1,2})?$`)

// decoder fills Go values as encoding/json does: keys match in any case, and nothing is
// coerced. Unlike that, it carries on after an error, and knows the path of each.
type decoder struct{ errs field.ErrorList }

// selfDecoding is a type that has more than one form.
type selfDecoding interface {
	decode(d *decoder, value any, path *field.Path)
}

func decoded[T any](d *decoder, value any, path *field.Path) *T {
	target := new(T)
	d.decode(value, target, path)
	return target
}

// either decodes the newer form or else the older. If neither fits, it reports on the closer.
func either[Newer, Older any](d *decoder, value any, path *field.Path) (*Newer, *Older) {
	var first, second decoder
	newer := decoded[Newer](&first, value, path)
	if len(first.errs) > 0 {
		if older := decoded[Older](&second, value, path); len(second.errs) < len(first.errs) {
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
	case selfDecoding:
		target.decode(d, value, path)
	case *any:
		*target = value
	case *resource.Quantity:
		if !plainQuantity.MatchString(fmt.Sprint(value)) || reencode(value, target) != nil {
			d.mistyped(path, "a quantity, such as 16Mi")
		}
	case *intstr.IntOrString:
		d.scalar(value, target, path, "a whole number or a string")
	case *[]byte:
		d.scalar(value, target, path, "in base64")
	case json.Unmarshaler:
		if err := reencode(value, target); err != nil {
			d.errs = append(d.errs, field.TypeInvalid(path, field.OmitValueType{}, err.Error()))
		}
	default:
		d.byKind(value, reflect.ValueOf(target).Elem(), path)
	}
}

func (d *decoder) byKind(value any, target reflect.Value, path *field.Path) {
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch kind := target.Kind(); {
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decode(value, target.Interface(), path)
	case kind == reflect.Struct && isMap:
		d.fields(fields, target, path)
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
		d.mistyped(path, "a map")
	case kind == reflect.Slice:
		d.mistyped(path, "a list")
	case kind == reflect.String:
		d.scalar(value, target.Addr().Interface(), path, "a string: put a number or a word such as yes in quotes")
	case kind == reflect.Bool:
		d.scalar(value, target.Addr().Interface(), path, "true or false")
	default:
		d.scalar(value, target.Addr().Interface(), path, "a number that fits an "+kind.String())
	}
}

var mayHoldSecrets = regexp.MustCompile(`(?i)config\[|imageDetails|secrets`)

func (d *decoder) fields(values map[string]any, target reflect.Value, path *field.Path) {
	declared, seen := map[string]reflect.StructField{}, map[string]bool{}
	for _, f := range reflect.VisibleFields(target.Type()) {
		if f.Name, _, _ = strings.Cut(f.Tag.Get("json"), ","); f.Name != "" && f.Name != "-" && !withinNamed(target.Type(), f) {
			declared[strings.ToLower(f.Name)] = f
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch f, known := declared[strings.ToLower(key)]; {
		case len(d.errs) >= validate.MaxErrors:
		case !known && values[key] == nil && mayHoldSecrets.MatchString(path.String()): // the key may be part of one
			d.errs = append(d.errs, field.Forbidden(path, "it has an unknown key with no value: does a value with { or a comma lack its quotes?"))
		case !known, path == nil && f.Name == "version" && key != f.Name:
			d.errs = append(d.errs, field.Forbidden(path.Child(key), unknownKey))
		case seen[f.Name]:
			d.errs = append(d.errs, field.Forbidden(path.Child(key), "this key is given twice, in different cases"))
		default:
			seen[f.Name] = true
			d.decode(values[key], target.FieldByIndex(f.Index).Addr().Interface(), path.Child(f.Name))
		}
	}
}

// withinNamed reports whether a field is promoted from an embedded struct that has a key of its own.
func withinNamed(outer reflect.Type, f reflect.StructField) bool {
	name, _, _ := strings.Cut(outer.Field(f.Index[0]).Tag.Get("json"), ",")
	return len(f.Index) > 1 && name != ""
}

func (d *decoder) scalar(value, target any, path *field.Path, wanted string) {
	if reencode(value, target) != nil {
		d.mistyped(path, wanted)
	}
}

func (d *decoder) mistyped(path *field.Path, wanted string) {
	d.errs = append(d.errs, field.TypeInvalid(path, field.OmitValueType{}, "must be "+wanted))
}

func reencode(value, target any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}
