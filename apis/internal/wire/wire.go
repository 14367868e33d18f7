// Package wire decodes objects that an API server admits, and Go's types may not.
package wire

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
)

// Parts is an object whose spec and status were decoded apart.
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
	if err := CheckQuantities("spec", raw.Spec); err != nil {
		parts.SpecError = err.Error()
	} else {
		parts.Spec, parts.SpecError = decodePart[Spec](raw.Spec)
	}
	parts.Status, parts.StatusError = decodePart[Status](raw.Status)
	return parts, nil
}

func decodePart[T any](data []byte) (part T, problem string) {
	if len(data) == 0 {
		return part, ""
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &part); err != nil {
		var empty T
		return empty, err.Error()
	}
	return part, ""
}
