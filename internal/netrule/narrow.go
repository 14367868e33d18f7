package netrule

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Narrow annotates a Sandbox that has the rule current, so that it allows no more than limit does. It changes nothing if current is
// within limit.
func Narrow(sandbox *metav1.ObjectMeta, current, limit seedbed.NetworkRule) {
	narrowed := seedbed.NetworkRule{Egress: intersectValues(current.Egress, limit.Egress), Closed: current.Closed || limit.Closed}
	if narrowed == current {
		return
	}
	metav1.SetMetaDataAnnotation(sandbox, seedbed.ClosedAnnotation, strconv.FormatBool(narrowed.Closed))
	if narrowed.Egress != current.Egress {
		key := seedbed.EgressAnnotation
		if metav1.HasAnnotation(*sandbox, seedbed.E2BAnnotation) { // The caller of the edge must still be able to replace the rule.
			key = seedbed.E2BEgressAnnotation
		}
		metav1.SetMetaDataAnnotation(sandbox, key, intersectValues(sandbox.Annotations[key], narrowed.Egress))
	}
}

// intersectValues is Intersect for rules as text, in which "" stands for no rule.
func intersectValues(a, b string) string {
	switch {
	case a == "":
		return b
	case b == "":
		return a
	}
	return Intersect(ReadEgress(a), ReadEgress(b)).String()
}
