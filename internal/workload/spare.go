package workload

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// IsUnclaimedMember reports whether a workload on the hub is an unclaimed member of a pool.
func IsUnclaimedMember(obj client.Object) bool { return SpareOf(obj) != "" }

// SpareOf returns the name of that pool, or nothing.
func SpareOf(obj client.Object) string {
	marks := obj.GetLabels()
	if _, locked := obj.GetAnnotations()[agents.LockAnnotation]; locked || marks[agents.ClaimedLabel] != "false" {
		return ""
	}
	return marks[agents.PoolLabel]
}

// LeavePool makes a pool's member count as claimed. It leaves any other workload as it is.
func LeavePool(obj client.Object) {
	if IsUnclaimedMember(obj) {
		obj.GetLabels()[agents.ClaimedLabel] = "true"
		obj.SetOwnerReferences(nil)
	}
}
