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

// LevelRemedy says how an admin allows more.
const LevelRemedy = "an admin can set another level in the namespace's label " + psa.EnforceLevelLabel

var evaluator = sync.OnceValue(func() policy.Evaluator {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	utilruntime.Must(err) // the checks are the library's own
	return evaluator
})

// Violation says how a Pod breaks a level of Pod security, or nothing.
func Violation(level psa.LevelVersion, pod *corev1.Pod) string {
	spec := pod.Spec.DeepCopy()
	for i := range spec.Volumes { // an API server makes this of a volume with no source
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

// everyPods are the tolerations that Kubernetes gives to all.
var everyPods = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
}

// Tolerations returns those of the Pods that their datacenter must have too.
func (t *Policy) Tolerations(subjects []Subject) (asked []corev1.Toleration) {
	for _, subject := range subjects {
		if pod, ok := subject.Object.(*corev1.Pod); ok && !t.Allows(Tolerations) {
			asked = append(asked, pod.Spec.Tolerations...)
		}
	}
	return slices.DeleteFunc(asked, func(one corev1.Toleration) bool { return covers(everyPods, one) })
}

// Tolerates reports whether a Pod's tolerations open more nodes to it than its datacenter's do.
func Tolerates(own, given []corev1.Toleration) bool {
	return slices.ContainsFunc(own, func(one corev1.Toleration) bool { return !covers(everyPods, one) && !covers(given, one) })
}

// Beyond describes the first toleration that goes further than a datacenter's, or nothing.
func Beyond(asked, given []corev1.Toleration) string {
	for _, one := range asked {
		if !covers(given, one) {
			return fmt.Sprintf("a datacenter that tolerates %s, as the Pod's spec.tolerations does (%s)", cmp.Or(text.Clip(one.Key, 128), "every taint"), Tolerations.Remedy())
		}
	}
	return ""
}

// covers reports whether one of given tolerates every taint that one does.
func covers(given []corev1.Toleration, one corev1.Toleration) bool {
	operator := func(t corev1.Toleration) corev1.TolerationOperator {
		return cmp.Or(t.Operator, corev1.TolerationOpEqual)
	}
	return slices.ContainsFunc(given, func(g corev1.Toleration) bool {
		anyValue := g.Operator == corev1.TolerationOpExists
		return (g.Effect == "" || g.Effect == one.Effect) && (g.Key == one.Key || (g.Key == "" && anyValue)) &&
			(anyValue || (operator(g) == operator(one) && g.Value == one.Value))
	})
}
