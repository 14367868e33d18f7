package gateway

import (
	"context"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// The Events of this many of the newest Pods are read, and this many of each.
const eventfulPods, maxEvents = 10, 100

func (c *call) listPods() error {
	list := &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: []corev1.Pod{}}
	for i := range c.pods {
		list.Items = append(list.Items, podaccess.Outline(&c.pods[i]))
	}
	responsewriters.WriteRawJSON(http.StatusOK, list, c.w)
	return nil
}

func (c *call) listEvents() error {
	ctx, cancel := context.WithTimeout(c.req.Context(), connection.CallTimeout)
	defer cancel()
	list := &corev1.EventList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "EventList"}, Items: []corev1.Event{}}
	slices.SortFunc(c.pods, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range c.pods[:min(len(c.pods), eventfulPods)] {
		found, err := c.spoke.Core.Events(c.workload.Object().GetNamespace()).List(ctx, metav1.ListOptions{
			FieldSelector: fields.OneTermEqualSelector("involvedObject.uid", string(pod.UID)).String(), Limit: maxEvents,
		})
		if err != nil {
			return c.blame(err)
		}
		for i := range found.Items {
			list.Items = append(list.Items, podaccess.OutlineEvent(&found.Items[i]))
		}
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	responsewriters.WriteRawJSON(http.StatusOK, list, c.w)
	return nil
}
