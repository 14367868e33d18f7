// Package manifest parses and checks the Kubernetes objects in a user's files, before they are sent to any cluster.
package manifest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	kjson "sigs.k8s.io/json"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/userfile"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Objects is a list of objects of any kind that were read from files.
type Objects []*unstructured.Unstructured

// Get finds an object in the list. It has the signature and the errors of client.Reader.Get.
func (objects Objects) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	kind, err := apiutil.GVKForObject(obj, scheme.Scheme)
	if err != nil {
		return err
	}
	for _, source := range objects {
		if source.GroupVersionKind() == kind && client.ObjectKeyFromObject(source) == key {
			return Decode(source, obj)
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
}

// Decode converts an unstructured object to its Go type. An unknown field is an error.
func Decode(source *unstructured.Unstructured, into client.Object) error {
	err := decodeStrict("", source.Object, into)
	// A workload type has its own UnmarshalJSON, which ignores unknown fields. So its top level and its spec are checked
	// separately.
	if _, lenient := into.(json.Unmarshaler); lenient && err == nil {
		spec := reflect.ValueOf(into).Elem().FieldByName("Spec")
		var envelope struct {
			metav1.TypeMeta `json:",inline"`
			Metadata        metav1.ObjectMeta `json:"metadata"`
			Spec            json.RawMessage   `json:"spec"`
			Status          json.RawMessage   `json:"status"`
		}
		err = cmp.Or(decodeStrict("", source.Object, &envelope), decodeStrict("in spec, ", source.Object["spec"], reflect.New(spec.Type()).Interface()))
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", source.GetKind(), source.GetName(), err)
	}
	return nil
}

func decodeStrict(errPrefix string, value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err = cmp.Or[error](err, utilerrors.NewAggregate(unknown)); err != nil {
		return fmt.Errorf("%s%w", errPrefix, err)
	}
	return nil
}

// Manifest is an object in a user's file.
type Manifest struct {
	*unstructured.Unstructured
	// Source names the object's file and line, for use in messages.
	Source string
}

// Parse returns the objects in text, which is the content of the named file. A List is replaced by its items.
func Parse(file string, text []byte) ([]Manifest, error) {
	documents, err := userfile.Documents(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var manifests []Manifest
	for _, document := range documents {
		source := fmt.Sprintf("%s: line %d", file, document.Line)
		var value any
		if err := utiljson.Unmarshal(document.JSON, &value); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		if manifests, err = appendObjects(manifests, source, value); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

func appendObjects(manifests []Manifest, source string, value any) (_ []Manifest, err error) {
	content, _ := value.(map[string]any)
	obj := &unstructured.Unstructured{Object: content}
	if obj.GetKind() == "" || obj.GroupVersionKind().Version == "" {
		return nil, fmt.Errorf("%s: this is not a Kubernetes object: it must be a map with an apiVersion and a kind", source)
	}
	if items, isList := content["items"].([]any); isList && strings.HasSuffix(obj.GetKind(), "List") {
		for i, item := range items {
			// The items of a typed list, such as a PodList, need not repeat their kind.
			if fields, isMap := item.(map[string]any); isMap && fields["kind"] == nil && fields["apiVersion"] == nil {
				fields["apiVersion"], fields["kind"] = obj.GetAPIVersion(), strings.TrimSuffix(obj.GetKind(), "List")
			}
			if manifests, err = appendObjects(manifests, fmt.Sprintf("%s, item %d", source, i+1), item); err != nil {
				return nil, err
			}
		}
		return manifests, nil
	}
	// Unstructured's getters treat a value of the wrong type as missing. Without this check, "namespace: 2024" would select the
	// default namespace.
	metadata, _ := json.Marshal(content["metadata"]) // This cannot fail, because the value was decoded from JSON.
	if err := utiljson.Unmarshal(metadata, &metav1.ObjectMeta{}); err != nil {
		return nil, fmt.Errorf("%s: in metadata, %w; check whether a value needs quotes", source, err)
	}
	if content["metadata"] == nil { // Unstructured's setters do nothing if metadata is null.
		content["metadata"] = map[string]any{}
	}
	return append(manifests, Manifest{obj, source}), nil
}

// CheckKind rejects a kind that looks like one of the hub's kinds, but is misspelled or has the wrong apiVersion. A command that
// needs no cluster would otherwise skip the object silently, as it skips a Service.
func (m Manifest) CheckKind() error {
	kind := m.GroupVersionKind()
	if scheme.Scheme.Recognizes(kind) {
		return nil
	}
	for _, group := range []schema.GroupVersion{agents.GroupVersion, erda.GroupVersion, seedbed.GroupVersion} {
		for known := range scheme.Scheme.KnownTypes(group) {
			if strings.EqualFold(known, kind.Kind) {
				return fmt.Errorf("%s: a hub has no kind %s in %s: write apiVersion: %s and kind: %s", m.Source, kind.Kind, kind.GroupVersion(), group, known)
			}
		}
	}
	if slices.Contains([]string{agents.GroupVersion.Group, erda.GroupVersion.Group, seedbed.GroupVersion.Group}, kind.Group) {
		return fmt.Errorf("%s: a hub has no kind %s in %s", m.Source, kind.Kind, kind.GroupVersion())
	}
	return nil
}

// CheckDistinct rejects two different manifests for the same object, because applying the second would undo the first. The caller
// must have set the namespace of each manifest.
func CheckDistinct(manifests []Manifest) error {
	type identity struct {
		schema.GroupKind
		client.ObjectKey
	}
	seen := map[identity]Manifest{}
	for _, m := range manifests {
		id := identity{m.GroupVersionKind().GroupKind(), client.ObjectKeyFromObject(m)}
		if first, repeated := seen[id]; repeated && id.Name != "" && !reflect.DeepEqual(first.Object, m.Object) {
			return fmt.Errorf("%s: the %s %s is also defined at %s: rename or remove one of them", m.Source, id.Kind, id.Name, first.Source)
		}
		seen[id] = m
	}
	return nil
}

// DropServerFields removes the fields that the hub adds to an object. The output of "kubectl get -o yaml" can then be applied
// again, after the object was deleted or under another name. If the object still exists, it keeps its own values of these fields.
func DropServerFields(obj *unstructured.Unstructured) {
	delete(obj.Object, "status")
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", name)
	}
	if workload.KindOf(obj.GroupVersionKind().GroupKind()) == nil {
		return
	}
	for _, key := range []string{seedbed.SeedLabel, seedbed.DatacenterLabel, seedbed.BindingAnnotation, seedbed.RestoredAnnotation} {
		unstructured.RemoveNestedField(obj.Object, "metadata", "labels", key)
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", key)
	}
	controllerutil.RemoveFinalizer(obj, seedbed.BindingFinalizer)
}
