package sleep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

const (
	// MinIdleTimeout leaves the gateway time to notice that a Sandbox with an open call has been given an idle timeout.
	MinIdleTimeout = 2 * time.Second
	// never is the idle timeout with which a Sandbox opts out of its namespace's.
	never = "never"

	// MaxProbes limits a Sandbox's probes, each of which has a condition.
	MaxProbes      = 8
	maxRegexLength = 1024
	// maxProbeTimeout limits how long a probe holds a stream of the spoke's API server.
	maxProbeTimeout = 60
	// minPauseTimeout is OpenKruise's and E2B's.
	minPauseTimeout = 5 * time.Minute
)

// IdleTimeout reads the annotation for an idle timeout. It returns nil if there is none, and zero for "never".
func IdleTimeout(annotations map[string]string, path *field.Path) (*time.Duration, field.ErrorList) {
	value, set := annotations[seedbed.IdleTimeoutAnnotation]
	switch timeout, err := time.ParseDuration(value); {
	case !set:
		return nil, nil
	case value == never:
		return new(time.Duration(0)), nil
	case err == nil && timeout >= MinIdleTimeout:
		return &timeout, nil
	}
	return nil, field.ErrorList{field.Invalid(path.Key(seedbed.IdleTimeoutAnnotation), value, fmt.Sprintf("must be %q, or a duration of at least %s, such as 90s or 10m", never, MinIdleTimeout))}
}

// FormatIdleTimeout returns the annotation's value for an idle timeout, which is zero for "never".
func FormatIdleTimeout(timeout time.Duration) string {
	if timeout == 0 {
		return never
	}
	return timeout.String()
}

// IdleState returns the policy's whenProbedIdleState, or nil.
func IdleState(sandbox *agents.Sandbox) *agents.ProbedIdleState {
	return ptr.Deref(ptr.Deref(sandbox.Spec.AutoPausePolicy, agents.AutoPausePolicy{}).Pause, agents.PausePolicy{}).WhenProbedIdleState
}

// ScheduleTime returns the policy's whenProbedScheduleTime, or nil.
func ScheduleTime(sandbox *agents.Sandbox) *agents.ProbedScheduleTime {
	return resumePolicy(sandbox).WhenProbedScheduleTime
}

// OnIngressTraffic returns the policy's onIngressTraffic, or nil.
func OnIngressTraffic(sandbox *agents.Sandbox) *agents.IngressTraffic {
	return resumePolicy(sandbox).OnIngressTraffic
}

func resumePolicy(sandbox *agents.Sandbox) agents.ResumePolicy {
	return ptr.Deref(ptr.Deref(sandbox.Spec.AutoPausePolicy, agents.AutoPausePolicy{}).Resume, agents.ResumePolicy{})
}

// PauseTimeout returns how long after a wake by a request the next pauseTime is.
func PauseTimeout(traffic *agents.IngressTraffic) time.Duration {
	return max(ptr.Deref(traffic.PauseTimeout, metav1.Duration{}).Duration, minPauseTimeout)
}

// CheckProbes validates spec.probes and spec.autoPausePolicy. pod is the Sandbox's Pod template.
func CheckProbes(sandbox *agents.Sandbox, pod *corev1.PodSpec) (errs field.ErrorList) {
	path := field.NewPath("spec", "probes")
	if count := len(sandbox.Spec.Probes); count > MaxProbes {
		return field.ErrorList{field.TooMany(path, count, MaxProbes)}
	}
	var names []string
	for i, probe := range sandbox.Spec.Probes {
		if slices.Contains(names, probe.Name) {
			errs = append(errs, field.Duplicate(path.Index(i).Child("name"), probe.Name))
		}
		errs, names = append(errs, checkProbe(probe, pod, path.Index(i))...), append(names, probe.Name)
	}
	checkReference := func(name string, path *field.Path) {
		if !slices.Contains(names, name) {
			errs = append(errs, field.Invalid(path.Child("probe"), name, "must be the name of an entry of spec.probes"))
		}
	}
	path = field.NewPath("spec", "autoPausePolicy")
	if idle, path := IdleState(sandbox), path.Child("pause", "whenProbedIdleState"); idle != nil {
		checkReference(idle.Probe, path)
		errs = append(errs, checkRegex(idle.MessageRegex, path.Child("messageRegex"))...)
	}
	if schedule := ScheduleTime(sandbox); schedule != nil {
		checkReference(schedule.Probe, path.Child("resume", "whenProbedScheduleTime"))
	}
	return errs
}

func checkProbe(probe agents.Probe, pod *corev1.PodSpec, path *field.Path) (errs field.ErrorList) {
	if problems := validation.IsQualifiedName(agents.ProbeConditionPrefix + probe.Name); len(problems) > 0 {
		errs = append(errs, field.Invalid(path.Child("name"), probe.Name, strings.Join(problems, "; ")))
	}
	if name := probe.ContainerName; name != "" && !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == name }) {
		errs = append(errs, field.Invalid(path.Child("containerName"), name, "must be the name of one of the template's containers"))
	}
	if probe.HTTPGet != nil || probe.TCPSocket != nil || probe.GRPC != nil {
		errs = append(errs, field.Forbidden(path, "a probe's only handler is exec"))
	} else if probe.Exec == nil || len(probe.Exec.Command) == 0 {
		errs = append(errs, field.Required(path.Child("exec", "command"), "a probe needs a command"))
	}
	if probe.TerminationGracePeriodSeconds != nil {
		errs = append(errs, field.Forbidden(path.Child("terminationGracePeriodSeconds"), "such a probe stops no container"))
	}
	if probe.TimeoutSeconds > maxProbeTimeout {
		errs = append(errs, field.Invalid(path.Child("timeoutSeconds"), probe.TimeoutSeconds, fmt.Sprint("must be at most ", maxProbeTimeout)))
	}
	return slices.Concat(errs,
		apivalidation.ValidateNonnegativeField(int64(probe.InitialDelaySeconds), path.Child("initialDelaySeconds")),
		apivalidation.ValidateNonnegativeField(int64(probe.TimeoutSeconds), path.Child("timeoutSeconds")),
		apivalidation.ValidateNonnegativeField(int64(probe.PeriodSeconds), path.Child("periodSeconds")),
		apivalidation.ValidateNonnegativeField(int64(probe.SuccessThreshold), path.Child("successThreshold")),
		apivalidation.ValidateNonnegativeField(int64(probe.FailureThreshold), path.Child("failureThreshold")))
}

func checkRegex(expression string, path *field.Path) field.ErrorList {
	if expression == "" {
		return field.ErrorList{field.Required(path, "an empty expression would match any output")}
	} else if len(expression) > maxRegexLength {
		return field.ErrorList{field.TooLong(path, expression, maxRegexLength)}
	} else if _, err := regexp.Compile(expression); err != nil {
		return field.ErrorList{field.Invalid(path, expression, err.Error())}
	}
	return nil
}
