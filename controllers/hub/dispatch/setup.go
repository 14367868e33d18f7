package dispatch

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// laneWidth is the most workers that one Seed's workloads can hold at once.
const laneWidth = 16

// SetupWithManager adds the controller to the hub's manager. It does nothing until counted has started, which is when every Seed is known.
func (r *Reconciler) SetupWithManager(mgr manager.Manager, counted source.Source) error {
	r.client, r.definition.live = mgr.GetClient(), mgr.GetAPIReader()
	r.definition.name = workload.GroupVersionResource(r.Kind).GroupResource().String()
	r.reporter = statussync.Writer{Client: r.client, Recorder: mgr.GetEventRecorder("seedbed.dev/dispatch"), Writes: &r.writes}
	r.backoff, r.lanes.Width = reconciler.NewBackoff(), laneWidth

	return builder.ControllerManagedBy(mgr).
		Named(r.name()).
		For(r.Kind.New().Object()).
		Watches(r.Kind.New().Object(), handler.Funcs{DeleteFunc: r.noteDeletion}).
		Watches(&seedbed.Seed{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, seed client.Object) []reconcile.Request {
			return r.requests(ctx, workload.OnSeed(seed.GetName()))
		}), builder.WithPredicates(reconciler.Changes(accessChanged))).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []reconcile.Request {
			return r.requests(ctx, client.InNamespace(namespace.GetName()))
		}), builder.WithPredicates(reconciler.Changes(termsChanged))).
		WatchesRawSource(r.lanes.Attach(mgr, r.name(), r)).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(r.References.Changes(r.Kind, reference.ConfigMap)).
		WatchesRawSource(r.References.Changes(r.Kind, reference.Secret)).
		WatchesRawSource(r.References.Changes(r.Kind, reference.ServiceAccount)).
		WatchesRawSource(counted).
		WithOptions(r.lanes.Options()).
		Complete(r)
}

func (r *Reconciler) subscribe(ctx context.Context, queue reconciler.Queue) {
	r.Transport.Subscribe(func(e transport.Event) {
		switch e.Kind {
		case r.Kind.Name():
			queue.Add(reconcile.Request{NamespacedName: e.Key})
		case "":
			r.References.Doubt(e.Seed)
			// What became of copies while the Seed was away gave no event.
			reconciler.Recheck(queue, r.requests(ctx, workload.OnSeed(e.Seed)))
		}
	})
}

func (r *Reconciler) requests(ctx context.Context, which client.ListOption) []reconcile.Request {
	requests, err := workload.Requests(ctx, r.client, r.Kind, which)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot wake workloads")
	}
	return requests
}

func accessChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*seedbed.Seed), e.ObjectNew.(*seedbed.Seed)
	return seedstatus.AccessTo(before.Name, before) != seedstatus.AccessTo(after.Name, after)
}

func termsChanged(e event.UpdateEvent) bool {
	before, _ := tenancy.PolicyOf(e.ObjectOld.(*corev1.Namespace))
	after, _ := tenancy.PolicyOf(e.ObjectNew.(*corev1.Namespace))
	return before.Level != after.Level || !slices.Equal(before.Egress, after.Egress)
}
