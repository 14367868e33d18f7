package admission

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// addFencing rejects a spec whose Pods a warden could not freeze when their fencing lease expires. It adds the resources of each
// Pod's warden and deputy warden to the demand.
func addFencing(needs *workload.Requirements, level psa.LevelVersion) error {
	var sidecar seedbed.Amounts
	for _, subject := range needs.Subjects {
		pod, ok := subject.Object.(*corev1.Pod)
		if !ok {
			continue
		}
		fenced := pod.DeepCopy()
		if errs := wardenpod.ValidateForFencing(pod); len(errs) > 0 {
			return fmt.Errorf("%s: %w", subject.Where, errs.ToAggregate())
		}
		if err := wardenpod.Add(fenced, wardenpod.Options{Image: "any", Port: wardenpod.DefaultPort}); err != nil {
			return fmt.Errorf("%s: %w", subject.Where, err)
		}
		if tenancy.PodSecurityViolation(level, fenced) != "" {
			return fmt.Errorf("%s: under the Pod Security level %s, the warden for the failover mode Fenced can signal only processes of its own user: give all containers one runAsUser", subject.Where, level.Level)
		}
		sidecar = resources.Max(sidecar, resources.Of(wardenpod.Resources(&pod.Spec).Requests))
	}
	demand, added := &needs.Demand, resources.Times(sidecar, 2)
	demand.Fence = true
	if demand.Freeze { // The demand of a Pod that can be frozen already includes the warden.
		added = sidecar
	}
	for i, pod := range demand.Pods {
		demand.Pods[i] = resources.Sum(pod, added)
	}
	for _, perPod := range []*seedbed.Amounts{&demand.Replicas, &demand.PerNode} {
		if count := (*perPod)[corev1.ResourcePods]; count > 0 {
			*perPod = resources.Sum(*perPod, resources.Times(added, count))
		}
	}
	return nil
}
