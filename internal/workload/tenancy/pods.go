package tenancy

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// LevelHint says how an admin changes a namespace's Pod Security level. It is appended to messages.
const LevelHint = "an admin can set another level in the namespace's label " + psa.EnforceLevelLabel

var evaluator = sync.OnceValue(func() policy.Evaluator {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	// The library's default checks are always valid.
	utilruntime.Must(err)
	return evaluator
})

// PodSecurityViolation describes how a Pod violates a Pod Security level. It returns "" if the Pod meets the level.
func PodSecurityViolation(level psa.LevelVersion, pod *corev1.Pod) string {
	spec := pod.Spec.DeepCopy()
	// An API server defaults a volume with no source to emptyDir, so the check does the same.
	for i := range spec.Volumes {
		if source := &spec.Volumes[i].VolumeSource; *source == (corev1.VolumeSource{}) {
			source.EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}
	result := policy.AggregateCheckResults(evaluator().EvaluatePod(level, &pod.ObjectMeta, spec))
	if result.Allowed {
		return ""
	}
	return fmt.Sprintf("Pod security %s forbids %s", level.Level, result.ForbiddenDetail())
}

// defaultTolerations are the tolerations that Kubernetes adds to every Pod.
var defaultTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
}

// TolerationsToCheck returns the Pods' tolerations that are allowed only if the datacenter has them too. It returns none if the
// namespace has the permission Tolerations.
func (p *Policy) TolerationsToCheck(subjects []Subject) (requested []corev1.Toleration) {
	for _, subject := range subjects {
		if pod, ok := subject.Object.(*corev1.Pod); ok && !p.Allows(Tolerations) {
			requested = append(requested, pod.Spec.Tolerations...)
		}
	}
	return slices.DeleteFunc(requested, func(toleration corev1.Toleration) bool { return covers(defaultTolerations, toleration) })
}

// ToleratesMoreThan reports whether a Pod's tolerations let it run on more nodes than its datacenter's tolerations do.
func ToleratesMoreThan(requested, allowed []corev1.Toleration) bool {
	return slices.ContainsFunc(requested, func(toleration corev1.Toleration) bool {
		return !covers(defaultTolerations, toleration) && !covers(allowed, toleration)
	})
}

// MissingToleration finds the first requested toleration that the datacenter's tolerations do not cover, and describes the datacenter that
// the Pod would need. It returns "" if all are covered.
func MissingToleration(requested, allowed []corev1.Toleration) string {
	for _, toleration := range requested {
		if !covers(allowed, toleration) {
			return fmt.Sprintf("a datacenter that tolerates %s, to match the Pod's spec.tolerations (%s)", cmp.Or(text.Clip(toleration.Key, 128), "every taint"), Tolerations.Hint())
		}
	}
	return ""
}

// covers reports whether one of the allowed tolerations tolerates every taint that toleration does.
func covers(allowed []corev1.Toleration, toleration corev1.Toleration) bool {
	operator := func(t corev1.Toleration) corev1.TolerationOperator {
		return cmp.Or(t.Operator, corev1.TolerationOpEqual)
	}
	return slices.ContainsFunc(allowed, func(candidate corev1.Toleration) bool {
		anyValue := candidate.Operator == corev1.TolerationOpExists
		return (candidate.Effect == "" || candidate.Effect == toleration.Effect) && (candidate.Key == toleration.Key || (candidate.Key == "" && anyValue)) &&
			(anyValue || (operator(candidate) == operator(toleration) && candidate.Value == toleration.Value))
	})
}
