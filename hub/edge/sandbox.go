package edge

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// record is the content of seedbed.E2BAnnotation. A viewer can read it, so it holds no secret.
type record struct {
	Template  string            `json:"template"`
	StartedAt time.Time         `json:"startedAt"`
	Metadata  map[string]string `json:"metadata,omitempty"`
	// Private means that the sandbox's ports need its traffic token.
	Private bool `json:"private,omitempty"`
	// MaskHost replaces the header Host in requests to the sandbox's ports.
	MaskHost   string   `json:"maskHost,omitempty"`
	HTTPSPorts []uint16 `json:"httpsPorts,omitempty"`
	// Egress and InternetAccess are kept only to be shown. seedbed.E2BEgressAnnotation has what they amount to.
	Egress         egressLists `json:"egress,omitzero"`
	InternetAccess *bool       `json:"internetAccess,omitempty"`
	// AutoPause means that the sandbox's timeout is its pauseTime, and not its shutdownTime.
	AutoPause bool `json:"autoPause,omitempty"`
	// Request is a fingerprint of a create that had an idempotency key.
	Request string `json:"request,omitempty"`
}

// sandbox is one version of a Sandbox that has an ID prefix. It is shared, and must not be modified.
type sandbox struct {
	*agents.Sandbox
	prefix  keyring.Prefix
	binding binding.Binding
	// record is nil unless the Sandbox was created through E2B's API. Only port URLs lead to any other Sandbox.
	record *record
}

func newSandbox(obj *agents.Sandbox) *sandbox {
	s := &sandbox{Sandbox: obj, prefix: keyring.PrefixOf(obj), record: recordOf(obj)}
	s.binding, _ = binding.Of(obj)
	return s
}

func recordOf(obj metav1.Object) (r *record) {
	if json.Unmarshal([]byte(obj.GetAnnotations()[seedbed.E2BAnnotation]), &r) != nil {
		return nil
	}
	return r
}

func (r record) storeOn(obj metav1.Object) {
	encoded, _ := json.Marshal(r) // Encoding strings and a time cannot fail.
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{seedbed.E2BAnnotation: string(encoded)}))
}

func (s *sandbox) workload() workload.Workload { return workload.Sandboxes.Wrap(s.Sandbox) }

// deadline returns nil if the Sandbox has none.
func (s *sandbox) deadline() *metav1.Time { return workload.EffectiveDeadline(s.workload(), s.binding) }

// state is a sandbox's state, in E2B's words.
type state string

const (
	running state = "running"
	paused  state = "paused"
	// ended is never shown: to a caller, the sandbox does not exist.
	ended state = "ended"
)

// state counts a Sandbox that sleeps for its idle timeout as running, because no caller can tell the difference.
func (s *sandbox) state(now time.Time) state {
	switch deadline := s.deadline(); {
	case s.DeletionTimestamp != nil, s.Status.Phase.Final(), deadline != nil && !now.Before(deadline.Time):
		return ended
	case s.Status.Phase == agents.SandboxRunning && sleep.CallsPostponePauseTime(s.Sandbox):
		return running // Only the spoke knows whether a call keeps it running past its timeout.
	case workload.PauseRequested(s.workload(), now), s.Status.Phase == agents.SandboxPaused && s.Status.PausedBy != agents.PausedByIdleTimeout:
		return paused
	}
	return running
}

func (s *sandbox) has(condition string) bool {
	return meta.IsStatusConditionTrue(s.Status.Conditions, condition)
}

// started reports whether a new Sandbox can be used. Its claim owns it until then.
func (s *sandbox) started() bool {
	return s.Status.Phase == agents.SandboxRunning && s.has(agents.ConditionReady) && len(s.OwnerReferences) == 0
}

// current reports whether the spoke has acted on the Sandbox's latest spec.
func (s *sandbox) current() bool { return s.Status.ObservedGeneration >= s.Generation }

// newerThan compares two versions of one Sandbox.
func (s *sandbox) newerThan(other *sandbox) bool {
	order, _ := resourceversion.CompareResourceVersion(s.ResourceVersion, other.ResourceVersion) // Both come from the API server.
	return order > 0
}

// choose returns the Sandbox that an ID stands for, or nil for no candidates. Several have its prefix while a claim replaces one that did
// not start, or if a tenant has copied a manifest.
func choose(candidates []*sandbox) *sandbox {
	if len(candidates) == 0 {
		return nil
	}
	rank := func(s *sandbox) int {
		switch {
		case s.DeletionTimestamp != nil:
			return 2
		case len(s.OwnerReferences) > 0:
			return 1
		}
		return 0
	}
	return slices.MinFunc(candidates, func(a, b *sandbox) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// after returns a deadline. It rounds up, because a Sandbox stores whole seconds.
func after(now time.Time, timeout time.Duration) *metav1.Time {
	return new(metav1.NewTime(now.Add(timeout + time.Second - 1).Truncate(time.Second)))
}
