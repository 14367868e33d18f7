package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/externalruntime"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

var (
	_ Templated = sandbox{}
	_ Failable  = sandbox{}
	_ Expirable = sandbox{}
	_ Pausable  = sandbox{}
)

// injections pairs each inject annotation with the name of the runtime sidecar that the annotation asks for.
var injections = []struct{ annotation, runtime string }{{agents.InjectAgentRuntimeAnnotation, agents.RuntimeAgent}, {agents.InjectCSIPluginAnnotation, agents.RuntimeCSI}}

func (s sandbox) Revision() string {
	annotations := s.obj.Annotations
	parts := []string{digest.Of(&s.obj.Spec), annotations[agents.PriorityAnnotation], annotations[agents.InjectAgentRuntimeAnnotation], annotations[agents.InjectCSIPluginAnnotation]}
	if settings := SettingsIn(&s.obj.ObjectMeta); len(settings) > 0 {
		parts = append(parts, digest.Of(settings))
	}
	if _, madeByEdge := annotations[seedbed.E2BAnnotation]; madeByEdge { // That closes the Sandbox.
		parts = append(parts, seedbed.E2BAnnotation)
	}
	for _, invalid := range CheckKeys(s.obj, nil) { // Admission must see a mistake that is added later.
		parts = append(parts, invalid.Field)
	}
	return digest.Of(parts)
}

func (s sandbox) TemplateRef() *agents.TemplateRef { return s.obj.Spec.TemplateRef }

func (s sandbox) InlineTemplate(template *agents.SandboxTemplateSpec) {
	spec, template := &s.obj.Spec, template.DeepCopy()
	spec.TemplateRef, spec.Template = nil, template.Template
	if len(spec.VolumeClaimTemplates) == 0 {
		spec.VolumeClaimTemplates = template.VolumeClaimTemplates
	}
	if len(spec.PersistentContents) == 0 {
		spec.PersistentContents = template.PersistentContents
	}
	if len(spec.Runtimes) == 0 {
		spec.Runtimes = template.Runtimes
	}
	if spec.PauseStrategy == nil {
		spec.PauseStrategy = template.PauseStrategy
	}
}

func (s sandbox) Requirements() (Requirements, error) {
	template, err := sandboxpod.Parse(s.obj)
	if err := errors.Join(err, s.checkAnnotations().ToAggregate()); err != nil {
		return Requirements{}, err
	}
	pod, demand := template.PodSpec(), Demand{Priority: Priority(s), Freeze: sandboxpod.FreezesOnPause(s.obj), ReplacesPod: sandboxpod.HasUpgradePolicy(s.obj)}
	demand.Sleep = len(s.obj.Spec.Probes) > 0 || s.obj.Spec.AutoPausePolicy != nil
	metadata := template.Metadata()
	network, idleTimeout, errs := s.readSettings(template.OwnMetadata(), &pod)
	if len(errs) > 0 {
		return Requirements{}, errs.ToAggregate()
	}
	demand.NetworkRule = network != seedbed.NetworkRule{}
	if errs := resources.Check(&pod, field.NewPath("spec", "template", "spec")); len(errs) > 0 {
		return Requirements{}, errs.ToAggregate()
	}
	var warden seedbed.Amounts
	if demand.Freeze {
		warden = resources.Of(wardenpod.Resources(&pod).Requests)
	}
	demand.addPod(&pod, warden)
	subjects := []tenancy.Subject{tenancy.PodSubject("spec.template", &corev1.PodTemplateSpec{ObjectMeta: metadata, Spec: pod})}
	var ownPVCs []seedbed.Reference
	for i, pvc := range template.PVCs() {
		demand.addPVCs(pvc.Name, &pvc.Spec, 1)
		subjects = append(subjects, tenancy.Subject{Where: fmt.Sprintf("spec.volumeClaimTemplates[%d]", i), Object: pvc})
		ownPVCs = append(ownPVCs, seedbed.Reference{Kind: reference.PVC, Name: pvc.Name})
	}
	for _, runtime := range s.runtimes() {
		demand.Runtimes = append(demand.Runtimes, runtime.Name)
	}
	references, err := reference.InPods(pod)
	return Requirements{
		Subjects: subjects, Demand: demand, References: reference.Without(references, ownPVCs), Account: reference.PullAccount(&pod), Network: network, IdleTimeout: idleTimeout,
	}, err
}

// readSettings reads what the Sandbox's own metadata, and that of its Pod template, say about its network and its sleep.
func (s sandbox) readSettings(template *metav1.ObjectMeta, pod *corev1.PodSpec) (network seedbed.NetworkRule, idleTimeout *time.Duration, errs field.ErrorList) {
	path := field.NewPath("spec", "template")
	network, errs = netrule.Of(&s.obj.ObjectMeta, template)
	if pod.HostNetwork && network != (seedbed.NetworkRule{}) {
		errs = append(errs, field.Forbidden(path.Child("spec", "hostNetwork"), "a network rule has no effect on a Pod in its node's network"))
	}
	own, _ := sleep.IdleTimeout(s.obj.Annotations, annotationsPath) // checkAnnotations has validated it.
	inherited, inheritedErrs := sleep.IdleTimeout(template.Annotations, path.Child("metadata", "annotations"))
	return network, cmp.Or(own, inherited), append(errs, inheritedErrs...)
}

func (s sandbox) checkAnnotations() field.ErrorList {
	errs := CheckSettings(&s.obj.ObjectMeta, field.NewPath("metadata"))
	for _, injection := range injections {
		if value, set := s.obj.Annotations[injection.annotation]; set && value != "true" && value != "false" {
			errs = append(errs, field.NotSupported(annotationsPath.Key(injection.annotation), value, []string{"true", "false"}))
		}
	}
	return errs
}

// runtimes returns spec.runtimes, plus the runtimes that the inject annotations ask for. No release of OpenKruise reads those
// annotations, so the hub turns them into spec.
func (s sandbox) runtimes() []agents.Runtime {
	runtimes := slices.Clone(s.obj.Spec.Runtimes)
	for _, injection := range injections {
		if runtime := (agents.Runtime{Name: injection.runtime}); s.obj.Annotations[injection.annotation] == "true" && !slices.Contains(runtimes, runtime) {
			runtimes = append(runtimes, runtime)
		}
	}
	return runtimes
}

func (s sandbox) PrepareForSpoke() error {
	s.obj.Spec.Runtimes = s.runtimes()
	if !IsUnclaimedMember(s.obj) {
		return nil
	}
	pod, err := s.obj.Spec.PodTemplate()
	if err != nil {
		return err
	}
	pod.Annotations = labels.Merge(sandboxpod.EvictionAnnotations(true), pod.Annotations)
	s.obj.Spec.Template.Raw, err = json.Marshal(pod)
	return err
}

// AdaptToRuntime adapts a Sandbox's new copy to its Seed, if that has an external runtime. existing is the copy that the spoke has
// now, or nil.
func AdaptToRuntime(c, existing Workload, seed *seedbed.Seed, b binding.Binding) error {
	wanted, isSandbox := c.(sandbox)
	if !isSandbox || seed.Status.Capabilities.SandboxRuntime != seedbed.SandboxRuntimeExternal {
		return nil
	}
	if err := externalruntime.Adapt(wanted.obj, AsSandbox(existing), seed, b); err != nil {
		return err
	}
	record := recordOf(c)
	record.Parts = c.SpecPartDigests()
	setRecord(c, record)
	return nil
}

// AsSandbox returns the workload's object if it is a Sandbox, and otherwise nil.
func AsSandbox(w Workload) *agents.Sandbox {
	s, _ := w.(sandbox)
	return s.obj
}

const pausePart, shutdownPart = "pause", "shutdown"

// sandboxParts lists the parts of a spec that OpenKruise's controllers also write. Each function copies one part to another spec.
var sandboxParts = map[string]func(to, from *agents.SandboxSpec){
	// The pause timer sets spec.paused on the spoke. Both fields are one part, so only a change to one of them on the hub undoes
	// such a pause.
	pausePart:    func(to, from *agents.SandboxSpec) { to.Paused, to.PauseTime = from.Paused, from.PauseTime },
	shutdownPart: func(to, from *agents.SandboxSpec) { to.ShutdownTime = from.ShutdownTime },
	"template":   func(to, from *agents.SandboxSpec) { to.Template = from.Template },
	"upgrade": func(to, from *agents.SandboxSpec) {
		to.UpgradePolicy, to.Lifecycle = from.UpgradePolicy, from.Lifecycle
	},
}

func (s sandbox) SpecPartDigests() map[string]string {
	digests := map[string]string{}
	for name, copyPart := range sandboxParts {
		partOnly := &agents.SandboxSpec{}
		copyPart(partOnly, &s.obj.Spec)
		digests[name] = digest.Of(partOnly)
	}
	return digests
}

// PausedOnSpoke reports whether the spoke itself has paused a copy. The copy is then paused and has a pause timer, and its
// spec.paused and spec.pauseTime are not the values that the hub sent.
func PausedOnSpoke(c *agents.Sandbox) bool {
	if !c.Spec.Paused || c.Spec.PauseTime == nil {
		return false
	}
	w := Sandboxes.Wrap(c)
	sent, recorded := recordOf(w).Parts[pausePart]
	return !recorded || sent != w.SpecPartDigests()[pausePart]
}

func (s sandbox) SetSpecFrom(from Workload, keep ...string) {
	spec := from.(sandbox).obj.Spec.DeepCopy()
	for name, copyPart := range sandboxParts {
		if slices.Contains(keep, name) && s.obj.Unreadable.Spec == "" {
			copyPart(spec, &s.obj.Spec)
		}
	}
	s.obj.Spec = *spec
}

func (s sandbox) Deadline() *metav1.Time { return s.obj.Spec.ShutdownTime }

func (s sandbox) SetDeadline(deadline metav1.Time) { s.obj.Spec.ShutdownTime = &deadline }

func (s sandbox) ClearDeadline() { s.obj.Spec.ShutdownTime = nil }

func (s sandbox) SpokeControlsDeadline() bool {
	return metav1.HasAnnotation(s.obj.ObjectMeta, agents.ReservePausedAnnotation)
}

func (s sandbox) SetTimersFrom(original Workload, changedParts []string, now time.Time) {
	to, from := &s.obj.Spec, &original.(sandbox).obj.Spec
	if s.obj.Unreadable.Spec != "" || original.(sandbox).obj.Unreadable.Spec != "" {
		return
	}
	if slices.Contains(changedParts, shutdownPart) {
		to.ShutdownTime = from.ShutdownTime
	}
	resumes := to.Paused || (to.PauseTime != nil && !now.Before(to.PauseTime.Time))
	losesState := from.PauseTime != nil && to.PauseTime == nil && len(from.PersistentContents) > 0 && len(to.PersistentContents) == 0
	if slices.Contains(changedParts, pausePart) && !resumes && !losesState {
		to.PauseTime = from.PauseTime
	}
}
