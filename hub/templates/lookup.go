package templates

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// templateKinds lists the kinds of template, in the order in which they are tried for a templateRef that names no kind.
var templateKinds = []struct {
	kind, apiVersion string
	read             func(context.Context, Getter, client.ObjectKey) (*agents.SandboxTemplateSpec, error)
}{
	{"PodTemplate", corev1.SchemeGroupVersion.String(), readPodTemplate},
	{agents.SandboxTemplateKind, agents.GroupVersion.String(), readSandboxTemplate},
}

// Getter is the Get method of a client.Reader.
type Getter interface {
	Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error
}

// LookUp reads the template that ref names. live must not be a cache, because a template and its Sandbox
// are often applied together.
func LookUp(ctx context.Context, live Getter, namespace string, ref *agents.TemplateRef) (*agents.SandboxTemplateSpec, error) {
	if problems := validation.IsDNS1123Subdomain(ref.Name); len(problems) > 0 {
		return nil, conditions.Errorf(seedbed.ReasonInvalidSpec, "spec.templateRef.name %q is not a valid name for a template: %s", ref.Name, strings.Join(problems, "; "))
	}
	kind, apiVersion := ptr.Deref(ref.Kind, ""), ptr.Deref(ref.APIVersion, "")
	var tried []string
	for _, candidate := range templateKinds {
		if (kind != "" && kind != candidate.kind) || (apiVersion != "" && apiVersion != candidate.apiVersion) {
			continue
		}
		if spec, err := candidate.read(ctx, live, client.ObjectKey{Namespace: namespace, Name: ref.Name}); !apierrors.IsNotFound(err) {
			return spec, err
		}
		tried = append(tried, candidate.kind)
	}
	if len(tried) == 0 {
		return nil, conditions.Errorf(seedbed.ReasonInvalidSpec, "spec.templateRef.kind %q with apiVersion %q is unknown: use PodTemplate of v1, or SandboxTemplate of %s", kind, apiVersion, agents.GroupVersion)
	}
	return nil, conditions.Errorf(seedbed.ReasonTemplateMissing,
		"spec.templateRef: waiting for a %s named %s to be created in this namespace", strings.Join(tried, " or "), ref.Name)
}

func readPodTemplate(ctx context.Context, live Getter, key client.ObjectKey) (*agents.SandboxTemplateSpec, error) {
	template := &corev1.PodTemplate{}
	if err := live.Get(ctx, key, template); err != nil {
		return nil, err
	}
	blueprint, err := agents.NewBlueprint(template.Template)
	if err != nil {
		return nil, err
	}
	return withSettings(&agents.SandboxTemplateSpec{Blueprint: blueprint}, &template.ObjectMeta)
}

func readSandboxTemplate(ctx context.Context, live Getter, key client.ObjectKey) (*agents.SandboxTemplateSpec, error) {
	template := &agents.SandboxTemplate{}
	if err := live.Get(ctx, key, template); err != nil {
		return nil, err
	}
	return withSettings(&template.Spec, &template.ObjectMeta)
}

// withSettings copies the settings in a template's own metadata to its Pod template, from which each of its Sandboxes gets them.
func withSettings(spec *agents.SandboxTemplateSpec, metadata *metav1.ObjectMeta) (*agents.SandboxTemplateSpec, error) {
	settings := workload.SettingsIn(metadata)
	if errs := workload.CheckSettingsToPassOn(metadata); len(errs) > 0 {
		return nil, conditions.Errorf(seedbed.ReasonInvalidSpec, "in the template %s: %v", metadata.Name, errs.ToAggregate())
	} else if len(settings) == 0 {
		return spec, nil
	}
	pod, err := spec.PodTemplate()
	if err != nil {
		return spec, nil //nolint:nilerr // Admission reports a malformed Pod template.
	}
	for key, value := range settings {
		if inPod, set := pod.Annotations[key]; set && inPod != value {
			return nil, conditions.Errorf(seedbed.ReasonInvalidSpec, "the template %s has the annotation %s both in its own metadata and in that of its Pod template, with different values", metadata.Name, key)
		}
	}
	pod.Annotations = labels.Merge(pod.Annotations, settings)
	spec.Template.Raw, err = json.Marshal(pod)
	return spec, err
}
