package lifecycle

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/sleep"
)

// ProbeResult is the state of one of spec.probes, after its thresholds.
type ProbeResult struct {
	Succeeded bool
	// Message is the command's output, or else says how it has failed.
	Message string
	// Failing means that the latest run has failed, although too few have in a row to change Succeeded.
	Failing bool
}

// RunsProbes reports whether the commands of spec.probes should run now.
func RunsProbes(observed Observation, now time.Time) bool {
	sandbox := observed.Sandbox
	return len(sandbox.Spec.Probes) > 0 && sandbox.Status.Phase == agents.SandboxRunning && Alive(observed.Pod) && (Active(sandbox, now) || PostponesPauseTime(observed, now))
}

// noteProbes sets the condition of each probe that has a result. A probe that has none keeps its condition, as it does during a pause.
func (s *state) noteProbes(observed Observation) {
	probes := observed.Sandbox.Spec.Probes
	s.Conditions = slices.DeleteFunc(s.Conditions, func(condition metav1.Condition) bool {
		name, ofProbe := strings.CutPrefix(condition.Type, agents.ProbeConditionPrefix)
		return ofProbe && !slices.ContainsFunc(probes, func(probe agents.Probe) bool { return probe.Name == name })
	})
	for _, probe := range probes {
		if result, known := observed.Probes[probe.Name]; known && result.Succeeded {
			s.set(agents.ProbeConditionPrefix+probe.Name, true, agents.ReasonProbeSucceeded, result.Message)
		} else if known {
			s.set(agents.ProbeConditionPrefix+probe.Name, false, agents.ReasonProbeFailed, result.Message)
		}
	}
}

// noteSchedules derives status.schedules from the probes. The times are stored, so they outlast a pause and a restart of the seedlet.
func (s *state) noteSchedules(observed Observation) {
	var schedules []agents.Schedule
	if at := s.nextPauseTime(observed); at != nil {
		schedules = append(schedules, agents.Schedule{Reason: agents.ScheduleProbedIdle, NextPauseTime: at})
	}
	if policy := sleep.ScheduleTime(observed.Sandbox); policy != nil {
		// A Sandbox that sleeps keeps a planned wake whose time has passed, because it must still wake.
		work, planned := workTime(&s.SandboxStatus, policy), sleep.ScheduleOf(&s.SandboxStatus, agents.ScheduleProbedSchedule).NextResumeTime
		if work.After(s.now) || (!work.IsZero() && planned != nil && s.Sleep.Cause != "") {
			schedules = append(schedules, agents.Schedule{Reason: agents.ScheduleProbedSchedule, NextResumeTime: new(metav1.NewTime(work.Add(-leadTime(policy))).Rfc3339Copy())})
		}
	}
	s.Schedules = schedules
}

// nextPauseTime returns nil unless the Sandbox runs, and its probe reports that it is idle. Only a result from the present run of the Pod
// starts the wait, because the condition may be from before a sleep.
func (s *state) nextPauseTime(observed Observation) *metav1.Time {
	policy := sleep.IdleState(observed.Sandbox)
	if policy == nil || !RunsProbes(observed, s.now) {
		return nil
	}
	planned := sleep.ScheduleOf(&s.SandboxStatus, agents.ScheduleProbedIdle).NextPauseTime
	result, known := observed.Probes[policy.Probe]
	if !known {
		return planned
	}
	if idle, err := regexp.MatchString(policy.MessageRegex, result.Message); err != nil || !idle || !result.Succeeded {
		return nil
	}
	// The time is rounded up, because a status stores whole seconds. A shorter threshold applies at once.
	latest := new(metav1.NewTime(s.now.Add(policy.ThresholdDuration.Duration + time.Second - 1)).Rfc3339Copy())
	if planned != nil && !latest.Before(planned) {
		return planned
	}
	return latest
}

// probedIdle reports whether the Sandbox's probe has reported for long enough that it is idle, and still does.
func (s *state) probedIdle(observed Observation) bool {
	policy := sleep.IdleState(observed.Sandbox)
	if policy == nil {
		return false
	}
	result := observed.Probes[policy.Probe]
	return result.Succeeded && !result.Failing && due(sleep.ScheduleOf(&s.SandboxStatus, agents.ScheduleProbedIdle).NextPauseTime, s.now)
}

// workTime returns the time that the probe of whenProbedScheduleTime has last reported, or the zero time if its output is no time.
func workTime(status *agents.SandboxStatus, policy *agents.ProbedScheduleTime) time.Time {
	const lastUnixTime = 253402300799 // A status cannot store a year after 9999.
	probe := meta.FindStatusCondition(status.Conditions, agents.ProbeConditionPrefix+policy.Probe)
	if probe == nil || probe.Status != metav1.ConditionTrue {
		return time.Time{}
	}
	seconds, err := strconv.ParseInt(probe.Message, 10, 64)
	if policy.TimeFormat == agents.TimeFormatDatetime {
		var parsed time.Time
		if parsed, err = time.Parse(time.RFC3339, probe.Message); err != nil {
			parsed, err = time.Parse(time.DateTime, probe.Message)
		}
		seconds = parsed.Unix()
	}
	if err != nil || seconds <= 0 || seconds > lastUnixTime {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

func leadTime(policy *agents.ProbedScheduleTime) time.Duration {
	return ptr.Deref(policy.LeadTime, metav1.Duration{}).Duration
}

// workIsNear reports whether the Sandbox would have to wake at once for the time that its probe has reported.
func workIsNear(sandbox *agents.Sandbox, now time.Time) bool {
	return due(sleep.ScheduleOf(&sandbox.Status, agents.ScheduleProbedSchedule).NextResumeTime, now)
}

func (s *state) requeueForSchedules(observed Observation) {
	for _, schedule := range s.Schedules {
		switch pause, resume := schedule.NextPauseTime, schedule.NextResumeTime; {
		case pause != nil: // A call or a missing result may postpone the pause.
			s.requeueAfter(max(pause.Sub(s.now), recentUse/2))
		case !due(resume, s.now):
			s.requeueAfter(resume.Sub(s.now))
		case s.Sleep.Cause == "": // The Sandbox may sleep again once the time of its work has passed.
			s.requeueAfter(max(resume.Add(leadTime(sleep.ScheduleTime(observed.Sandbox))).Sub(s.now), time.Second))
		}
	}
}
