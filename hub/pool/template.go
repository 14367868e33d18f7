package pool

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

const openKruisePrefix = "agents.kruise.io/"

// Template is what a SandboxSet's Sandboxes are created from.
type Template struct {
	Requirements
	// StartupReferences lists the ConfigMaps and Secrets that a member reads only when its containers start.
	StartupReferences []seedbed.Reference

	set       *agents.SandboxSet
	prototype *agents.Sandbox
	hasAgent  bool
	network   seedbed.NetworkRule
}

// BaseSandbox returns a Sandbox with the fields that a SandboxSet specifies for its members. A templateRef is left unresolved.
func BaseSandbox(set *agents.SandboxSet) *agents.Sandbox {
	spec := set.Spec.DeepCopy()
	base := &agents.Sandbox{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, Annotations: workload.SettingsIn(&set.ObjectMeta)},
		Spec: agents.SandboxSpec{
			TemplateRef: spec.TemplateRef, Blueprint: spec.Blueprint,
			PersistentContents: spec.PersistentContents, Runtimes: spec.Runtimes, PauseStrategy: spec.PauseStrategy,
		},
		Unreadable: agents.Unreadable{Spec: set.Unreadable.Spec},
	}
	for _, key := range []string{seedbed.PlacementAnnotation, seedbed.SeedSelectorAnnotation} {
		if value, ok := set.Annotations[key]; ok {
			base.Annotations[key] = value
		}
	}
	return base
}

// NewTemplate builds a SandboxSet's Template. resolved is the SandboxSet's BaseSandbox with its template inlined. An error names the
// invalid field.
func NewTemplate(set *agents.SandboxSet, resolved *agents.Sandbox) (*Template, error) {
	w := workload.Sandboxes.Wrap(resolved)
	_, err := w.Requirements()
	if err = cmp.Or(err, workload.CheckAllKeys(w), error(workload.CheckSettingsToPassOn(&set.ObjectMeta).ToAggregate())); err != nil {
		return nil, err
	}
	pod, err := resolved.Spec.PodTemplate()
	if err != nil {
		return nil, err
	}
	model, templateName := BaseSandbox(set), set.Name
	if ref := set.Spec.TemplateRef; ref != nil {
		templateName = digest.Shorten(ref.Name, 63)
	}
	revision := digest.Of([]string{digest.Of(resolved.Spec), digest.Of(model.Annotations)})[:10]
	model.Name = ""
	model.Labels = labels.Merge(withoutPrefixes(pod.Labels, workload.KeyPrefix, openKruisePrefix), labels.Set{
		agents.PoolLabel: set.Name, agents.TemplateLabel: templateName, agents.TemplateHashLabel: revision, agents.ClaimedLabel: "false",
	})
	model.Annotations = labels.Merge(withoutPrefixes(pod.Annotations, workload.KeyPrefix, openKruisePrefix), model.Annotations)
	network, _ := netrule.Of(&model.ObjectMeta, &pod.ObjectMeta) // Requirements has checked both.
	return &Template{
		Requirements: Requirements{Set: set.UID, Revision: revision}, StartupReferences: reference.ReadAtStart(&pod.Spec),
		set: set, prototype: model, hasAgent: agents.HasAgent(resolved.Spec.Runtimes), network: network,
	}, nil
}

// NewMember returns a new unclaimed member. failures is the number of consecutive broken members that it replaces.
func (t *Template) NewMember(failures int) *agents.Sandbox {
	member := t.prototype.DeepCopy()
	member.GenerateName, member.OwnerReferences = t.set.Name+"-", []metav1.OwnerReference{OwnerRef(t.set)}
	if failures > 0 {
		member.Annotations[seedbed.FailuresAnnotation] = strconv.Itoa(failures)
	}
	return member
}

// SavedName returns the name of the result of AsSandboxTemplate.
func (t *Template) SavedName() string { return t.set.Name + "-" + t.Revision }

// AsSandboxTemplate returns the SandboxTemplate as which a SandboxSet's inline template is saved.
func (t *Template) AsSandboxTemplate() *agents.SandboxTemplate {
	spec := t.prototype.Spec.DeepCopy()
	return &agents.SandboxTemplate{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.set.Namespace, Name: t.SavedName(), Annotations: workload.SettingsIn(&t.set.ObjectMeta), OwnerReferences: []metav1.OwnerReference{OwnerRef(t.set)},
		},
		Spec: agents.SandboxTemplateSpec{Blueprint: spec.Blueprint, PersistentContents: spec.PersistentContents, Runtimes: spec.Runtimes, PauseStrategy: spec.PauseStrategy},
	}
}

// OwnerRef returns the owner reference that makes a Sandbox a member of the SandboxSet.
func OwnerRef(set *agents.SandboxSet) metav1.OwnerReference {
	return *metav1.NewControllerRef(set, agents.GroupVersion.WithKind(agents.SandboxSetKind))
}

// Selector returns the labels of the named SandboxSet's unclaimed members.
func Selector(set string) labels.Set {
	return labels.Set{agents.PoolLabel: set, agents.ClaimedLabel: "false"}
}

func withoutPrefixes(m map[string]string, prefixes ...string) map[string]string {
	m = maps.Clone(m)
	for _, prefix := range prefixes {
		maps.DeleteFunc(m, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
	}
	return m
}
