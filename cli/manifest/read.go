package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/userfile"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Manifest is an object in a user's file.
type Manifest struct {
	*unstructured.Unstructured
	// Source names the file and the line, for messages.
	Source string
}

// Parse returns the objects in the text of the named file. A List stands for its items.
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
		return nil, fmt.Errorf("%s: this is no Kubernetes object: it must be a map with an apiVersion and a kind", source)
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
	// Unstructured's getters take a value of the wrong type for none, so "namespace: 2024" would mean the default one.
	if err := checkMetadata(content["metadata"]); err != nil {
		return nil, fmt.Errorf("%s: in metadata, %w; does a value lack its quotes?", source, err)
	}
	if content["metadata"] == nil { // its setters do nothing under a null
		content["metadata"] = map[string]any{}
	}
	return append(manifests, Manifest{obj, source}), nil
}

func checkMetadata(metadata any) error {
	data, _ := json.Marshal(metadata) // it came from JSON
	return utiljson.Unmarshal(data, &metav1.ObjectMeta{})
}

// CheckKind refuses a kind that is meant as one of the hub's, and is not. A command that needs
// no cluster would otherwise pass over it, as it does over a Service.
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

// CheckDistinct refuses two different manifests for one object, of which the second would undo the first.
// Each manifest must have been given its namespace.
func CheckDistinct(manifests []Manifest) error {
	type identity struct {
		schema.GroupKind
		client.ObjectKey
	}
	seen := map[identity]Manifest{}
	for _, m := range manifests {
		id := identity{m.GroupVersionKind().GroupKind(), client.ObjectKeyFromObject(m)}
		if first, repeated := seen[id]; repeated && id.Name != "" && !reflect.DeepEqual(first.Object, m.Object) {
			return fmt.Errorf("%s: the %s %s is also at %s: rename or remove one", m.Source, id.Kind, id.Name, first.Source)
		}
		seen[id] = m
	}
	return nil
}

// DropServerFields removes what a hub adds to an object, so that what "kubectl get -o yaml" printed can be
// applied again, after a deletion or under another name. An object that exists keeps its own of those.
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
