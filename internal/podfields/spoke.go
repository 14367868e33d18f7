package podfields

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Probe returns the names of the optional Pod fields that an API server supports. For each field, it creates a PodTemplate in a
// dry run. The server drops the same fields from a PodTemplate as from a Pod, but no quota or Pod security level refuses one.
func Probe(ctx context.Context, c client.Writer, namespace string) (kept []string, err error) {
	for _, f := range fields {
		template := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "seedbed-probe-"}}
		if template.Template.Spec, err = f.samplePod(); err != nil {
			return nil, err
		}
		switch err := c.Create(ctx, template, client.DryRunAll, client.FieldValidation(metav1.FieldValidationIgnore)); {
		case err == nil && f.used(&template.Template.Spec):
			kept = append(kept, f.name)
		case err != nil && !invalidSpec(err):
			return nil, fmt.Errorf("ask the API server whether it supports the Pod field %s: %w", f.name, err)
		}
	}
	return kept, nil
}

// invalidSpec reports whether an error comes from the API server's own validation, which refuses some samples once their field
// is dropped. A refusal by an admission policy says nothing about the field.
func invalidSpec(err error) bool {
	for _, causeType := range []metav1.CauseType{metav1.CauseTypeFieldValueInvalid, metav1.CauseTypeFieldValueRequired, metav1.CauseTypeForbidden, metav1.CauseTypeFieldValueNotSupported} {
		if cause, ok := apierrors.StatusCause(err, causeType); ok && cause.Field != "" {
			return true
		}
	}
	return false
}

func (f field) samplePod() (pod corev1.PodSpec, err error) {
	if err := json.Unmarshal([]byte(f.sample), &pod); err != nil {
		return pod, err
	}
	if len(pod.Containers) == 0 {
		pod.Containers = make([]corev1.Container, 1)
	}
	pod.Containers[0].Name, pod.Containers[0].Image = "a", "a"
	for i := range pod.Volumes {
		pod.Volumes[i].Name = "a"
	}
	return pod, nil
}

// CheckKept returns an error for the workload's owner if the API server's response lacks a field of the Pod spec that was sent.
func CheckKept(sent, answered *corev1.PodSpec) error {
	kept := Used(answered)
	if dropped := slices.DeleteFunc(Used(sent), func(name string) bool { return slices.Contains(kept, name) }); len(dropped) > 0 {
		return fmt.Errorf("the spoke would run the Pod without its %s, because its Kubernetes version, a feature gate or a webhook drops that: "+
			"remove it from the spec, or use a Seed that supports it", strings.Join(dropped, " and "))
	}
	return nil
}

// CheckByDryRun creates a Pod in a dry run, and applies CheckKept to the result. It makes no call if the Pod uses no optional field.
func CheckByDryRun(ctx context.Context, c client.Writer, pod *corev1.Pod) error {
	if len(Used(&pod.Spec)) == 0 {
		return nil
	}
	answered := pod.DeepCopy()
	if err := c.Create(ctx, answered, client.DryRunAll); err != nil {
		return client.IgnoreAlreadyExists(err) // The real create handles a name that is taken.
	}
	return CheckKept(&pod.Spec, &answered.Spec)
}
