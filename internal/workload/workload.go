// Package workload is the seam between the hub and the kinds that it carries.
// Placement, dispatch and totals know only these interfaces, so a new kind is one
// adapter here and one renderer on the spoke.
//
// It is not part of Seedbed's public Go API.
package workload

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/binding"
)

// Kind describes one kind of workload.
type Kind interface {
	// Name is the Kubernetes kind, such as Sandbox.
	Name() string
	// GroupKind is that name with its API group.
	GroupKind() schema.GroupKind
	// New returns an empty workload.
	New() Workload
	// NewList returns an empty list.
	NewList() client.ObjectList
	// Wrap adapts an object of this kind, without copying it.
	Wrap(client.Object) Workload
	// RunsOnce is true if a workload whose copy has vanished fails, and false if it gets a new one.
	RunsOnce() bool
	// Pods selects, on a spoke, every Pod that the named copy may have made.
	Pods(client.ObjectKey) []client.ListOption
}

// Workload adapts one object: an original on the hub, or its copy on a spoke.
type Workload interface {
	// Object is the adapted object itself.
	Object() client.Object
	// Validate says why the spec cannot run, naming the field.
	Validate() error
	// Revision is a digest of the spec.
	Revision() string
	// TakeSpec replaces the spec with that of another workload of the kind.
	TakeSpec(from Workload)

	// Status returns a copy of the part of the status that all kinds have.
	Status() Status
	// SetStatus replaces that part.
	SetStatus(Status)
	// StatusError says why the status could not be decoded, and so is empty.
	StatusError() error
	// TakeStatus replaces the whole status with that of another workload of the
	// kind. It cuts the parts that are particular to the kind to a safe size.
	TakeStatus(from Workload)
	// Settled reports whether the status is one that lasts, and not a step on the way.
	Settled() bool
	// Finished reports whether the workload has ended for good.
	Finished() bool
	// Fail ends the workload for good.
	Fail(message string)
}

// Kinds returns every kind that the hub carries.
func Kinds() []Kind {
	return []Kind{Sandboxes}
}

// KindOf returns the workload kind of that group and name, or nil.
func KindOf(groupKind schema.GroupKind) Kind {
	for _, kind := range Kinds() {
		if kind.GroupKind() == groupKind {
			return kind
		}
	}
	return nil
}

// Admitted reports whether b admits the workload's present spec. Generations
// start again after a restore, so the revision must match too.
func Admitted(w Workload, b binding.Binding) bool {
	return b.Generation == w.Object().GetGeneration() && b.Revision == w.Revision()
}

// Admit returns b with the workload's present spec admitted.
func Admit(w Workload, b binding.Binding) binding.Binding {
	b.Generation, b.Revision = w.Object().GetGeneration(), w.Revision()
	return b
}

// digest hashes a value that was decoded from JSON, and so encodes again.
func digest[T any](value T) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value)
	return hex.EncodeToString(hash.Sum(nil)[:10])
}

// NameOf returns a workload's kind, namespace and name, for people.
func NameOf(kind Kind, w Workload) string {
	return kind.Name() + " " + client.ObjectKeyFromObject(w.Object()).String()
}
