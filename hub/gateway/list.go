package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// maxEventPods is how many of the newest Pods have their Events listed. maxEvents is the limit for each of those Pods.
const maxEventPods, maxEvents = 10, 100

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
	for _, pod := range c.pods[:min(len(c.pods), maxEventPods)] {
		found, err := c.spoke.Core.Events(c.workload.Object().GetNamespace()).List(ctx, metav1.ListOptions{
			FieldSelector: fields.OneTermEqualSelector("involvedObject.uid", string(pod.UID)).String(), Limit: maxEvents,
		})
		if err != nil {
			return c.spokeError(err)
		}
		for i := range found.Items {
			list.Items = append(list.Items, podaccess.OutlineEvent(&found.Items[i]))
		}
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	responsewriters.WriteRawJSON(http.StatusOK, list, c.w)
	return nil
}

// listCopies serves admins a list of all of this fleet's copies and PVCs on a Seed, read directly from the spoke.
func (g *Gateway) listCopies(w http.ResponseWriter, req *http.Request) error {
	ctx, cancel := context.WithTimeout(req.Context(), 3*connection.CallTimeout)
	defer cancel()
	c := &call{req: req, subresource: seedbed.AccessCopies, binding: binding.Binding{Seed: req.PathValue("name")}}
	seed, err := g.reachableSeed(ctx, c)
	if err != nil {
		return err
	}
	if c.spoke, err = g.Relay.Spoke(ctx, seed); err != nil {
		return c.spokeError(err)
	}
	all := &metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	// List the PVCs first, so that a new PVC is never listed without its copy.
	if all.Items, err = g.listPVCs(ctx, c); err != nil {
		return c.spokeError(err)
	}
	for _, kind := range workload.Kinds() {
		resource := workload.GroupVersionResource(kind)
		data, err := c.spoke.Core.RESTClient().Get().AbsPath("/apis", resource.Group, resource.Version, resource.Resource).
			Param("labelSelector", seedbed.FleetLabel+"="+g.FleetID).DoRaw(ctx)
		var copies metav1.List
		if err == nil {
			err = json.Unmarshal(data, &copies)
		}
		if client.IgnoreNotFound(err) != nil {
			return c.spokeError(err)
		}
		all.Items = append(all.Items, copies.Items...)
	}
	responsewriters.WriteRawJSON(http.StatusOK, all, w)
	return nil
}

// listPVCs lists this fleet's PVCs one namespace at a time, because the hub may read PVCs only in the namespaces that it uses.
func (g *Gateway) listPVCs(ctx context.Context, c *call) ([]runtime.RawExtension, error) {
	namespaces, err := c.spoke.Core.Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	used := slices.DeleteFunc(namespaces.Items, func(namespace corev1.Namespace) bool { return !workload.NamespaceAllowsHub(&namespace) })
	found := make([][]runtime.RawExtension, len(used))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range used {
		group.Go(func() error {
			pvcs, err := c.spoke.Core.PersistentVolumeClaims(used[i].Name).List(ctx, metav1.ListOptions{LabelSelector: seedbed.FleetLabel + "=" + g.FleetID})
			// The hub has no permissions in a namespace that is just being created or deleted.
			if apierrors.IsForbidden(err) {
				return nil
			} else if err != nil {
				return err
			}
			for j := range pvcs.Items {
				pvcs.Items[j].SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"))
				found[i] = append(found[i], runtime.RawExtension{Object: &pvcs.Items[j]})
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.Concat(found...), err
}
