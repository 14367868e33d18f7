package externalruntime

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/datacenter"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// additions is what Adapt has added to a copy's Pod template. It is stored on the copy, and stays the same for as long as the Pod
// does. The controller would take any change of the template as a request to replace the Pod, or would refuse to update it.
type additions struct {
	Datacenter  seedbed.PodSettings `json:"datacenter,omitzero"`
	PullSecrets []string            `json:"pullSecrets,omitempty"`
	// KeepGracePeriod means that the Pod was created from a template whose termination grace period was not raised.
	KeepGracePeriod bool `json:"keepGracePeriod,omitempty"`
	// Template is a digest of the template without the additions.
	Template string `json:"template"`
	// Updated means that the template has changed since the Pod was created.
	Updated bool `json:"updated,omitempty"`
}

func additionsOf(sandbox *agents.Sandbox) (added additions, recorded bool) {
	recorded = json.Unmarshal([]byte(sandbox.Annotations[seedbed.PodAdditionsAnnotation]), &added) == nil
	return added, recorded
}

// Adapted reports whether Adapt has made the copy.
func Adapted(sandbox *agents.Sandbox) bool {
	return metav1.HasAnnotation(sandbox.ObjectMeta, seedbed.PodAdditionsAnnotation)
}

// Adapt changes a copy that is about to be sent, so that an external runtime creates the same Pod and PVCs as the seedlet would.
// existing is the copy that the spoke has now, or nil.
func Adapt(wanted, existing *agents.Sandbox, seed *seedbed.Seed, b binding.Binding) error {
	pod, err := wanted.Spec.PodTemplate()
	if err != nil {
		return err
	}
	added, err := chooseAdditions(wanted, existing, pod, seed, b)
	if err != nil {
		return err
	}
	added.applyTo(pod, b)

	pvcs, err := wanted.Spec.ClaimTemplates()
	if err != nil {
		return err
	}
	for i := range pvcs {
		sandboxpod.DefaultAccessModes(&pvcs[i].Spec)
	}
	encoded, _ := json.Marshal(added) // Encoding strings and integers cannot fail.
	metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, seedbed.PodAdditionsAnnotation, string(encoded))
	wanted.Spec.Blueprint, err = agents.NewBlueprint(*pod, pvcs...)
	return err
}

func (added additions) applyTo(pod *corev1.PodTemplateSpec, b binding.Binding) {
	datacenter.Apply(&pod.Spec, added.Datacenter)
	sandboxpod.WithholdToken(&pod.Spec)
	if !added.KeepGracePeriod {
		plan.AwaitKubelet(&pod.Spec)
	}
	pod.Annotations = labels.Merge(sandboxpod.EvictionAnnotations(false), pod.Annotations)
	pod.Labels = labels.Merge(pod.Labels, labels.Set{seedbed.BindingIDLabel: b.ID})
	if len(pod.Spec.ImagePullSecrets) == 0 {
		pod.Spec.ImagePullSecrets = reference.LocalObjectReferences(added.PullSecrets)
	}
}

// chooseAdditions returns the additions of the existing Pod, or the present ones if this spec leads to a new Pod.
func chooseAdditions(wanted, existing *agents.Sandbox, pod *corev1.PodTemplateSpec, seed *seedbed.Seed, b binding.Binding) (additions, error) {
	template, hasPod := digest.Of(pod), existing != nil && !pausedWithoutPod(existing)
	if hasPod {
		added, recorded := additionsOf(existing)
		if changed := added.Template != template; recorded && (!changed || !sandboxpod.HasUpgradePolicy(wanted)) {
			added.Template, added.Updated = template, added.Updated || changed
			return added, nil
		}
	}
	declared, ok := seed.Spec.EffectiveDatacenters()[b.Datacenter]
	if !ok {
		return additions{}, fmt.Errorf("the Seed has no datacenter %q: an admin must declare it again", b.Datacenter)
	}
	present := additions{Datacenter: declared.PodSettings, PullSecrets: b.PullSecrets, Template: template}
	if !hasPod || Adapted(existing) {
		return present, nil
	}
	// A copy that an earlier release has sent has no record, so its template must show which additions its Pod has.
	sent, err := existing.Spec.PodTemplate()
	if err != nil {
		return additions{}, err
	}
	inferred, again := present, pod.DeepCopy()
	inferred.Datacenter, inferred.KeepGracePeriod, inferred.Updated = datacenter.Applied(&sent.Spec, declared.PodSettings), true, true
	if inferred.applyTo(again, b); sandboxpod.HasUpgradePolicy(wanted) && !equality.Semantic.DeepEqual(again, sent) {
		return present, nil
	}
	return inferred, nil
}

func pausedWithoutPod(sandbox *agents.Sandbox) bool {
	return sandbox.Spec.Paused && sandbox.Status.ObservedGeneration == sandbox.Generation && meta.IsStatusConditionTrue(sandbox.Status.Conditions, agents.ConditionPaused)
}

// NewPVCNames returns the names of the PVCs that the wanted copy has templates for, and the existing copy does not. existing may be
// nil.
func NewPVCNames(wanted, existing *agents.Sandbox) []string {
	return slices.DeleteFunc(pvcNames(wanted), func(name string) bool { return existing != nil && slices.Contains(pvcNames(existing), name) })
}

func pvcNames(sandbox *agents.Sandbox) (names []string) {
	pvcs, _ := sandbox.Spec.ClaimTemplates() // The hub has validated the templates.
	for _, pvc := range pvcs {
		names = append(names, pvc.Name+"-"+sandbox.Name)
	}
	return names
}
