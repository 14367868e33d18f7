package workload

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// hubOnly lists prefixes of label and annotation keys that stay on the hub.
var hubOnly = []string{
	"seedbed.dev/",
	// These would make a spoke's deployment tools claim, and prune, the copy.
	"kubectl.kubernetes.io/",
	"applyset.kubernetes.io/",
	"app.kubernetes.io/instance",
	"app.kubernetes.io/managed-by",
	"argocd.argoproj.io/",
	"kustomize.toolkit.fluxcd.io/",
	"helm.toolkit.fluxcd.io/",
	"meta.helm.sh/",
	// These are for OpenKruise's controllers on a spoke to write.
	"sandbox.agents.kruise.io/hash-",
	"security.agents.kruise.io/token-status",
	"agents.kruise.io/runtime-tls-port",
	"agents.kruise.io/sandbox-pool",
	"agents.kruise.io/sandbox-template",
	"agents.kruise.io/sandbox-claimed",
	"agents.kruise.io/template-hash",
	"agents.kruise.io/claim-",
	"agents.kruise.io/lock",
	"agents.kruise.io/owner",
	"agents.kruise.io/cleanup",
	"agents.kruise.io/reserved-failed-sandbox",
	"agents.kruise.io/update-ops",
	"agents.kruise.io/upgrade-",
	"agents.kruise.io/trace-context",
}

// delivery is the note on a copy of what the hub last sent. Comparing notes, not
// objects, lets a spoke's webhooks and controllers change a copy without a fight.
type delivery struct {
	Digest string `json:"digest"`
	// The tenant's keys, so that one dropped on the hub is dropped on the spoke.
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// Parts is what Workload.Parts said, so that a part is sent only when the hub's has changed.
	Parts map[string]string `json:"parts,omitempty"`
	// Timers is the Sequence of the spec whose timers were sent ahead of the rest.
	Timers int64 `json:"timers,omitempty"`
}

// NewCopy returns a copy with the admitted spec. It takes that from resolved: the same workload, with its
// template filled in, and tailored to the Seed. SyncTimers completes the copy.
func NewCopy(kind Kind, resolved Workload, b binding.Binding, fleetID string) Workload {
	allLabels, allAnnotations, note := describe(resolved.Object(), b, fleetID)
	note.Parts = resolved.Parts()

	c := Bare(kind, resolved)
	c.Object().SetLabels(allLabels)
	c.Object().SetAnnotations(allAnnotations)
	setNote(c, note)
	return c
}

func describe(original client.Object, b binding.Binding, fleetID string) (allLabels, allAnnotations labels.Set, note delivery) {
	b = b.ForSpoke()
	tenantLabels, tenantAnnotations := ForwardedMetadata(original.GetLabels()), ForwardedMetadata(original.GetAnnotations())
	if IsUnclaimedMember(original) { // among the tenant's, so that a claim takes it off the copy
		tenantAnnotations = labels.Merge(tenantAnnotations, labels.Set{seedbed.SpareAnnotation: "true"})
	}
	allLabels = labels.Merge(tenantLabels, b.Labels())
	allLabels[seedbed.FleetLabel], allLabels[seedbed.BindingIDLabel] = fleetID, b.ID
	allAnnotations = labels.Merge(tenantAnnotations, b.Annotations())
	return allLabels, allAnnotations, delivery{
		Digest:      digest.Of([]labels.Set{allLabels, allAnnotations}), // the binding stands for the spec
		Labels:      slices.Sorted(maps.Keys(tenantLabels)),
		Annotations: slices.Sorted(maps.Keys(tenantAnnotations)),
	}
}

// Wanted is the Delivery that an admitted workload's copy should have.
func Wanted(original Workload, b binding.Binding, fleetID string) string {
	_, _, note := describe(original.Object(), b, fleetID)
	return note.Digest
}

// Delivery identifies what was sent in a copy. Copies with equal values need no update.
func Delivery(c Workload) string { return noteOn(c).Digest }

func noteOn(c Workload) (note delivery) {
	_ = json.Unmarshal([]byte(c.Object().GetAnnotations()[seedbed.DeliveryAnnotation]), &note) // a damaged note only has everything sent again
	return note
}

func setNote(c Workload, note delivery) {
	encoded, _ := json.Marshal(note) // Strings always encode.
	c.Object().GetAnnotations()[seedbed.DeliveryAnnotation] = string(encoded)
}

// Sequence places a workload's present spec among all that it has had, across restores.
func Sequence(w Workload, b binding.Binding) int64 { return b.Base + w.Object().GetGeneration() }

// SequenceHeld is the Sequence of the latest spec of which a copy has any part.
func SequenceHeld(c Workload) int64 {
	held, _ := binding.Of(c.Object())
	return max(held.Base+held.Generation, noteOn(c).Timers)
}

// Repeatable reports whether that copy may be made though an earlier one has vanished. One that is paused runs nothing twice.
func Repeatable(kind Kind, c Workload) bool {
	box, isSandbox := c.(sandbox)
	return !kind.RunsOnce() || (isSandbox && box.obj.Spec.Paused)
}

// HoldsRevision reports whether a copy has the spec of that revision, with no timer of a later one.
func HoldsRevision(c Workload, revision string) bool {
	held, _ := binding.Of(c.Object())
	return held.Revision == revision && noteOn(c).Timers == 0
}

// Refresh turns the copy on a spoke into the wanted one. It keeps the labels, annotations
// and finalizers that the spoke has added, and each part of the spec that the hub has not changed.
func Refresh(current, wanted Workload) {
	last := noteOn(current)
	var unchanged []string
	for part, hash := range noteOn(wanted).Parts {
		if last.Parts[part] == hash {
			unchanged = append(unchanged, part)
		}
	}
	obj := current.Object()
	obj.SetLabels(labels.Merge(without(obj.GetLabels(), last.Labels), wanted.Object().GetLabels()))
	obj.SetAnnotations(labels.Merge(without(obj.GetAnnotations(), last.Annotations), wanted.Object().GetAnnotations()))
	current.TakeSpec(wanted, unchanged...)
}

// IsCopy reports whether an object on a spoke is this fleet's copy for that binding.
func IsCopy(obj client.Object, fleetID, bindingID string) bool {
	return obj.GetLabels()[seedbed.FleetLabel] == fleetID && obj.GetLabels()[seedbed.BindingIDLabel] == bindingID
}

// ForwardedMetadata returns the labels or annotations that may leave the hub.
func ForwardedMetadata(m map[string]string) map[string]string {
	m = maps.Clone(m)
	maps.DeleteFunc(m, func(key, _ string) bool {
		return key != seedbed.DeleteClaimsAnnotation && hasAnyPrefix(key, hubOnly)
	})
	return m
}

func without(m map[string]string, keys []string) map[string]string {
	for _, key := range keys {
		delete(m, key)
	}
	return m
}

// NamespaceAllowsHub reports whether a spoke's namespace was made by a hub, or adopted for one.
func NamespaceAllowsHub(namespace client.Object) bool {
	marks := namespace.GetLabels()
	return marks[seedbed.FleetLabel] != "" || marks[seedbed.AdoptedLabel] == "true"
}

// Bare returns a copy with only what the hub sends of it.
func Bare(kind Kind, w Workload) Workload {
	bare, from := kind.New(), w.Object()
	bare.TakeSpec(w)
	bare.Object().SetNamespace(from.GetNamespace())
	bare.Object().SetName(from.GetName())
	bare.Object().SetLabels(from.GetLabels())
	bare.Object().SetAnnotations(from.GetAnnotations())
	return bare
}
