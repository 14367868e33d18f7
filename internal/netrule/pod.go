package netrule

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/netcheck"
)

// Applied is the rule that the seedlet has given a Pod.
type Applied struct {
	seedbed.NetworkRule
	// Serial counts the changes since the Pod was created.
	Serial int `json:"serial,omitempty"`
}

// AppliedTo returns a Pod's rule. A Pod whose label does not match its annotation counts as allowing nothing.
func AppliedTo(pod *corev1.Pod) (applied Applied) {
	_ = json.Unmarshal([]byte(pod.Annotations[seedbed.NetworkKey]), &applied) // Most Pods have no such annotation.
	if applied.Label() != pod.Labels[seedbed.NetworkKey] {
		applied.NetworkRule = seedbed.NetworkRule{Egress: None, Closed: true}
	}
	return applied
}

// Exists reports whether the rule limits anything.
func (a Applied) Exists() bool { return a.NetworkRule != seedbed.NetworkRule{} }

// Check returns the check that passes once the rule is in force.
func (a Applied) Check() netcheck.Check {
	return netcheck.Check{Rule: digest.Of(a.NetworkRule), Slot: max(a.Serial, 0) % netcheck.Slots}
}

// Label returns the value of the Pod's label, or "" for no rule. Pods with the same value share a NetworkPolicy.
func (a Applied) Label() string {
	if !a.Exists() {
		return ""
	}
	return a.Check().String()
}

// StoreOn gives a Pod the rule.
func (a Applied) StoreOn(pod *corev1.Pod) {
	delete(pod.Labels, seedbed.NetworkKey)
	delete(pod.Annotations, seedbed.NetworkKey)
	if a.Exists() {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, seedbed.NetworkKey, a.Label())
	}
	if a != (Applied{}) {
		encoded, _ := json.Marshal(a) // Encoding a string and numbers cannot fail.
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, seedbed.NetworkKey, string(encoded))
	}
}
