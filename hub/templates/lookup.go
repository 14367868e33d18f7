package templates

import (
	"context"
	"fmt"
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

// templateKinds is in the order in which a reference with no kind tries them.
var templateKinds = []struct {
	kind, apiVersion string
	read             func(context.Context, Getter, client.ObjectKey) (*agents.SandboxTemplateSpec, error)
}{
	{"PodTemplate", corev1.SchemeGroupVersion.String(), readPodTemplate},
	{agents.SandboxTemplateKind, agents.GroupVersion.String(), readSandboxTemplate},
}

// Getter is half of a client.Reader.
type Getter interface {
	Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error
}

// LookUp finds a template. It must not go by a cache, since a template and its Sandbox are often applied together.
func LookUp(ctx context.Context, live Getter, namespace string, ref *agents.TemplateRef) (*agents.SandboxTemplateSpec, error) {
	if problems := validation.IsDNS1123Subdomain(ref.Name); len(problems) > 0 {
		return nil, invalid("spec.templateRef.name %q is no name for a template: %s", ref.Name, strings.Join(problems, "; "))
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
		return nil, invalid("spec.templateRef.kind %q with apiVersion %q is unknown: use PodTemplate of v1, or SandboxTemplate of %s", kind, apiVersion, agents.GroupVersion)
	}
	return nil, &conditions.Cause{Reason: seedbed.ReasonTemplateMissing, Message: fmt.Sprintf(
		"spec.templateRef: waiting for a %s named %s to be created in this namespace", strings.Join(tried, " or "), ref.Name)}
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

func invalid(format string, args ...any) error {
	return &conditions.Cause{Reason: seedbed.ReasonInvalidSpec, Message: fmt.Sprintf(format, args...)}
}
