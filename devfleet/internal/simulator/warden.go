package simulator

import (
	"context"
	"encoding/json"
	"net/http"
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
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// serveWardenReport answers for the warden of any Pod. It reports that the Pod's latest order has been carried out.
func (s *simulator) serveWardenReport(w http.ResponseWriter, r *http.Request) {
	pods, _ := s.pods.List(labels.Everything()) // A lister never fails.
	for _, pod := range pods {
		if r.URL.Path == wardenapi.ReportPath(string(pod.UID)) {
			order := wardenpod.Order(pod)
			_ = json.NewEncoder(w).Encode(wardenapi.Report{Serial: order.Serial, Frozen: order.Freeze})
			return
		}
	}
	http.NotFound(w, r)
}

// pollLeases asks the real seedlet for the fencing lease of each Fenced Pod, as the Pod's warden would. Without a valid lease,
// a Pending Pod does not start, and a running Pod is not ready.
func (s *simulator) pollLeases(ctx context.Context) {
	expiries := map[types.UID]time.Time{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		pods, _ := s.pods.List(labels.Everything()) // A lister never fails.
		previous, valid := expiries, sets.New[types.UID]()
		expiries = map[types.UID]time.Time{}
		var changed []*corev1.Pod
		for _, pod := range pods {
			lease, fenced := wardenpod.LeaseOf(pod)
			if !fenced {
				continue
			}
			askedAt := time.Now()
			expiries[pod.UID] = previous[pod.UID]
			if left, err := lease.Left(ctx); err == nil {
				expiries[pod.UID] = askedAt.Add(left)
			}
			if time.Now().Before(expiries[pod.UID]) {
				valid.Insert(pod.UID)
			}
			if valid.Has(pod.UID) != s.mayRun(pod) {
				changed = append(changed, pod)
			}
		}
		s.leased.Store(&valid)
		for _, pod := range changed {
			s.queue.Add(cache.MetaObjectToName(pod))
		}
	}, 500*time.Millisecond)
}

// mayRun reports whether a Pod needs no fencing lease, or has a valid one.
func (s *simulator) mayRun(pod *corev1.Pod) bool {
	_, fenced := wardenpod.LeaseOf(pod)
	return !fenced || ptr.Deref(s.leased.Load(), nil).Has(pod.UID)
}

// setReadyByLease marks a running Fenced Pod and its warden as ready if the Pod has a valid lease, and otherwise as not ready.
// It reports whether it changed the status.
func setReadyByLease(pod *corev1.Pod, leased bool) bool {
	i := slices.IndexFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == wardenpod.Name })
	if _, fenced := wardenpod.LeaseOf(pod); !fenced || i < 0 || pod.Status.InitContainerStatuses[i].Ready == leased {
		return false
	}
	pod.Status.InitContainerStatuses[i].Ready = leased
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReady {
			c.Status, c.LastTransitionTime = conditionStatus(leased), metav1.Now()
		}
	}
	return true
}
