// Package sandboxpod renders a Sandbox into its Pod and its PVCs. It makes no API calls: controllers/spoke/sandbox creates the
// objects.
package sandboxpod

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/sleep"
)

// Template is a Sandbox whose Pod template and PVC templates have been decoded and validated.
type Template struct {
	sandbox      *agents.Sandbox
	pod          *corev1.PodTemplateSpec
	pvcTemplates []corev1.PersistentVolumeClaim
}

// Parse decodes a Sandbox's templates. It validates only what rendering relies on, and leaves the full validation of the Pod to
// the spoke's API server.
func Parse(sandbox *agents.Sandbox) (*Template, error) {
	if sandbox.Unreadable.Spec != "" {
		return nil, fmt.Errorf("spec: %s", sandbox.Unreadable.Spec)
	}
	pod, podErr := sandbox.Spec.PodTemplate()
	pvcs, pvcsErr := sandbox.Spec.ClaimTemplates()
	if err := errors.Join(podErr, pvcsErr); err != nil {
		return nil, err
	}
	t := &Template{sandbox: sandbox, pod: pod, pvcTemplates: pvcs}
	if errs := slices.Concat(t.validate(), t.validatePause(), sleep.CheckProbes(sandbox, &pod.Spec)); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return t, nil
}

func (t *Template) validate() field.ErrorList {
	var errs field.ErrorList
	if len(t.pod.Spec.Containers) == 0 {
		errs = append(errs, field.Required(field.NewPath("spec", "template", "spec", "containers"), "a Pod needs a container"))
	}
	var volumes []string
	for _, volume := range t.pod.Spec.Volumes {
		volumes = append(volumes, volume.Name)
	}
	for i, pvc := range t.pvcTemplates {
		path := field.NewPath("spec", "volumeClaimTemplates").Index(i).Child("metadata", "name")
		switch problems := validation.IsDNS1123Label(pvc.Name); {
		case pvc.Name == "":
			errs = append(errs, field.Required(path, "the PVC and the Pod's volume are named after this field"))
		case len(problems) > 0:
			errs = append(errs, field.Invalid(path, pvc.Name, strings.Join(problems, "; ")))
		case slices.Contains(volumes, pvc.Name):
			errs = append(errs, field.Invalid(path, pvc.Name, "the Pod already has a volume with this name"))
		}
		volumes = append(volumes, pvc.Name)
	}
	for i, runtime := range t.sandbox.Spec.Runtimes {
		if problems := validation.IsConfigMapKey(runtime.Name); len(problems) > 0 {
			errs = append(errs, field.Invalid(field.NewPath("spec", "runtimes").Index(i).Child("name"), runtime.Name, strings.Join(problems, "; ")))
		}
	}
	return errs
}

func (t *Template) validatePause() (errs field.ErrorList) {
	known := []string{agents.PersistIP, agents.PersistMemory, agents.PersistFilesystem}
	for i, content := range t.sandbox.Spec.PersistentContents {
		if !slices.Contains(known, content) {
			errs = append(errs, field.NotSupported(field.NewPath("spec", "persistentContents").Index(i), content, known))
		}
	}
	if FreezesOnPause(t.sandbox) {
		errs = append(errs, wardenpod.ValidateForFreeze(&t.pod.Spec, field.NewPath("spec", "template", "spec"))...)
	}
	return errs
}

// OwnMetadata returns the Pod's metadata as the tenant wrote it. It must not be modified.
func (t *Template) OwnMetadata() *metav1.ObjectMeta { return &t.pod.ObjectMeta }

// PodSpec returns a copy of the Pod's spec as the tenant wrote it.
func (t *Template) PodSpec() corev1.PodSpec { return *t.pod.Spec.DeepCopy() }

// FreezesOnPause reports whether a pause freezes the Sandbox's Pod, instead of deleting it.
func FreezesOnPause(sandbox *agents.Sandbox) bool { return len(sandbox.Spec.PersistentContents) > 0 }

// HasUpgradePolicy reports whether the Sandbox asks for a new Pod when its template changes, instead of an update in place.
func HasUpgradePolicy(sandbox *agents.Sandbox) bool {
	return sandbox.Spec.UpgradePolicy != nil && sandbox.Spec.UpgradePolicy.Type != ""
}

// Recreates reports whether the Sandbox has the one upgrade policy that the seedlet implements.
func Recreates(sandbox *agents.Sandbox) bool {
	return HasUpgradePolicy(sandbox) && sandbox.Spec.UpgradePolicy.Type == agents.UpgradeRecreate
}

// Revision returns a hash of the Pod template, with the alphabet and the length that OpenKruise uses.
func Revision(sandbox *agents.Sandbox) string {
	if sandbox.Spec.Template == nil {
		return ""
	}
	return hash(sandbox.Spec.Template.Raw)
}

func hash(data []byte) string {
	const hexDigits, alphabet = "0123456789abcdef", "456789bcdfvwxz24"
	sum := sha256.Sum256(data)
	return strings.Map(func(digit rune) rune {
		return rune(alphabet[strings.IndexRune(hexDigits, digit)])
	}, hex.EncodeToString(sum[:])[:9])
}
