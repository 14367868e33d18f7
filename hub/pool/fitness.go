package pool

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// Requirements is what a SandboxSet currently requires of its members.
type Requirements struct {
	// Set is the SandboxSet's UID.
	Set types.UID
	// Revision is a digest of everything that a member is created from. It is empty while the SandboxSet's template is invalid.
	Revision string
	// Environment is the value of seedbed.EnvironmentAnnotation for a new member. It is empty if the member's containers read no
	// ConfigMap or Secret when they start.
	Environment string
}

// RequirementsOf returns a SandboxSet's requirements. template is nil if the SandboxSet's template is invalid.
func RequirementsOf(set *agents.SandboxSet, template *Template) Requirements {
	if template == nil {
		return Requirements{Set: set.UID}
	}
	return template.Requirements
}

// State says whether a member can be claimed and, if not, what must happen to it.
type State int

// The values of State.
const (
	// Starting members may still become ready.
	Starting State = iota
	// Available members are running and ready, and are not being moved.
	Available
	// Broken members have finished, were paused, or have been unready for too long. They are deleted and replaced.
	Broken
	// Ownerless members still need the SandboxSet as their owner.
	Ownerless
	// Unverified members have a status that cannot be trusted right now. They cannot be claimed, but are not replaced.
	Unverified
	// Evacuated members are on a Seed that accepts no workloads. They are deleted and replaced.
	Evacuated
	// Ignored members are on a lost Seed, are being deleted, or have another owner. They do not count towards the replicas.
	Ignored
)

// Fitness is the result of evaluating one member.
type Fitness struct {
	State
	// Outdated means that the member was created from an earlier template, or started with earlier data of a ConfigMap or Secret.
	Outdated bool
	// Cause says what an Unverified or Ownerless member waits for.
	Cause conditions.Cause
	// RequeueAfter is how long until the result changes merely because time passes. Zero means never.
	RequeueAfter time.Duration
}

// Fit reports whether the member is both available and up to date.
func (f Fitness) Fit() bool { return f.State == Available && !f.Outdated }

// Evaluate is the only code that decides whether a member is fit to hand out. The SandboxSet reconciler uses it to count and replace
// members. The claim reconciler applies it both to the hub's object and to the status of the copy on the spoke.
func (r Requirements) Evaluate(m *Member, seed SeedAvailability, now time.Time) Fitness {
	f := Fitness{Outdated: r.isOutdated(m)}
	switch owner, broken := metav1.GetControllerOfNoCopy(m), m.brokenTime(); {
	case m.DeletionTimestamp != nil, owner != nil && owner.UID != r.Set, m.restoring() && (seed.Availability == SeedLost || seed.Availability == SeedClosed):
		f.State = Ignored
	case m.restoring():
		f.State, f.RequeueAfter = Unverified, seed.RequeueAfter
		f.Cause = conditions.False(seedbed.ReasonRestoring, "The hub was restored, and has not found the copy of Sandbox %s yet", m.Name)
	case owner == nil:
		f.State, f.Cause = Ownerless, conditions.False(agents.ReasonStarting, "Sandbox %s is being adopted", m.Name)
	case m.Binding.Left, seed.Availability == SeedClosed:
		f.State = Evacuated
	case seed.Availability == SeedLost:
		f.State = Ignored
	case seed.Availability == SeedUncertain:
		f.State, f.Cause, f.RequeueAfter = Unverified, seed.Cause, seed.RequeueAfter
	case m.Status.Phase.Final(), !broken.IsZero() && !now.Before(broken):
		f.State = Broken
	case m.Ready:
		f.State = Available
	case !broken.IsZero():
		f.RequeueAfter = broken.Sub(now)
	}
	return f
}

func (r Requirements) isOutdated(m *Member) bool {
	annotated, isAnnotated := m.Annotations[seedbed.EnvironmentAnnotation]
	return m.Labels[agents.TemplateHashLabel] != r.Revision || (isAnnotated && annotated != r.Environment)
}

// Difference explains how an outdated member differs from a new member.
func (r Requirements) Difference(m *Member) string {
	if r.Revision == "" {
		return fmt.Sprintf("Sandbox %s was created from an earlier revision of the SandboxSet, whose current template cannot be used", m.Name)
	} else if revision := m.Labels[agents.TemplateHashLabel]; revision != r.Revision {
		return fmt.Sprintf("Sandbox %s was created from the SandboxSet's earlier revision %s, not from its current revision %s", m.Name, revision, r.Revision)
	}
	var before, now map[string]string
	// If the annotation is malformed, every reference counts as changed.
	_ = json.Unmarshal([]byte(m.Annotations[seedbed.EnvironmentAnnotation]), &before)
	_ = json.Unmarshal([]byte(r.Environment), &now)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(name string) bool { return before[name] == now[name] })
	return fmt.Sprintf("Sandbox %s started with earlier data of %s", m.Name, strings.Join(changed, " and "))
}
