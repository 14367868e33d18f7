package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

// The limits of a part of an object that the API server does not validate, such as a Pod template. The admission policy
// seedbed-limits has the same depth.
const (
	MaxDepth = 20
	MaxBytes = 1 << 20
)

var (
	unmarshalerType = reflect.TypeFor[json.Unmarshaler]()
	quantityType    = reflect.TypeFor[resource.Quantity]()
	// hugeExponent matches what would take ParseQuantity minutes.
	// hugeExponent matches a quantity that would take ParseQuantity minutes.
	hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)
	errTooDeep   = fmt.Errorf("it nests deeper than the limit of %d levels", MaxDepth)
)

// Check finds the first value in the JSON that a field of T with its own decoder would refuse, such as a quantity or a time,
// and names its path. The typed decoder would not name the field, and takes minutes for some quantities. Check follows the
// fields of T and skips unknown keys, so its time is linear in the size of the data.
func Check[T any](path string, data []byte) error {
	return check[T](path, untyped(data))
}

// CheckFreeForm is Check for a part of an object that the API server does not validate. It also applies MaxBytes and
// MaxDepth.
func CheckFreeForm[T any](path string, data []byte) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("%s: it is larger than the limit of 1 MiB", path)
	}
	value := untyped(data)
	if deeperThan(value, MaxDepth) {
		return fmt.Errorf("%s: %w", path, errTooDeep)
	}
	return check[T](path, value)
}

func untyped(data []byte) (value any) {
	_ = kjson.UnmarshalCaseSensitivePreserveInts(data, &value) // The typed decoder reports malformed JSON.
	return value
}

func check[T any](path string, value any) (first error) {
	dropInvalid(field.NewPath(path), reflect.TypeFor[T](), value, func(path *field.Path, err error) {
		if first == nil {
			first = fmt.Errorf("%.300s: %w", path, err)
		}
	})
	return first
}

// dropInvalid replaces every value that checkLeaf refuses with null, and reports each. It leaves a value of the wrong JSON
// type to the typed decoder, whose errors do name the field.
func dropInvalid(path *field.Path, goType reflect.Type, value any, report func(*field.Path, error)) any {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if reflect.PointerTo(goType).Implements(unmarshalerType) {
		if err := checkLeaf(goType, value); err != nil {
			report(path, err)
			return nil
		}
		return value
	}
	if items, isList := value.([]any); isList && goType.Kind() == reflect.Slice {
		for i, item := range items {
			items[i] = dropInvalid(path.Index(i), goType.Elem(), item, report)
		}
	}
	entries, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if entryType := typeOfEntry(goType, key); entryType != nil {
			entries[key] = dropInvalid(path.Child(key), entryType, entries[key], report)
		}
	}
	return value
}

func checkLeaf(goType reflect.Type, value any) error {
	text, isText := value.(string)
	switch {
	case value == nil:
		return nil
	case deeperThan(value, MaxDepth):
		return errTooDeep
	case goType == quantityType && isText && !isQuantity(text):
		return fmt.Errorf("%.64q is not a quantity, such as 500m or 2Gi", text)
	}
	data, _ := json.Marshal(value) // The value came from JSON, so it encodes.
	err := reflect.New(goType).Interface().(json.Unmarshaler).UnmarshalJSON(data)
	if _, badTime := errors.AsType[*time.ParseError](err); badTime {
		return fmt.Errorf("%.64q is not a time, such as 2030-01-31T12:00:00Z", text)
	}
	return err
}

func isQuantity(s string) bool {
	if len(s) > 64 || hugeExponent.MatchString(s) {
		return false
	}
	_, err := resource.ParseQuantity(strings.TrimSpace(s))
	return err == nil
}

func deeperThan(value any, depth int) bool {
	var children []any
	switch value := value.(type) {
	case []any:
		children = value
	case map[string]any:
		children = slices.Collect(maps.Values(value))
	default:
		return false
	}
	return depth == 0 || slices.ContainsFunc(children, func(child any) bool { return deeperThan(child, depth-1) })
}

// typeOfEntry returns the type that a key of a JSON object decodes into, or nil if goType has no place for it.
func typeOfEntry(goType reflect.Type, key string) reflect.Type {
	switch goType.Kind() {
	case reflect.Map:
		return goType.Elem()
	case reflect.Struct:
		return fieldsOf(goType)[key]
	}
	return nil
}

// knownFields caches fieldsOf.
var knownFields sync.Map

// fieldsOf maps the JSON names of a struct's fields to their types.
func fieldsOf(structType reflect.Type) map[string]reflect.Type {
	if known, ok := knownFields.Load(structType); ok {
		return known.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for member := range structType.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if name == "" && member.Anonymous && member.Type.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(member.Type))
		} else if name != "-" {
			fields[cmp.Or(name, member.Name)] = member.Type
		}
	}
	knownFields.Store(structType, fields)
	return fields
}
