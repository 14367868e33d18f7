package workload

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
)

// ClaimResize is the content of seedbed.ResizeAnnotation.
type ClaimResize struct {
	// From is the size of the first container before the claim.
	From corev1.ResourceRequirements `json:"from"`
	// Refusal is set once the resize has been taken out of the spec again.
	Refusal *ResizeRefusal `json:"refusal,omitempty"`
}

// ResizeRefusal says why a claim's resize was infeasible.
type ResizeRefusal struct {
	Message string      `json:"message"`
	Time    metav1.Time `json:"time"`
	// PodSpec is a digest of the Pod's spec without the resize. The refusal is reported until the owner changes that spec.
	PodSpec string `json:"podSpec"`
}

// ClaimResizeOf returns the resize that a claim has asked of a Sandbox, or false if there is none.
func ClaimResizeOf(sandbox *agents.Sandbox) (resize ClaimResize, asked bool) {
	value, asked := sandbox.Annotations[seedbed.ResizeAnnotation]
	asked = asked && json.Unmarshal([]byte(value), &resize) == nil
	return resize, asked
}

// StoreOn stores the resize in the Sandbox's annotation.
func (r ClaimResize) StoreOn(sandbox *agents.Sandbox) {
	encoded, _ := json.Marshal(r) // Encoding strings and quantities cannot fail.
	metav1.SetMetaDataAnnotation(&sandbox.ObjectMeta, seedbed.ResizeAnnotation, string(encoded))
}

// RefusedResize returns why the Sandbox does not have the size that its claim asked for, or nil. sandbox may be nil.
func RefusedResize(sandbox *agents.Sandbox) *ResizeRefusal {
	if sandbox == nil {
		return nil
	}
	resize, _ := ClaimResizeOf(sandbox)
	if resize.Refusal == nil {
		return nil
	}
	if pod, err := sandbox.Spec.PodTemplate(); err != nil || digest.Of(pod.Spec) != resize.Refusal.PodSpec {
		return nil
	}
	return resize.Refusal
}
