package netrule

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Keys lists the annotations that are part of a network rule. The last may also be a label.
var Keys = []string{seedbed.EgressAnnotation, seedbed.E2BEgressAnnotation, seedbed.ClosedAnnotation, agents.InternetAccessLabel}

// KeyIn returns one of Keys that an object has as a label or an annotation, or "". OpenKruise's key with the value "true" does not count,
// because it limits nothing.
func KeyIn(obj metav1.Object) string {
	for _, entries := range []map[string]string{obj.GetAnnotations(), obj.GetLabels()} {
		for _, key := range Keys {
			if value, set := entries[key]; set && (key != agents.InternetAccessLabel || value != "true") {
				return key
			}
		}
	}
	return ""
}

// settings is what one object's metadata says.
type settings struct {
	egress *Egress
	closed string
}

// Of returns the rule of a Sandbox, given its own metadata and that of its Pod template. Each egress rule in those applies.
func Of(sandbox, template *metav1.ObjectMeta) (rule seedbed.NetworkRule, errs field.ErrorList) {
	own, ownErrs := read(sandbox, field.NewPath("metadata"))
	inherited, inheritedErrs := read(template, field.NewPath("spec", "template", "metadata"))
	if egress := Intersect(own.egress, inherited.egress); egress != nil {
		rule.Egress = egress.String()
	}
	// A neighbour that connects could carry data out for a Sandbox that cannot.
	rule.Closed = rule.Egress != "" || metav1.HasAnnotation(*sandbox, seedbed.E2BAnnotation)
	if own.closed != "" || inherited.closed != "" {
		rule.Closed = own.closed == "true" || inherited.closed == "true"
	}
	return rule, append(ownErrs, inheritedErrs...)
}

// Check validates the parts of a rule that the metadata has.
func Check(metadata *metav1.ObjectMeta, path *field.Path) field.ErrorList {
	_, errs := read(metadata, path)
	return errs
}

func read(metadata *metav1.ObjectMeta, path *field.Path) (s settings, errs field.ErrorList) {
	readBool := func(child string, entries map[string]string, key string) string {
		value, set := entries[key]
		if allowed := []string{"true", "false"}; set && !slices.Contains(allowed, value) {
			errs = append(errs, field.NotSupported(path.Child(child).Key(key), text.Clip(value, 100), allowed))
		}
		return value
	}
	for _, key := range []string{seedbed.EgressAnnotation, seedbed.E2BEgressAnnotation} {
		if value, set := metadata.Annotations[key]; set {
			egress, err := ParseEgress(value)
			if s.egress = Intersect(s.egress, egress); err != nil {
				errs = append(errs, field.Invalid(path.Child("annotations").Key(key), field.OmitValueType{}, err.Error()))
			}
		}
	}
	byLabel, byAnnotation := readBool("labels", metadata.Labels, agents.InternetAccessLabel), readBool("annotations", metadata.Annotations, agents.InternetAccessLabel)
	if byLabel == "false" || byAnnotation == "false" {
		s.egress = ReadEgress(None)
	}
	s.closed = readBool("annotations", metadata.Annotations, seedbed.ClosedAnnotation)
	return s, errs
}

// InForce reports whether a Sandbox's status shows the rule in force. A spoke may close a Sandbox that did not ask for it.
func InForce(rule seedbed.NetworkRule, status *agents.SandboxStatus) bool {
	return status.Network.Egress == rule.Egress && (status.Network.Closed || !rule.Closed)
}
