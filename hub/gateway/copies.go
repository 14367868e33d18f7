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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// listCopies gives an admin every copy and volume claim of this fleet on a Seed, as the spoke has it.
func (g *Gateway) listCopies(w http.ResponseWriter, req *http.Request) error {
	ctx, cancel := context.WithTimeout(req.Context(), 3*connection.CallTimeout)
	defer cancel()
	c := &call{req: req, subresource: seedbed.AccessCopies, binding: binding.Binding{Seed: req.PathValue("name")}}
	if err := g.findSpoke(ctx, c); err != nil {
		return err
	}
	all := &metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	var err error
	if all.Items, err = g.listClaims(ctx, c); err != nil { // first, so that no new claim is listed without its copy
		return c.blame(err)
	}
	for _, kind := range workload.Kinds() {
		resource := workload.GroupVersionResource(kind)
		data, err := c.spoke.Core.RESTClient().Get().AbsPath("/apis", resource.Group, resource.Version, resource.Resource).
			Param("labelSelector", seedbed.FleetLabel+"="+g.FleetID).DoRaw(ctx)
		var some metav1.List
		if err == nil {
			err = json.Unmarshal(data, &some)
		}
		if client.IgnoreNotFound(err) != nil {
			return c.blame(err)
		}
		all.Items = append(all.Items, some.Items...)
	}
	responsewriters.WriteRawJSON(http.StatusOK, all, w)
	return nil
}

// listClaims goes through the namespaces one by one, because the hub may read claims only in those that it uses.
func (g *Gateway) listClaims(ctx context.Context, c *call) ([]runtime.RawExtension, error) {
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
			claims, err := c.spoke.Core.PersistentVolumeClaims(used[i].Name).List(ctx, metav1.ListOptions{LabelSelector: seedbed.FleetLabel + "=" + g.FleetID})
			if apierrors.IsForbidden(err) { // the namespace is coming or going, and its rights with it
				return nil
			} else if err != nil {
				return err
			}
			for j := range claims.Items {
				claims.Items[j].SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"))
				found[i] = append(found[i], runtime.RawExtension{Object: &claims.Items[j]})
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.Concat(found...), err
}
