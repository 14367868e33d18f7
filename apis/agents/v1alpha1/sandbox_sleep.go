package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Probe is a command that runs in a Sandbox at an interval. Its standard output becomes the message of the condition
// agents.kruise.io/NAME.
type Probe struct {
	// name identifies the probe in its condition and in autoPausePolicy.
	Name string `json:"name"`
	// containerName names the container in which the command runs. The default is the template's first container.
	// +optional
	ContainerName string `json:"containerName,omitempty"`

	// Of the handlers, only exec is allowed.
	corev1.Probe `json:",inline"`
}

// ProbeConditionPrefix is put before a probe's name to make the type of its condition.
const ProbeConditionPrefix = "agents.kruise.io/"

// AutoPausePolicy says when a Sandbox pauses and resumes by itself.
type AutoPausePolicy struct {
	// pause says when the Sandbox goes to sleep.
	// +optional
	Pause *PausePolicy `json:"pause,omitempty"`
	// resume says when the Sandbox wakes. Nothing here ends a pause that spec.paused asks for.
	// +optional
	Resume *ResumePolicy `json:"resume,omitempty"`
}

// PausePolicy says when a Sandbox goes to sleep.
type PausePolicy struct {
	// whenProbedIdleState pauses the Sandbox once a probe has reported for long enough that it is idle.
	// +optional
	WhenProbedIdleState *ProbedIdleState `json:"whenProbedIdleState,omitempty"`
}

// ProbedIdleState describes the output by which a probe reports that the Sandbox is idle.
type ProbedIdleState struct {
	// probe names an entry of spec.probes.
	Probe string `json:"probe"`
	// messageRegex is a regular expression, in RE2's syntax, that matches the probe's output while the Sandbox is idle.
	MessageRegex string `json:"messageRegex"`
	// thresholdDuration is how long the output must have matched.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 90s, 10m or 24h"
	ThresholdDuration metav1.Duration `json:"thresholdDuration"`
}

// ResumePolicy says when a Sandbox wakes.
type ResumePolicy struct {
	// whenProbedScheduleTime wakes the Sandbox before the time that a probe last reported.
	// +optional
	WhenProbedScheduleTime *ProbedScheduleTime `json:"whenProbedScheduleTime,omitempty"`
	// onIngressTraffic, if present, lets a request wake a Sandbox that whenProbedIdleState or pauseTime has paused.
	// +optional
	OnIngressTraffic *IngressTraffic `json:"onIngressTraffic,omitempty"`
}

// ProbedScheduleTime describes the output by which a probe reports when the Sandbox next has work.
type ProbedScheduleTime struct {
	// probe names an entry of spec.probes.
	Probe string `json:"probe"`
	// timeFormat is unix for seconds since 1970, or datetime for a time such as 2030-01-02T15:04:05Z or, in UTC, 2030-01-02 15:04:05.
	// The default is unix.
	// +kubebuilder:validation:Enum=unix;datetime
	// +optional
	TimeFormat string `json:"timeFormat,omitempty"`
	// leadTime is how long before that time the Sandbox wakes.
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 90s, 10m or 24h"
	// +optional
	LeadTime *metav1.Duration `json:"leadTime,omitempty"`
}

// TimeFormatDatetime is the value of timeFormat for a date with a time.
const TimeFormatDatetime = "datetime"

// IngressTraffic has the settings for a wake by a request.
type IngressTraffic struct {
	// pauseTimeout is how long after such a wake the Sandbox's pauseTime is, if it has one. It counts as at least 5 minutes.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 90s, 10m or 24h"
	// +optional
	PauseTimeout *metav1.Duration `json:"pauseTimeout,omitempty"`
}

// Schedule is a pause or a wake that autoPausePolicy has planned.
type Schedule struct {
	// reason is probedIdle for a pause, or probedSchedule for a wake.
	Reason string `json:"reason"`
	// nextPauseTime is when the Sandbox goes to sleep, if the probe's output still matches.
	// +optional
	NextPauseTime *metav1.Time `json:"nextPauseTime,omitempty"`
	// nextResumeTime is when the Sandbox wakes, if it is asleep then.
	// +optional
	NextResumeTime *metav1.Time `json:"nextResumeTime,omitempty"`
}

// The values of Schedule.Reason.
const (
	ScheduleProbedIdle     = "probedIdle"
	ScheduleProbedSchedule = "probedSchedule"
)

// PauseCause says who or what has paused a Sandbox.
type PauseCause string

// The values of PauseCause.
const (
	PausedByOwner        PauseCause = "Owner"
	PausedByPauseTime    PauseCause = "PauseTime"
	PausedByInterruption PauseCause = "Interruption"
	PausedByIdleTimeout  PauseCause = "IdleTimeout"
	PausedByProbedIdle   PauseCause = "ProbedIdle"
)

// SleepStatus records the pauses that a spoke has begun because the Sandbox was idle.
type SleepStatus struct {
	// count is how often the Sandbox has gone to sleep on its Seed.
	// +optional
	Count int32 `json:"count,omitempty"`
	// cause is IdleTimeout or ProbedIdle while the latest sleep lasts, and is otherwise empty.
	// +optional
	Cause PauseCause `json:"cause,omitempty"`
}

// ConditionProbeValid is present, and False, while spec.probes or spec.autoPausePolicy is invalid.
const ConditionProbeValid = "ProbeValid"

// Reasons of the condition of a probe.
const (
	// ReasonProbeSucceeded means that the probe's command has exited with 0. The message is its standard output.
	ReasonProbeSucceeded = "ProbeSucceeded"
	// ReasonProbeFailed means that the probe's command has failed as often in a row as failureThreshold allows. The message says how.
	ReasonProbeFailed = "ProbeFailed"
)
