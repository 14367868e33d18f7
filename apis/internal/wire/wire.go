// Package wire decodes objects that an API server accepts, but that Go's types may be unable to hold.
package wire

import (
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

// Parts is an object whose spec and status were decoded separately.
type Parts[Spec, Status any] struct {
	TypeMeta   metav1.TypeMeta
	ObjectMeta metav1.ObjectMeta
	Spec       Spec
	Status     Status
	// SpecError and StatusError say why that part was left empty.
	SpecError, StatusError string
}

// Decode fails only for malformed metadata. An error for anything else would end the
// list or watch for every other object of the kind.
func Decode[Spec, Status any](data []byte) (parts Parts[Spec, Status], err error) {
	var raw struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            json.RawMessage   `json:"spec"`
		Status          json.RawMessage   `json:"status"`
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &raw); err != nil {
		return parts, err
	}
	parts.TypeMeta, parts.ObjectMeta = raw.TypeMeta, raw.Metadata
	parts.Spec, parts.SpecError = decodePart[Spec]("spec", raw.Spec)
	parts.Status, parts.StatusError = decodePart[Status]("status", raw.Status)
	return parts, nil
}

func decodePart[T any](path string, data []byte) (part T, problem string) {
	if len(data) == 0 {
		return part, ""
	}
	if err := Check[T](path, data); err != nil {
		return part, err.Error()
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &part); err != nil {
		var empty T
		return empty, err.Error()
	}
	return part, ""
}

// DecodeOrZero decodes an object of a kind that has no condition in which to report a malformed quantity or time. Such a
// value reads as zero, because an error would end the list or the watch for every other object of the kind.
func DecodeOrZero[T any](data []byte, into *T) error {
	dropped := false
	value := dropInvalid(nil, reflect.TypeFor[T](), untyped(data), func(*field.Path, error) { dropped = true })
	if dropped {
		data, _ = json.Marshal(value) // The value came from JSON, so it encodes.
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(data, into)
}
