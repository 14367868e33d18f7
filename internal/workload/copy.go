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

// hubOnlyKeys lists the prefixes of the label and annotation keys that are not sent to a spoke.
var hubOnlyKeys = []string{
	KeyPrefix,
	// These keys would make a spoke's deployment tools treat the copy as their own, and prune it.
	"kubectl.kubernetes.io/",
	"applyset.kubernetes.io/",
	"app.kubernetes.io/instance",
	"app.kubernetes.io/managed-by",
	"argocd.argoproj.io/",
	"kustomize.toolkit.fluxcd.io/",
	"helm.toolkit.fluxcd.io/",
	"meta.helm.sh/",
	// On a spoke, only OpenKruise's controllers may write these keys.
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

// deliveryRecord is stored in a copy's DeliveryAnnotation, and records what the hub last sent. The hub compares records instead
// of objects, so it does not keep undoing the changes that a spoke's webhooks and controllers make to a copy.
type deliveryRecord struct {
	// Digest covers the labels and annotations that were sent. They include the binding, which identifies the spec.
	Digest string `json:"digest"`
	// Labels and Annotations list the tenant's keys, so that a key that is removed on the hub is also removed on the spoke.
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// Parts is the result of Workload.SpecPartDigests, so that a part is sent again only when it has changed on the hub.
	Parts map[string]string `json:"parts,omitempty"`
	// Timers is the SpecSequence of a later spec, if that spec's timers were sent ahead of the rest of it.
	Timers int64 `json:"timers,omitempty"`
}

// NewCopy builds the copy of a workload whose spec is admitted. resolved is the workload after InlineTemplate and PrepareForSpoke.
// The caller must call SyncTimers on the copy before sending it.
func NewCopy(kind Kind, resolved Workload, b binding.Binding, fleetID string) Workload {
	allLabels, allAnnotations, record := copyMetadata(resolved.Object(), b, fleetID)
	record.Parts = resolved.SpecPartDigests()

	c := SpecAndMetadata(kind, resolved)
	c.Object().SetLabels(allLabels)
	c.Object().SetAnnotations(allAnnotations)
	setRecord(c, record)
	return c
}

// copyMetadata returns the labels and annotations of a workload's copy, and the deliveryRecord that describes them.
func copyMetadata(original client.Object, b binding.Binding, fleetID string) (allLabels, allAnnotations labels.Set, record deliveryRecord) {
	b = b.ForSpoke()
	tenantLabels, tenantAnnotations := ForwardedMetadata(original.GetLabels()), ForwardedMetadata(original.GetAnnotations())
	// The annotation is listed among the tenant's keys, so that it is removed from the copy when the member is claimed.
	if IsUnclaimedMember(original) {
		tenantAnnotations = labels.Merge(tenantAnnotations, labels.Set{seedbed.SpareAnnotation: "true"})
	}
	allLabels = labels.Merge(tenantLabels, b.Labels())
	allLabels[seedbed.FleetLabel], allLabels[seedbed.BindingIDLabel] = fleetID, b.ID
	allAnnotations = labels.Merge(tenantAnnotations, b.Annotations())
	return allLabels, allAnnotations, deliveryRecord{
		Digest:      digest.Of([]labels.Set{allLabels, allAnnotations}),
		Labels:      slices.Sorted(maps.Keys(tenantLabels)),
		Annotations: slices.Sorted(maps.Keys(tenantAnnotations)),
	}
}

// DesiredDigest returns the DeliveredDigest that an admitted workload's copy has when the copy is up to date.
func DesiredDigest(original Workload, b binding.Binding, fleetID string) string {
	_, _, record := copyMetadata(original.Object(), b, fleetID)
	return record.Digest
}

// DeliveredDigest returns the digest of what the hub last sent in a copy. The copy needs no update if this equals DesiredDigest.
func DeliveredDigest(c Workload) string { return recordOf(c).Digest }

func recordOf(c Workload) (record deliveryRecord) {
	// A damaged record is harmless: it only makes the hub send everything again.
	_ = json.Unmarshal([]byte(c.Object().GetAnnotations()[seedbed.DeliveryAnnotation]), &record)
	return record
}

func setRecord(c Workload, record deliveryRecord) {
	encoded, _ := json.Marshal(record) // Encoding strings and integers cannot fail.
	c.Object().GetAnnotations()[seedbed.DeliveryAnnotation] = string(encoded)
}

// SpecSequence returns a number that orders a workload's current spec among all its specs. Unlike the generation, the number does not
// start again after a restore.
func SpecSequence(w Workload, b binding.Binding) int64 { return b.Base + w.Object().GetGeneration() }

// CopySequence returns the SpecSequence of the latest spec of which a copy has any part, even if only the timers.
func CopySequence(c Workload) int64 {
	copyBinding, _ := binding.Of(c.Object())
	return max(copyBinding.Base+copyBinding.Generation, recordOf(c).Timers)
}

// CanRecreate reports whether the copy c may be created although an earlier copy has disappeared. For a kind that runs once, that
// is allowed only if c is paused, because a paused copy runs nothing a second time.
func CanRecreate(kind Kind, c Workload) bool {
	asSandbox, isSandbox := c.(sandbox)
	return !kind.RunsOnce() || (isSandbox && asSandbox.obj.Spec.Paused)
}

// HasRevision reports whether a copy has the spec with the given revision, and no timer from a later spec.
func HasRevision(c Workload, revision string) bool {
	copyBinding, _ := binding.Of(c.Object())
	return copyBinding.Revision == revision && recordOf(c).Timers == 0
}

// UpdateCopy changes current, which is the copy on a spoke, to match wanted. It keeps the labels, annotations and finalizers that
// the spoke has added, and each part of the spec that has not changed on the hub.
func UpdateCopy(current, wanted Workload) {
	last := recordOf(current)
	var unchanged []string
	for part, partDigest := range recordOf(wanted).Parts {
		if last.Parts[part] == partDigest {
			unchanged = append(unchanged, part)
		}
	}
	obj := current.Object()
	obj.SetLabels(labels.Merge(deleteKeys(obj.GetLabels(), last.Labels), wanted.Object().GetLabels()))
	obj.SetAnnotations(labels.Merge(deleteKeys(obj.GetAnnotations(), last.Annotations), wanted.Object().GetAnnotations()))
	current.SetSpecFrom(wanted, unchanged...)
}

// IsCopy reports whether an object on a spoke is this fleet's copy for the given binding.
func IsCopy(obj client.Object, fleetID, bindingID string) bool {
	return obj.GetLabels()[seedbed.FleetLabel] == fleetID && obj.GetLabels()[seedbed.BindingIDLabel] == bindingID
}

// ForwardedMetadata returns the labels or annotations in m that may be sent to a spoke.
func ForwardedMetadata(m map[string]string) map[string]string {
	m = maps.Clone(m)
	maps.DeleteFunc(m, func(key, _ string) bool {
		return key != seedbed.DeleteClaimsAnnotation && hasAnyPrefix(key, hubOnlyKeys)
	})
	return m
}

func deleteKeys(m map[string]string, keys []string) map[string]string {
	for _, key := range keys {
		delete(m, key)
	}
	return m
}

// NamespaceAllowsHub reports whether a spoke's namespace was created by a hub, or labelled as adopted by the spoke's admin.
func NamespaceAllowsHub(namespace client.Object) bool {
	entries := namespace.GetLabels()
	return entries[seedbed.FleetLabel] != "" || entries[seedbed.AdoptedLabel] == "true"
}

// SpecAndMetadata returns a new object with only the fields of w that the hub sends: namespace, name, labels, annotations and spec.
func SpecAndMetadata(kind Kind, w Workload) Workload {
	stripped, from := kind.New(), w.Object()
	stripped.SetSpecFrom(w)
	stripped.Object().SetNamespace(from.GetNamespace())
	stripped.Object().SetName(from.GetName())
	stripped.Object().SetLabels(from.GetLabels())
	stripped.Object().SetAnnotations(from.GetAnnotations())
	return stripped
}
