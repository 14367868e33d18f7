// Package drafts reads objects that are in a user's files, and on no cluster yet.
package manifest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	kjson "sigs.k8s.io/json"

	"github.com/seedbed-dev/seedbed/internal/scheme"
)

// Objects may be of any kind.
type Objects []*unstructured.Unstructured

// Get is that of a client.Reader.
func (d Objects) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	kind, err := apiutil.GVKForObject(obj, scheme.Scheme)
	if err != nil {
		return err
	}
	for _, draft := range d {
		if draft.GroupVersionKind() == kind && client.ObjectKeyFromObject(draft) == key {
			return Decode(draft, obj)
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
}

// Decode turns a draft into its type. An unknown key is an error.
func Decode(draft *unstructured.Unstructured, into client.Object) error {
	err := strictly("", draft.Object, into)
	// A workload decodes itself, and lets unknown keys pass.
	if _, lenient := into.(json.Unmarshaler); lenient && err == nil {
		spec := reflect.ValueOf(into).Elem().FieldByName("Spec")
		var envelope struct {
			metav1.TypeMeta `json:",inline"`
			Metadata        metav1.ObjectMeta `json:"metadata"`
			Spec            json.RawMessage   `json:"spec"`
			Status          json.RawMessage   `json:"status"`
		}
		err = cmp.Or(strictly("", draft.Object, &envelope), strictly("in spec, ", draft.Object["spec"], reflect.New(spec.Type()).Interface()))
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", draft.GetKind(), draft.GetName(), err)
	}
	return nil
}

func strictly(where string, value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err = cmp.Or[error](err, utilerrors.NewAggregate(unknown)); err != nil {
		return fmt.Errorf("%s%w", where, err)
	}
	return nil
}
