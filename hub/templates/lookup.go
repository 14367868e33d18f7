package templates

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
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
	return &agents.SandboxTemplateSpec{Blueprint: blueprint}, err
}

func readSandboxTemplate(ctx context.Context, live Getter, key client.ObjectKey) (*agents.SandboxTemplateSpec, error) {
	template := &agents.SandboxTemplate{}
	return &template.Spec, live.Get(ctx, key, template)
}
