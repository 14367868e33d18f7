package apiupgrade

import (
	"cmp"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// Validating writes in the defaults of v1beta1. Those of v1 would make a tolerant webhook
// block requests while its Pod is down.
func Validating(old []admissionv1.ValidatingWebhook, path *field.Path, note Note) []admissionv1.ValidatingWebhook {
	hooks, taken := slices.Clone(old), map[string]bool{}
	for i := range hooks {
		h := &hooks[i]
		settings{&h.Name, &h.FailurePolicy, &h.MatchPolicy, &h.SideEffects, &h.TimeoutSeconds, &h.AdmissionReviewVersions}.upgrade(taken, path.Index(i), note)
	}
	return hooks
}

// Mutating is as Validating.
func Mutating(old []admissionv1.MutatingWebhook, path *field.Path, note Note) []admissionv1.MutatingWebhook {
	hooks, taken := slices.Clone(old), map[string]bool{}
	for i := range hooks {
		h := &hooks[i]
		settings{&h.Name, &h.FailurePolicy, &h.MatchPolicy, &h.SideEffects, &h.TimeoutSeconds, &h.AdmissionReviewVersions}.upgrade(taken, path.Index(i), note)
	}
	return hooks
}

// settings points at the fields that the two kinds of webhook share.
type settings struct {
	name        *string
	failure     **admissionv1.FailurePolicyType
	match       **admissionv1.MatchPolicyType
	sideEffects **admissionv1.SideEffectClass
	timeout     **int32
	reviews     *[]string
}

func (s settings) upgrade(taken map[string]bool, path *field.Path, note Note) {
	*s.failure, *s.match = cmp.Or(*s.failure, new(admissionv1.Ignore)), cmp.Or(*s.match, new(admissionv1.Exact))
	*s.timeout = cmp.Or(*s.timeout, new(int32(30)))
	if len(*s.reviews) == 0 {
		*s.reviews = []string{"v1beta1"}
	}
	if effects := ptr.Deref(*s.sideEffects, admissionv1.SideEffectClassUnknown); effects == admissionv1.SideEffectClassUnknown || effects == admissionv1.SideEffectClassSome {
		*s.sideEffects = new(admissionv1.SideEffectClassNoneOnDryRun)
		note(path.Child("sideEffects"), "v1 makes it NoneOnDryRun, so dry runs reach the webhook")
	}
	if taken[*s.name] {
		*s.name = fmt.Sprintf("%d.%s", len(taken)+1, *s.name)
		note(path.Child("name"), "v1 allows a name once, so a repeat gets a number")
	}
	taken[*s.name] = true
}
