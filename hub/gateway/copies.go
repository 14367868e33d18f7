package gateway

import (
	"context"
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// listCopies gives an admin every copy of this fleet on a Seed, as the spoke has it.
func (g *Gateway) listCopies(w http.ResponseWriter, req *http.Request) error {
	ctx, cancel := context.WithTimeout(req.Context(), 3*connection.CallTimeout)
	defer cancel()
	c := &call{req: req, subresource: seedbed.AccessCopies, binding: binding.Binding{Seed: req.PathValue("name")}}
	if err := g.findSpoke(ctx, c); err != nil {
		return err
	}
	all := &metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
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
