package workload

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
)

// hubOnly lists prefixes of label and annotation keys that stay on the hub. On a
// spoke they would make that cluster's deployment tools claim, and prune, the copy.
var hubOnly = []string{
	"seedbed.dev/",
	"kubectl.kubernetes.io/",
	"applyset.kubernetes.io/",
	"app.kubernetes.io/instance",
	"app.kubernetes.io/managed-by",
	"argocd.argoproj.io/",
	"kustomize.toolkit.fluxcd.io/",
	"helm.toolkit.fluxcd.io/",
	"meta.helm.sh/",
}

// delivery is the note on a copy of what the hub last sent. Comparing notes, not
// objects, lets a spoke's webhooks and controllers change a copy without a fight.
type delivery struct {
	Digest string `json:"digest"`
	// The tenant's keys, so that one dropped on the hub is dropped on the spoke.
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// NewCopy returns what the spoke should hold for an admitted workload.
func NewCopy(kind Kind, original Workload, b binding.Binding, fleetID string) Workload {
	from := original.Object()
	tenantLabels, tenantAnnotations := forwarded(from.GetLabels()), forwarded(from.GetAnnotations())
	allLabels := labels.Merge(tenantLabels, b.Labels())
	allLabels[seedbed.FleetLabel], allLabels[seedbed.BindingIDLabel] = fleetID, b.ID
	allAnnotations := labels.Merge(tenantAnnotations, b.Annotations())

	// The binding holds the spec's revision, so this digest covers the spec too.
	note, _ := json.Marshal(delivery{
		Digest:      digest([]labels.Set{allLabels, allAnnotations}),
		Labels:      slices.Sorted(maps.Keys(tenantLabels)),
		Annotations: slices.Sorted(maps.Keys(tenantAnnotations)),
	})
	allAnnotations[seedbed.DeliveryAnnotation] = string(note)

	c := kind.New()
	c.TakeSpec(original)
	c.Object().SetNamespace(from.GetNamespace())
	c.Object().SetName(from.GetName())
	c.Object().SetLabels(allLabels)
	c.Object().SetAnnotations(allAnnotations)
	return c
}

// Delivery identifies what was sent in a copy. Copies with equal values need no update.
func Delivery(c Workload) string {
	return c.Object().GetAnnotations()[seedbed.DeliveryAnnotation]
}

// Refresh turns the copy on a spoke into the wanted one, and keeps the labels,
// annotations and finalizers that the spoke has added.
func Refresh(current, wanted Workload) {
	var last delivery
	_ = json.Unmarshal([]byte(Delivery(current)), &last) // a damaged note only leaves old keys behind
	obj := current.Object()
	obj.SetLabels(labels.Merge(without(obj.GetLabels(), last.Labels), wanted.Object().GetLabels()))
	obj.SetAnnotations(labels.Merge(without(obj.GetAnnotations(), last.Annotations), wanted.Object().GetAnnotations()))
	current.TakeSpec(wanted)
}

// IsCopy reports whether an object on a spoke is this fleet's copy for that binding.
func IsCopy(obj client.Object, fleetID, bindingID string) bool {
	return obj.GetLabels()[seedbed.FleetLabel] == fleetID && obj.GetLabels()[seedbed.BindingIDLabel] == bindingID
}

func forwarded(m map[string]string) map[string]string {
	m = maps.Clone(m)
	maps.DeleteFunc(m, func(key, _ string) bool {
		return slices.ContainsFunc(hubOnly, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return m
}

func without(m map[string]string, keys []string) map[string]string {
	for _, key := range keys {
		delete(m, key)
	}
	return m
}
