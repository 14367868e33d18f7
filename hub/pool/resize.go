package pool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// A claim whose resize cannot be done gets its Sandbox at the old size, as in OpenKruise. Waiting would not help, and would cost the
// pool its members one after the other.

// recordSize stores the size of a member's first container before a claim changes it.
func (r *ClaimRequest) recordSize(sandbox *agents.Sandbox, pod *corev1.PodTemplateSpec) {
	update := r.Spec.InplaceUpdate
	if sandbox.UID != "" && update != nil && len(update.Resources.Requests)+len(update.Resources.Limits) > 0 && len(pod.Spec.Containers) > 0 {
		workload.ClaimResize{From: pod.Spec.Containers[0].Resources}.StoreOn(sandbox)
	}
}

// Unresizable returns the claim's Sandboxes whose resize has turned out to be infeasible, and is still in their spec.
func (p *Progress) Unresizable() []*Member {
	return slices.DeleteFunc(slices.Concat(p.Pending, p.Failed), func(m *Member) bool { return m.resizeObstacle() == "" })
}

// resizeObstacle returns why the resize that a claim has asked of the member cannot be done now, or "".
func (m *Member) resizeObstacle() string {
	// A member that is not ready has another problem, such as a new image that does not start.
	if resize, asked := workload.ClaimResizeOf(m.Sandbox); !asked || resize.Refusal != nil || !m.Ready {
		return ""
	}
	for _, c := range m.Status.Conditions {
		if c.ObservedGeneration == m.Generation && ((c.Type == seedbed.WorkloadAdmitted && c.Status == metav1.ConditionFalse) ||
			(c.Type == agents.ConditionInplaceUpdate && c.Reason == agents.ReasonFailed) || c.Type == agents.ConditionResizePending) {
			return cmp.Or(c.Message, c.Reason)
		}
	}
	return ""
}

// WithoutResize returns a deep copy of an Unresizable member's Sandbox that has its old size again. Any new image stays.
func (m *Member) WithoutResize(now time.Time) (*agents.Sandbox, error) {
	sandbox := m.DeepCopy()
	pod, err := sandbox.Spec.PodTemplate()
	if err != nil {
		return nil, err
	}
	resize, _ := workload.ClaimResizeOf(sandbox)
	if len(pod.Spec.Containers) > 0 {
		pod.Spec.Containers[0].Resources = resize.From
	}
	resize.Refusal = &workload.ResizeRefusal{
		Message: text.Message(fmt.Sprintf("The claim's resize is infeasible, so Sandbox %s keeps its size. %s", m.Name, m.resizeObstacle())),
		Time:    metav1.NewTime(now), PodSpec: digest.Of(pod.Spec),
	}
	resize.StoreOn(sandbox)
	sandbox.Spec.Template.Raw, err = json.Marshal(pod)
	return sandbox, err
}

// RecordRefusedResize sets Resized=False in the claim's status if a newly claimed Sandbox has kept its old size.
func (p *Progress) RecordRefusedResize() {
	for _, m := range p.newlyClaimed {
		if refusal := workload.RefusedResize(m.Sandbox); refusal != nil {
			setCondition(&p.claim.Status.Conditions, agents.ConditionResized, false, conditions.False(agents.ReasonInfeasible, "%s", refusal.Message), p.claim.Generation, p.now)
			return
		}
	}
}
