package admission

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	psa "k8s.io/pod-security-admission/api"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// fence refuses what a lease could not hold, and adds each Pod's warden and deputy to the demand.
func fence(needs *workload.Requirements, level psa.LevelVersion) error {
	var each seedbed.Amounts
	for _, subject := range needs.Subjects {
		pod, ok := subject.Object.(*corev1.Pod)
		if !ok {
			continue
		}
		fenced := pod.DeepCopy()
		if errs := wardenpod.CheckFence(&pod.Spec, field.NewPath("spec")); len(errs) > 0 {
			return fmt.Errorf("%s: %w", subject.Where, errs.ToAggregate())
		}
		if err := wardenpod.Add(fenced, wardenpod.Options{Image: "any", Port: wardenpod.DefaultPort}); err != nil {
			return fmt.Errorf("%s: %w", subject.Where, err)
		}
		if tenancy.Violation(level, fenced) != "" {
			return fmt.Errorf("%s: under Pod security %s the warden of the failover mode Fenced can signal only its own user: give all containers one runAsUser", subject.Where, level.Level)
		}
		each = resources.Max(each, resources.Of(wardenpod.Resources(&pod.Spec).Requests))
	}
	demand, added := &needs.Demand, resources.Times(each, 2)
	if demand.Fence = true; demand.Freeze {
		added = each
	}
	for i, pod := range demand.Pods {
		demand.Pods[i] = resources.Sum(pod, added)
	}
	for _, more := range []*seedbed.Amounts{&demand.Replicas, &demand.PerNode} {
		if count := (*more)[corev1.ResourcePods]; count > 0 {
			*more = resources.Sum(*more, resources.Times(added, count))
		}
	}
	return nil
}
