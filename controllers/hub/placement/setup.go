package placement

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/health"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/reference"
	"github.com/seedbed-dev/seedbed/internal/scheduler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const workers = 16

// SetupWithManager adds the controller to the hub's manager. It makes no decision
// until counted has started, which is when the ledger holds every binding.
func (r *Reconciler) SetupWithManager(mgr manager.Manager, counted source.Source) error {
	r.client = mgr.GetClient()
	r.reporter = workload.Reporter{Client: r.client, Recorder: mgr.GetEventRecorder("seedbed.dev/placement"), Writes: &r.writes}
	wakeWaiting := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
		return r.waiting(ctx)
	})
	wakeNamespace := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, template client.Object) []reconcile.Request {
		return r.waiting(ctx, client.InNamespace(template.GetNamespace()))
	})

	return builder.ControllerManagedBy(mgr).
		Named(strings.ToLower(r.Kind.Name())+"-placement").
		For(r.Kind.New().Object()).
		Watches(&seedbed.Seed{}, wakeWaiting, builder.WithPredicates(predicate.Funcs{UpdateFunc: fitChanged})).
		Watches(&corev1.Namespace{}, wakeWaiting, builder.WithPredicates(predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}), onlyUpdates)).
		WatchesMetadata(&corev1.PodTemplate{}, wakeNamespace).
		WatchesMetadata(&agents.SandboxTemplate{}, wakeNamespace).
		WatchesRawSource(r.Supplier.Changes(r.Kind, reference.ServiceAccount)).
		WatchesRawSource(reconciling.Source(r.subscribe)).
		WatchesRawSource(counted).
		WithOptions(reconciling.Options(workers)).
		Complete(r)
}

// subscribe wakes waiting work when a Seed connects, or a capped datacenter gains room.
func (r *Reconciler) subscribe(ctx context.Context, queue reconciling.Queue) {
	wake := func() {
		for _, req := range r.waiting(ctx) {
			queue.Add(req)
		}
	}
	r.Transport.Subscribe(func(e transport.Event) {
		if e.Kind == "" {
			wake()
		}
	})
	r.Ledger.Freed.Subscribe(func(slot scheduler.Slot) {
		seed := &seedbed.Seed{}
		err := r.client.Get(ctx, client.ObjectKey{Name: slot.Seed}, seed, client.UnsafeDisableDeepCopy)
		if err == nil && seed.Spec.Datacenters[slot.Datacenter].MaxWorkloads != nil {
			wake()
		}
	})
}

func (r *Reconciler) waiting(ctx context.Context, options ...client.ListOption) []reconcile.Request {
	requests, err := workload.Requests(ctx, r.client, r.Kind, append(options, workload.Waiting())...)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot wake waiting workloads")
	}
	return requests
}

var onlyUpdates = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
}

// fitChanged passes over heartbeats and totals.
func fitChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*seedbed.Seed), e.ObjectNew.(*seedbed.Seed)
	return before.Generation != after.Generation ||
		health.Healthy(before) != health.Healthy(after) ||
		health.AccessTo(before.Name, before) != health.AccessTo(after.Name, after) ||
		!equality.Semantic.DeepEqual(before.Labels, after.Labels) ||
		!equality.Semantic.DeepEqual(before.Status.Capabilities, after.Status.Capabilities)
}
