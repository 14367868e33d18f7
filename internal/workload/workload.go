// Package workload is the seam between the hub and the kinds that it carries.
// Placement, dispatch and totals know only these interfaces, so a new kind is one
// adapter here and one renderer on the spoke.
package workload

import (
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// Kind describes one kind of workload.
type Kind interface {
	// Name is the Kubernetes kind, such as Sandbox.
	Name() string
	// Resource is its plural, such as sandboxes.
	Resource() string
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
	Pods(key client.ObjectKey, bindingID string) []client.ListOption
}

// Workload adapts one object: an original on the hub, or its copy on a spoke.
type Workload interface {
	// Object is the adapted object itself.
	Object() client.Object
	// Requirements returns what the spec asks of a spoke. Its error says why the spec cannot
	// run, and names the field.
	Requirements() (Requirements, error)
	// Revision is a digest of the spec, and of any metadata that counts as spec.
	Revision() string
	// Tailor turns a valid spec into the form that that Seed's spoke acts on.
	Tailor(seed *seedbed.Seed, b binding.Binding) error
	// Parts has a digest for each part of the spec that a spoke's controllers may write.
	Parts() map[string]string
	// TakeSpec replaces the spec, but for the named parts, with that of another workload of the kind.
	TakeSpec(from Workload, keep ...string)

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
	// Applied reports whether the status shows that nothing of an earlier spec still runs.
	Applied() bool
	// Start says how far the workload has come towards running for the first time. To ask
	// whether it has ever run, use HasRun: a copy that was made again starts with an empty status.
	Start() Start
	// Ignored names the labels and annotations that ask for something that such a runtime does not do.
	Ignored(runtime seedbed.SandboxRuntime) []string
	// Finished reports whether the workload has ended for good.
	Finished() bool
}

// Failable is a Workload of a kind that RunsOnce.
type Failable interface {
	// Fail ends the workload for good.
	Fail(message string)
}

// Start is how far a workload has come towards running for the first time.
type Start int

// The values of Start.
const (
	// Started means that it has, or has had, a node, or that it does not want one yet.
	Started Start = iota
	// Unscheduled means that it waits for a node.
	Unscheduled
	// Refused means that the spoke will not create its Pods.
	Refused
)

// Requirements is what a workload asks of a spoke.
type Requirements struct {
	// Subjects are its Pods, and all else that a namespace's terms concern.
	Subjects []tenancy.Subject
	Demand   Demand
	// References lists what the hub must supply.
	References []seedbed.Reference
	// Account is the ServiceAccount whose pull Secrets its Pods get, if any.
	Account string
}

// Pausable is a Workload that can be paused.
type Pausable interface {
	// PauseTime is when a timer pauses it, or nil.
	PauseTime() *metav1.Time
	// Rests reports whether the spec asks for a pause at that time.
	Rests(now time.Time) bool
	// Idle reports whether it also has no Pod, by the spoke's word on the present spec.
	Idle(now time.Time) bool
	// Frozen reports whether it is paused with its Pod kept.
	Frozen() bool
	// Pause sets the field of the spec that asks for a pause.
	Pause()
	// Interruptions returns how often its spoke has paused it unasked, and whether that is why it is paused now.
	Interruptions() (count int32, current bool)
}

// Templated is a Workload whose spec may be in a template. Needs and Tailor work only once it has inherited that.
type Templated interface {
	// TemplateRef is nil if the spec is complete.
	TemplateRef() *agents.TemplateRef
	// Inherit replaces the reference with what it names.
	Inherit(*agents.SandboxTemplateSpec)
}

// Expirable is a Workload that can be given a time at which it is deleted.
type Expirable interface {
	// Deadline is that time, or nil.
	Deadline() *metav1.Time
	SetDeadline(metav1.Time)
	// ClearDeadline has it live until it is deleted.
	ClearDeadline()
	// SpokeDecides reports whether the owner lets the spoke move the deadline, either way.
	SpokeDecides() bool
	// Expired reports whether its status says that the spoke has stopped it at its deadline.
	Expired() bool
	// TakeTimers gives a copy those of its original's timers that are in the named Parts, and safe to take alone.
	TakeTimers(original Workload, parts []string, now time.Time)
}

// Kinds returns every kind that the hub carries.
func Kinds() []Kind {
	return append([]Kind{Sandboxes}, Applications()...)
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

// KindNamed returns the kind that a word stands for, as it would to kubectl, or nil.
func KindNamed(word string) Kind {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, kind := range Kinds() {
		if word == strings.ToLower(kind.Name()) || word == kind.Resource() || (word == "sbx" && kind == Sandboxes) {
			return kind
		}
	}
	return nil
}

// GroupVersionResource returns a kind's.
func GroupVersionResource(kind Kind) schema.GroupVersionResource {
	return scheme.Scheme.VersionsForGroupKind(kind.GroupKind())[0].WithResource(kind.Resource())
}

// Clone returns a deep copy of a workload.
func Clone(kind Kind, w Workload) Workload {
	return kind.Wrap(w.Object().DeepCopyObject().(client.Object))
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

// EditSpec makes a change of the hub's own to a workload's spec. A restored spec that is held back
// stays held back, because only a change by the owner says which spec they want.
func EditSpec(w Workload, b *binding.Binding, edit func()) {
	heldBack := b.Diverged == w.Revision()
	edit()
	if heldBack {
		b.Diverged = w.Revision()
	}
}

// NameOf returns a workload's kind, namespace and name, for people.
func NameOf(kind Kind, w Workload) string {
	return kind.Name() + " " + client.ObjectKeyFromObject(w.Object()).String()
}

// Priority returns a workload's, or zero if it has none that is valid.
func Priority(w Workload) int32 {
	priority, err := strconv.ParseInt(w.Object().GetAnnotations()[agents.PriorityAnnotation], 10, 32)
	if err != nil {
		return 0
	}
	return int32(priority)
}

func checkPriority(obj client.Object) field.ErrorList {
	return CheckPriority(obj.GetAnnotations(), field.NewPath("metadata", "annotations"))
}

// CheckPriority checks the one among these annotations, if any.
func CheckPriority(annotations map[string]string, path *field.Path) field.ErrorList {
	priority, set := annotations[agents.PriorityAnnotation]
	if _, err := strconv.ParseInt(priority, 10, 32); set && err != nil {
		return field.ErrorList{field.Invalid(path.Key(agents.PriorityAnnotation), priority, "must be a decimal integer that fits in 32 bits")}
	}
	return nil
}
