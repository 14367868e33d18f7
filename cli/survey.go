package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// survey is all of a hub that the caller may read.
type survey struct {
	namespace string
	// fleet and seeds are nil for a tenant.
	fleet     *seedbed.Fleet
	seeds     *seedbed.SeedList
	workloads []target
	liveness  seedstatus.Liveness
}

func takeSurvey(ctx context.Context, hub cluster) (*survey, error) {
	c, err := hub.client()
	if err != nil {
		return nil, err
	}
	s := &survey{namespace: hub.widestNamespace(ctx, c), fleet: readFleet(ctx, c), seeds: &seedbed.SeedList{}}
	for _, kind := range workload.Kinds() {
		err := workload.Each(ctx, c, kind, func(w workload.Workload) { s.workloads = append(s.workloads, target{w, kind, c}) }, client.InNamespace(s.namespace))
		if err != nil {
			return nil, err
		}
	}
	if s.liveness, err = seedstatus.CheckLeader(ctx, c, s.fleet); err != nil {
		return nil, err
	}
	if err = c.List(ctx, s.seeds); apierrors.IsForbidden(err) {
		s.seeds, err = nil, nil
	}
	return s, err
}

// readFleet returns nil for a tenant, who may not read the Fleet.
func readFleet(ctx context.Context, hub client.Reader) *seedbed.Fleet {
	fleet := &seedbed.Fleet{}
	if hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet) != nil {
		return nil
	}
	return fleet
}

// warnOfLiveness says so if the status that follows is not known to be current.
func warnOfLiveness(cmd *cobra.Command, liveness seedstatus.Liveness) {
	switch liveness {
	case seedstatus.NotLeading:
		warn(cmd, `No hub is running, so the present state of Seeds and workloads is unknown. "seedbed doctor" says more.`)
	case seedstatus.LivenessUnknown:
		warn(cmd, "You may not read the hub's Lease, so this cannot tell whether the hub is running and the status is current.")
	}
}

// widestNamespace is the one that --namespace names, or else all, or else, for a tenant, the context's.
func (c cluster) widestNamespace(ctx context.Context, hub client.Reader) string {
	if *c.Namespace != "" || !apierrors.IsForbidden(hub.List(ctx, workload.Sandboxes.NewList(), client.Limit(1))) {
		return *c.Namespace
	}
	namespace, _, _ := c.ToRawKubeConfigLoader().Namespace() // the client has come from the same file
	return namespace
}

func (s *survey) objects() (objects []client.Object) {
	if s.fleet != nil {
		objects = append(objects, s.fleet)
	}
	for i := range ptr.Deref(s.seeds, seedbed.SeedList{}).Items {
		objects = append(objects, &s.seeds.Items[i])
	}
	for _, t := range s.workloads {
		objects = append(objects, t.Object())
	}
	return objects
}

// presentable gives an object its kind, and drops what kubectl hides.
func presentable(obj client.Object) client.Object {
	kind, _ := apiutil.GVKForObject(obj, scheme.Scheme) // it was decoded by that scheme
	obj.GetObjectKind().SetGroupVersionKind(kind)
	obj.SetManagedFields(nil)
	return obj
}

func printList(printer printers.ResourcePrinter, out io.Writer, objects []client.Object) error {
	list := &metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []runtime.RawExtension{}}
	for _, obj := range objects {
		list.Items = append(list.Items, runtime.RawExtension{Object: presentable(obj)})
	}
	return printer.PrintObj(list, out)
}
