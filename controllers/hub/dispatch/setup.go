package dispatch

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// workersPerSeed is the maximum number of workers that the workloads of one Seed can occupy at once.
const workersPerSeed = 16

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that it knows every Seed.
func (r *Reconciler) SetupWithManager(mgr manager.Manager, synced source.Source) error {
	r.client, r.crd.live = mgr.GetClient(), mgr.GetAPIReader()
	r.crd.name = workload.GroupVersionResource(r.Kind).GroupResource().String()
	r.statusWriter = statussync.Writer{Client: r.client, Recorder: mgr.GetEventRecorder("seedbed.dev/dispatch"), Writes: &r.writes}
	r.backoff, r.seedLimiter.Width = reconciler.NewBackoff(), workersPerSeed
	name := strings.ToLower(r.Kind.Name()) + "-dispatch"

	return builder.ControllerManagedBy(mgr).
		Named(name).
		For(r.Kind.New().Object()).
		Watches(r.Kind.New().Object(), handler.Funcs{DeleteFunc: r.onDelete}).
		Watches(&seedbed.Seed{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, seed client.Object) []reconcile.Request {
			return r.requests(ctx, workload.OnSeed(seed.GetName()))
		}), builder.WithPredicates(reconciler.Changes(accessChanged))).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []reconcile.Request {
			return r.requests(ctx, client.InNamespace(namespace.GetName()))
		}), builder.WithPredicates(reconciler.Changes(policyChanged))).
		WatchesRawSource(r.seedLimiter.Attach(mgr, name, r)).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(r.References.WatchForWorkloads(r.Kind, reference.ConfigMap)).
		WatchesRawSource(r.References.WatchForWorkloads(r.Kind, reference.Secret)).
		WatchesRawSource(r.References.WatchForWorkloads(r.Kind, reference.ServiceAccount)).
		WatchesRawSource(synced).
		WithOptions(r.seedLimiter.Options()).
		Complete(r)
}

func (r *Reconciler) subscribe(ctx context.Context, queue reconciler.Queue) {
	// The pool members on Seeds that were inspected earlier must now be retired too.
	r.Recovery.RollbackConfirmed.Subscribe(func(struct{}) {
		reconciler.Recheck(queue, r.requests(ctx, client.MatchingLabels{agents.ClaimedLabel: "false"}))
	})
	r.Transport.Subscribe(func(e transport.Event) {
		switch e.Kind {
		case r.Kind.Name():
			queue.Add(reconcile.Request{NamespacedName: e.Key})
		case "": // The Seed has connected.
			r.References.Invalidate(e.Seed)
			// Changes to copies while the Seed was disconnected caused no events.
			reconciler.Recheck(queue, r.requests(ctx, workload.OnSeed(e.Seed)))
		}
	})
}

func (r *Reconciler) requests(ctx context.Context, selector client.ListOption) []reconcile.Request {
	return workload.ReconcileRequests(ctx, r.client, r.Kind, selector)
}

func accessChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*seedbed.Seed), e.ObjectNew.(*seedbed.Seed)
	return seedstatus.AccessTo(before.Name, before) != seedstatus.AccessTo(after.Name, after)
}

func policyChanged(e event.UpdateEvent) bool {
	before, _ := tenancy.PolicyOf(e.ObjectOld.(*corev1.Namespace))
	after, _ := tenancy.PolicyOf(e.ObjectNew.(*corev1.Namespace))
	return before.Level != after.Level || !slices.Equal(before.Egress, after.Egress)
}
