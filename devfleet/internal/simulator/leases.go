package simulator

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
)

// keepLeases asks the real seedlet for each Fenced Pod's lease, as its warden would. A Pod with none does not start, or is not ready.
func (s *simulator) keepLeases(ctx context.Context) {
	ends := map[types.UID]time.Time{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		pods, _ := s.pods.List(labels.Everything()) // a lister cannot fail
		before, held := ends, sets.New[types.UID]()
		ends = map[types.UID]time.Time{}
		var changed []*corev1.Pod
		for _, pod := range pods {
			lease, fenced := wardenpod.LeaseOf(pod)
			if !fenced {
				continue
			}
			asked := time.Now()
			ends[pod.UID] = before[pod.UID]
			if left, err := lease.Left(ctx); err == nil {
				ends[pod.UID] = asked.Add(left)
			}
			if time.Now().Before(ends[pod.UID]) {
				held.Insert(pod.UID)
			}
			if held.Has(pod.UID) != s.mayRun(pod) {
				changed = append(changed, pod)
			}
		}
		s.leased.Store(&held)
		for _, pod := range changed {
			s.queue.Add(cache.MetaObjectToName(pod))
		}
	}, 500*time.Millisecond)
}

func (s *simulator) mayRun(pod *corev1.Pod) bool {
	_, fenced := wardenpod.LeaseOf(pod)
	return !fenced || ptr.Deref(s.leased.Load(), nil).Has(pod.UID)
}

// setLeased makes a running Pod, and its warden, ready or not. It reports whether that is a change.
func setLeased(pod *corev1.Pod, leased bool) bool {
	i := slices.IndexFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == wardenpod.Name })
	if _, fenced := wardenpod.LeaseOf(pod); !fenced || i < 0 || pod.Status.InitContainerStatuses[i].Ready == leased {
		return false
	}
	pod.Status.InitContainerStatuses[i].Ready = leased
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReady {
			c.Status, c.LastTransitionTime = map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[leased], metav1.Now()
		}
	}
	return true
}
