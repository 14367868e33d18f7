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

// Requirements is what a set now wants its members to be.
type Requirements struct {
	// Set is the set's UID.
	Set types.UID
	// Revision is a digest of all that a member is made from. It is empty while the set's template is faulty.
	Revision string
	// Environment is the value of seedbed.EnvironmentAnnotation for a new member, or empty if its containers read nothing when they start.
	Environment string
}

// RequirementsOf returns a set's. The recipe is nil if its template is faulty.
func RequirementsOf(set *agents.SandboxSet, recipe *Template) Requirements {
	if recipe == nil {
		return Requirements{Set: set.UID}
	}
	return recipe.Requirements
}

// State says whether a member can be used and, if not, what is to become of it.
type State int

// The values of State.
const (
	// Starting members may yet become ready.
	Starting State = iota
	// Available members run, are ready, and are staying where they are.
	Available
	// Broken members have ended, were paused, or have been unready for too long. They are deleted and replaced.
	Broken
	// Stray members have yet to be given the set as their owner.
	Stray
	// Unseen members cannot be vouched for now, but keep their places in the pool.
	Unseen
	// Evacuated members are on a Seed that takes no work. They are deleted and replaced.
	Evacuated
	// Absent members are on a lost Seed, are being deleted, or belong to another. They do not count.
	Absent
)

// Fitness is a member's fitness.
type Fitness struct {
	State
	// Outdated means that it was not made from the present template, or started with earlier data of a ConfigMap or Secret.
	Outdated bool
	// Why says what an Unseen or Stray member waits for.
	Why conditions.Cause
	// Wake is when the verdict changes by time alone. Zero means never.
	Wake time.Duration
}

// Fit reports whether the member may be handed out with nothing more to say.
func (v Fitness) Fit() bool { return v.State == Available && !v.Outdated }

// Judge is the one answer to whether a member is fit to hand out. A set counts and replaces its
// members by it, and a claim asks it both of the hub's object and of what the spoke now shows.
func (s Requirements) Judge(m *Member, on SeedAvailability, now time.Time) Fitness {
	v := Fitness{Outdated: s.outdates(m)}
	switch owner, broken := metav1.GetControllerOfNoCopy(m), m.brokenTime(); {
	case m.DeletionTimestamp != nil, owner != nil && owner.UID != s.Set, m.restoring() && (on.Availability == Lost || on.Availability == Closed):
		v.State = Absent
	case m.restoring():
		v.State, v.Wake = Unseen, on.Wake
		v.Why = conditions.False(seedbed.ReasonRestoring, "The hub was restored, and has yet to find the copy of Sandbox %s", m.Name)
	case owner == nil:
		v.State, v.Why = Stray, conditions.False(agents.ReasonStarting, "Sandbox %s is being adopted", m.Name)
	case m.Binding.Left, on.Availability == Closed:
		v.State = Evacuated
	case on.Availability == Lost:
		v.State = Absent
	case on.Availability == Held:
		v.State, v.Why, v.Wake = Unseen, on.Why, on.Wake
	case m.Status.Phase.Final(), !broken.IsZero() && !now.Before(broken):
		v.State = Broken
	case m.Ready:
		v.State = Available
	case !broken.IsZero():
		v.Wake = broken.Sub(now)
	}
	return v
}

func (s Requirements) outdates(m *Member) bool {
	noted, known := m.Annotations[seedbed.EnvironmentAnnotation]
	return m.Labels[agents.TemplateHashLabel] != s.Revision || (known && noted != s.Environment)
}

// Difference says how an outdated member differs from a new one.
func (s Requirements) Difference(m *Member) string {
	if revision := m.Labels[agents.TemplateHashLabel]; s.Revision == "" {
		return fmt.Sprintf("Sandbox %s is of an earlier revision of the set, whose present template cannot be used", m.Name)
	} else if revision != s.Revision {
		return fmt.Sprintf("Sandbox %s was made from the set's earlier revision %s, and not from its present template, which is revision %s", m.Name, revision, s.Revision)
	}
	var then, now map[string]string
	_ = json.Unmarshal([]byte(m.Annotations[seedbed.EnvironmentAnnotation]), &then) // all differ from a damaged note
	_ = json.Unmarshal([]byte(s.Environment), &now)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(name string) bool { return then[name] == now[name] })
	return fmt.Sprintf("Sandbox %s started with earlier data of %s", m.Name, strings.Join(changed, " and "))
}
