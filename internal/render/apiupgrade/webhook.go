package apiupgrade

import (
	"cmp"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// ValidatingWebhooks returns a copy of the webhooks with the defaults of v1beta1 set explicitly. With the defaults of v1, a
// webhook whose failures used to be ignored would block requests while its Pod is down.
func ValidatingWebhooks(old []admissionv1.ValidatingWebhook, path *field.Path, note NoteFunc) []admissionv1.ValidatingWebhook {
	hooks, taken := slices.Clone(old), map[string]bool{}
	for i := range hooks {
		h := &hooks[i]
		webhookFields{&h.Name, &h.FailurePolicy, &h.MatchPolicy, &h.SideEffects, &h.TimeoutSeconds, &h.AdmissionReviewVersions}.upgrade(taken, path.Index(i), note)
	}
	return hooks
}

// MutatingWebhooks does the same as ValidatingWebhooks, for mutating webhooks.
func MutatingWebhooks(old []admissionv1.MutatingWebhook, path *field.Path, note NoteFunc) []admissionv1.MutatingWebhook {
	hooks, taken := slices.Clone(old), map[string]bool{}
	for i := range hooks {
		h := &hooks[i]
		webhookFields{&h.Name, &h.FailurePolicy, &h.MatchPolicy, &h.SideEffects, &h.TimeoutSeconds, &h.AdmissionReviewVersions}.upgrade(taken, path.Index(i), note)
	}
	return hooks
}

// webhookFields points to the fields that validating and mutating webhooks have in common.
type webhookFields struct {
	name           *string
	failurePolicy  **admissionv1.FailurePolicyType
	matchPolicy    **admissionv1.MatchPolicyType
	sideEffects    **admissionv1.SideEffectClass
	timeout        **int32
	reviewVersions *[]string
}

func (w webhookFields) upgrade(taken map[string]bool, path *field.Path, note NoteFunc) {
	*w.failurePolicy = cmp.Or(*w.failurePolicy, new(admissionv1.Ignore))
	*w.matchPolicy = cmp.Or(*w.matchPolicy, new(admissionv1.Exact))
	*w.timeout = cmp.Or(*w.timeout, new(int32(30)))
	if len(*w.reviewVersions) == 0 {
		*w.reviewVersions = []string{"v1beta1"}
	}
	if effects := ptr.Deref(*w.sideEffects, admissionv1.SideEffectClassUnknown); effects == admissionv1.SideEffectClassUnknown || effects == admissionv1.SideEffectClassSome {
		*w.sideEffects = new(admissionv1.SideEffectClassNoneOnDryRun)
		note(path.Child("sideEffects"), "the value becomes NoneOnDryRun in v1, so dry runs reach the webhook")
	}
	if taken[*w.name] {
		*w.name = fmt.Sprintf("%d.%s", len(taken)+1, *w.name)
		note(path.Child("name"), "v1 requires unique webhook names, so a number is prefixed to this duplicate")
	}
	taken[*w.name] = true
}
