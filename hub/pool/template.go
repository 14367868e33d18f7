package pool

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

const ours, upstreams = "seedbed.dev/", "agents.kruise.io/"

// Template is what a set's Sandboxes are made from.
type Template struct {
	Requirements
	// Reads lists the ConfigMaps and Secrets that a member reads only when its containers start.
	Reads []seedbed.Reference

	set   *agents.SandboxSet
	model *agents.Sandbox
}

// Draft returns what a set says of its members, with any template still a reference.
func Draft(set *agents.SandboxSet) *agents.Sandbox {
	spec := set.Spec.DeepCopy()
	draft := &agents.Sandbox{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, Annotations: map[string]string{}},
		Spec: agents.SandboxSpec{
			TemplateRef: spec.TemplateRef, Blueprint: spec.Blueprint,
			PersistentContents: spec.PersistentContents, Runtimes: spec.Runtimes, PauseStrategy: spec.PauseStrategy,
		},
		Unreadable: agents.Unreadable{Spec: set.Unreadable.Spec},
	}
	for _, key := range []string{seedbed.PlacementAnnotation, seedbed.SeedSelectorAnnotation} {
		if value, set := set.Annotations[key]; set {
			draft.Annotations[key] = value
		}
	}
	return draft
}

// NewTemplate takes the set's Draft with its template inherited. Its error names the field.
func NewTemplate(set *agents.SandboxSet, resolved *agents.Sandbox) (*Template, error) {
	if _, err := workload.Sandboxes.Wrap(resolved).Requirements(); err != nil {
		return nil, err
	}
	pod, err := resolved.Spec.PodTemplate()
	if err != nil {
		return nil, err
	}
	model, template := Draft(set), set.Name
	if ref := set.Spec.TemplateRef; ref != nil {
		template = digest.Shorten(ref.Name, 63)
	}
	revision := digest.Of([]string{digest.Of(resolved.Spec), digest.Of(model.Annotations)})[:10]
	model.Name = ""
	model.Labels = labels.Merge(without(pod.Labels, ours, upstreams), labels.Set{
		agents.PoolLabel: set.Name, agents.TemplateLabel: template, agents.TemplateHashLabel: revision, agents.ClaimedLabel: "false",
	})
	model.Annotations = labels.Merge(without(pod.Annotations, ours, upstreams), model.Annotations)
	return &Template{Requirements: Requirements{Set: set.UID, Revision: revision}, Reads: reference.ReadAtStart(&pod.Spec), set: set, model: model}, nil
}

// SetEnvironment takes a fingerprint of the data of each of Reads, by its kind and name.
func (r *Template) SetEnvironment(fingerprints map[string]string) {
	if len(fingerprints) > 0 {
		encoded, _ := json.Marshal(fingerprints) // strings always encode
		r.Environment, r.model.Annotations[seedbed.EnvironmentAnnotation] = string(encoded), string(encoded)
	}
}

// Spare returns a new member, to follow that many that have failed in a row.
func (r *Template) Spare(failures int) *agents.Sandbox {
	member := r.model.DeepCopy()
	member.GenerateName, member.OwnerReferences = r.set.Name+"-", []metav1.OwnerReference{OwnerRef(r.set)}
	if failures > 0 {
		member.Annotations[seedbed.FailuresAnnotation] = strconv.Itoa(failures)
	}
	return member
}

// OwnerRef makes a Sandbox a member of the set.
func OwnerRef(set *agents.SandboxSet) metav1.OwnerReference {
	return *metav1.NewControllerRef(set, agents.GroupVersion.WithKind(agents.SandboxSetKind))
}

// Selector matches the members of the named set.
func Selector(set string) labels.Set {
	return labels.Set{agents.PoolLabel: set, agents.ClaimedLabel: "false"}
}

func without(m map[string]string, prefixes ...string) map[string]string {
	m = maps.Clone(m)
	for _, prefix := range prefixes {
		maps.DeleteFunc(m, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
	}
	return m
}
