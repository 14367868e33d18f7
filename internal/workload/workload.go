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
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// Kind describes one kind of workload. Kinds lists the implementations.
type Kind interface {
	// Name returns the Kubernetes kind, such as Sandbox.
	Name() string
	// Resource returns the plural name of the API resource, such as sandboxes.
	Resource() string
	// GroupKind returns the Kubernetes kind with its API group.
	GroupKind() schema.GroupKind
	// New returns a Workload that wraps an empty object of this kind.
	New() Workload
	// NewList returns an empty list object of this kind.
	NewList() client.ObjectList
	// Wrap returns a Workload for an object of this kind. The object is not copied, so changes through the Workload modify it.
	Wrap(client.Object) Workload
	// RunsOnce says what happens when a workload's copy disappears from its spoke. If RunsOnce is true, the workload must not run
	// a second time, and so it fails. Such a kind must implement Failable, and also Pausable if its workloads can have PVCs. If
	// RunsOnce is false, the hub creates a new copy.
	RunsOnce() bool
	// PodListOptions returns the options that list, on a spoke, every Pod that the named copy may have created. The hub uses them to
	// confirm that nothing of a deleted copy still runs.
	PodListOptions(key client.ObjectKey, bindingID string) []client.ListOption
}

// Workload gives the controllers access to an object of any workload kind. The object is either a workload on the hub, or its
// copy on a spoke.
type Workload interface {
	// Object returns the wrapped Kubernetes object.
	Object() client.Object
	// Requirements validates the spec, and returns what the spec needs from a spoke. Admission calls it. The error is shown to
	// the workload's owner, so it must say why the spec cannot run, and name the field.
	Requirements() (Requirements, error)
	// Revision returns a digest of the spec, and of any labels and annotations that act as spec. The binding records the digest
	// to identify the admitted spec, so the same spec must always have the same digest.
	Revision() string
	// PrepareForSpoke rewrites a valid spec into the form that a spoke acts on. Dispatch calls it on a clone of the workload before
	// it builds the copy. A kind whose spec needs no change returns nil.
	PrepareForSpoke() error

	// SpecPartDigests returns a digest, by name, of each part of the spec that controllers on a spoke may also write. The hub sends such a
	// part only when the hub's own value has changed, so that it does not undo the spoke's writes. A kind whose spec only the hub
	// writes returns nil.
	SpecPartDigests() map[string]string
	// SetSpecFrom replaces the spec with the spec of another workload of the same kind. The parts named in keep, which are keys of
	// SpecPartDigests, keep their current values.
	SetSpecFrom(from Workload, keep ...string)

	// Status returns the status fields that all kinds have. Changes to the result take effect only through SetStatus.
	Status() Status
	// SetStatus replaces the status fields that all kinds have, and leaves the other fields as they are.
	SetStatus(Status)
	// StatusError returns the error from decoding the object's status, or nil. A status that could not be decoded reads as empty.
	StatusError() error
	// SetStatusFrom replaces the status with the status of another workload of the same kind. The hub calls it to mirror a copy's
	// status, and then sets the common fields with SetStatus. A spoke is not trusted, so SetStatusFrom must limit the size of
	// every field that is specific to the kind.
	SetStatusFrom(from Workload)
	// Settled reports whether the status is a lasting one, such as ready, paused or finished, and not an intermediate step.
	// Dispatch briefly delays mirroring any other status, to save writes.
	Settled() bool
	// RolledOut reports whether the status shows that the current spec is in effect, and that no Pod of an earlier spec still runs.
	// The hub then releases the capacity and the references that only the earlier spec needed.
	RolledOut() bool
	// StartState returns how far the workload has got towards running for the first time. Placement uses it to move a workload that
	// cannot start. To ask whether a workload has ever run, use HasRun, because a recreated copy starts with an empty status.
	StartState() StartState
	// IgnoredKeys returns the sorted keys of the object's labels and annotations that ask for a feature which the given runtime
	// lacks. The hub lists them in the condition SpecApplied. A kind that has no such keys returns nil.
	IgnoredKeys(runtime seedbed.SandboxRuntime) []string
	// Finished reports whether the workload has succeeded or failed, and so will never run again. A kind that is always kept
	// running returns false.
	Finished() bool
}

// Failable is a Workload that the hub can mark as failed. A kind must implement it if Kind.RunsOnce is true.
type Failable interface {
	// Fail sets the status to a final, failed phase with the given message. The hub calls it when the workload's copy is lost.
	Fail(message string)
}

// StartState is how far a workload has got towards running for the first time.
type StartState int

// The values of StartState.
const (
	// Started means that the workload's Pods have or had a node, or that the workload does not need a node yet.
	Started StartState = iota
	// Unscheduled means that no node can take the workload's Pods.
	Unscheduled
	// Delayed means that the workload's Pods have no node for another reason, such as a queue on the spoke. A move would not help.
	Delayed
	// Refused means that the spoke refuses to create the workload's Pods.
	Refused
)

// Requirements is what a workload's spec needs from a spoke.
type Requirements struct {
	// Subjects are the workload's Pods, and the other objects that are checked against the namespace policy.
	Subjects []tenancy.Subject
	Demand   Demand
	// References lists the objects that the Pods refer to, which must exist on the spoke.
	References []seedbed.Reference
	// Account is the ServiceAccount whose image pull Secrets the Pods get, if any.
	Account string
	// Network is a Sandbox's network rule.
	Network seedbed.NetworkRule
	// MisplacedRule names an object of an application that has a network rule, which would have no effect there.
	MisplacedRule error
	// IdleTimeout is a Sandbox's own idle timeout, of which zero means never. It is nil if the namespace's applies.
	IdleTimeout *time.Duration
}

// Pausable is a Workload that can be paused and resumed.
type Pausable interface {
	// PauseTime returns the time at which the spec's timer pauses the workload, or nil if there is no such timer.
	PauseTime() *metav1.Time
	// PauseRequested reports whether the spec asks for the workload to be paused at the given time, either directly or because its pause
	// timer has fired. The Pod may still be running.
	PauseRequested(now time.Time) bool
	// PausedWithoutPod reports whether the spec asks for a pause or the workload sleeps, and the spoke has reported for the current spec that
	// it is paused and has no Pod. The hub then releases the workload's capacity.
	PausedWithoutPod(now time.Time) bool
	// Frozen reports whether the status shows a pause that keeps the Pod, with its memory.
	Frozen() bool
	// Pause changes the spec to ask for a pause. The hub calls it to record an interruption.
	Pause()
	// Interruptions returns how often the spoke has paused the workload although the spec did not ask for a pause, and whether
	// the workload is paused for that reason now.
	Interruptions() (count int32, current bool)
}

// Templated is a Workload whose spec may refer to a template. Requirements and PrepareForSpoke work only after InlineTemplate has
// resolved that reference.
type Templated interface {
	// TemplateRef returns the spec's reference to a template, or nil if the spec is complete without a template.
	TemplateRef() *agents.TemplateRef
	// InlineTemplate merges the given template into the spec, and clears the reference to the template.
	InlineTemplate(*agents.SandboxTemplateSpec)
}

// Expirable is a Workload whose spec can have a deadline, at which the workload is deleted.
type Expirable interface {
	// Deadline returns the deadline in the spec, or nil. The spoke may have moved the deadline: see EffectiveDeadline.
	Deadline() *metav1.Time
	// SetDeadline sets the deadline in the spec.
	SetDeadline(metav1.Time)
	// ClearDeadline removes the deadline from the spec.
	ClearDeadline()
	// SpokeControlsDeadline reports whether the workload's owner lets the spoke move the deadline to an earlier or a later time.
	SpokeControlsDeadline() bool
	// Expired reports whether the status shows that the spoke has stopped the workload at its deadline.
	Expired() bool
	// SetTimersFrom is called on a copy, and sets its timers to those of the workload on the hub. changedParts has the keys of
	// SpecPartDigests that have changed on the hub, and timers in other parts must stay as they are. The rest of the hub's spec
	// may not be admitted, so a timer must also stay as it is if changing it alone would resume the copy or lose data.
	SetTimersFrom(original Workload, changedParts []string, now time.Time)
}

// Kinds returns every workload kind.
func Kinds() []Kind {
	return append([]Kind{Sandboxes}, Applications()...)
}

// KindOf returns the workload kind with the given API group and name, or nil.
func KindOf(groupKind schema.GroupKind) Kind {
	for _, kind := range Kinds() {
		if kind.GroupKind() == groupKind {
			return kind
		}
	}
	return nil
}

// KindNamed returns the kind that a name stands for, or nil. Like kubectl, it accepts the singular, plural and short names, and
// ignores an API group after the name.
func KindNamed(name string) Kind {
	name, _, _ = strings.Cut(strings.ToLower(name), ".")
	for _, kind := range Kinds() {
		if name == strings.ToLower(kind.Name()) || name == kind.Resource() || (name == "sbx" && kind == Sandboxes) {
			return kind
		}
	}
	return nil
}

// GroupVersionResource returns the API group, version and resource of a kind.
func GroupVersionResource(kind Kind) schema.GroupVersionResource {
	return scheme.Scheme.VersionsForGroupKind(kind.GroupKind())[0].WithResource(kind.Resource())
}

// Clone returns a deep copy of a workload.
func Clone(kind Kind, w Workload) Workload {
	return kind.Wrap(w.Object().DeepCopyObject().(client.Object))
}

// SpecAdmitted reports whether the workload's current spec is the one that b has admitted. Generations start again after a restore,
// so the revision must match too.
func SpecAdmitted(w Workload, b binding.Binding) bool {
	return b.Generation == w.Object().GetGeneration() && b.Revision == w.Revision()
}

// Admitted reports whether nothing of the workload waits for admission. A request for a wake is admitted like a change of the spec.
func Admitted(w Workload, b binding.Binding) bool {
	return SpecAdmitted(w, b) && !sleep.WakeRequested(w.Object())
}

// Admit returns b with the workload's current spec recorded as admitted.
func Admit(w Workload, b binding.Binding) binding.Binding {
	generation, revision := w.Object().GetGeneration(), w.Revision()
	// An annotation such as a network rule does not change the generation. The copy must still count as newer than a hub that is rolled
	// back to before that change.
	if generation == b.Generation && revision != b.Revision {
		b.Base++
	}
	b.Generation, b.Revision = generation, revision
	return b
}

// EditSpec calls edit, which makes a change of the hub's own to a workload's spec. If the binding marks the spec as Diverged, the
// edited spec is marked too, because only a change by the owner says which spec they want after a restore.
func EditSpec(w Workload, b *binding.Binding, edit func()) {
	diverged := b.Diverged == w.Revision()
	edit()
	if diverged {
		b.Diverged = w.Revision()
	}
}

// NameOf returns a workload's kind, namespace and name, for use in messages.
func NameOf(kind Kind, w Workload) string {
	return kind.Name() + " " + client.ObjectKeyFromObject(w.Object()).String()
}

// Priority returns the value of a workload's priority annotation, or zero if that annotation is missing or invalid.
func Priority(w Workload) int32 {
	priority, err := strconv.ParseInt(w.Object().GetAnnotations()[agents.PriorityAnnotation], 10, 32)
	if err != nil {
		return 0
	}
	return int32(priority)
}

var annotationsPath = field.NewPath("metadata", "annotations")

// CheckPriority validates the priority annotation, if the annotations include it.
func CheckPriority(annotations map[string]string, path *field.Path) field.ErrorList {
	priority, set := annotations[agents.PriorityAnnotation]
	if _, err := strconv.ParseInt(priority, 10, 32); set && err != nil {
		return field.ErrorList{field.Invalid(path.Key(agents.PriorityAnnotation), priority, "must be a decimal integer that fits in 32 bits")}
	}
	return nil
}
