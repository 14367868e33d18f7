package capacity

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestRoomThatANewPodWouldTakeByPreemptionIsFree(t *testing.T) {
	var pods []corev1.Pod
	for _, priority := range []int32{-10, 0, 100} {
		pods = append(pods, corev1.Pod{Spec: corev1.PodSpec{NodeName: "node", Priority: &priority}})
	}
	for classes, others := range map[string]int64{
		`[{value: 1000}]`:                                              2,
		`[{value: 100, globalDefault: true}]`:                          1,
		`[{value: 100, globalDefault: true, preemptionPolicy: Never}]`: 3,
	} {
		threshold := preemptsBelow(*sandboxtest.Decode[[]schedulingv1.PriorityClass](classes))
		NewWithT(t).Expect(loads(pods, threshold)["node"].others).To(HaveKeyWithValue(corev1.ResourcePods, others), classes)
	}
}
