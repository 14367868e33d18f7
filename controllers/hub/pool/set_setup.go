package pool

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

const (
	setWorkers = 8
	// gather is how long changes of members add up before a pass. It bounds a set's status writes, and keeps a refill out of its claim's way.
	gather = 250 * time.Millisecond
)

// SetupWithManager adds the controller to the hub's manager. It starts once counted has, which is when the stock is complete.
func (r *SetReconciler) SetupWithManager(mgr manager.Manager, counted source.Source) error {
	r.live = mgr.GetAPIReader()
	beside := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		return r.sets(ctx, obj.GetNamespace())
	})
	return builder.ControllerManagedBy(mgr).
		Named("pool").
		For(&agents.SandboxSet{}).
		Watches(&seedbed.Seed{}, beside, builder.WithPredicates(predicate.Funcs{UpdateFunc: footingChanged})).
		WatchesMetadata(&corev1.PodTemplate{}, beside).
		WatchesMetadata(&agents.SandboxTemplate{}, beside).
		WatchesRawSource(r.Store.References.Watch(reference.ConfigMap, beside)).
		WatchesRawSource(r.Store.References.Watch(reference.Secret, beside)).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(counted).
		WithOptions(reconciler.Options(setWorkers)).
		Complete(r)
}

func (r *SetReconciler) subscribe(ctx context.Context, queue reconciler.Queue) {
	r.Store.PoolChanged.Subscribe(func(set client.ObjectKey) { queue.AddAfter(reconcile.Request{NamespacedName: set}, gather) })
	r.Store.Outages.Changed.Subscribe(func(string) {
		go func() { // apart, since it publishes under a lock
			for _, req := range r.sets(ctx, metav1.NamespaceAll) {
				queue.Add(req)
			}
		}()
	})
}

func (r *SetReconciler) sets(ctx context.Context, namespace string) (requests []reconcile.Request) {
	sets := &agents.SandboxSetList{}
	if err := r.Store.Client.List(ctx, sets, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot wake pools")
	}
	for i := range sets.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&sets.Items[i])})
	}
	return requests
}

func footingChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*seedbed.Seed), e.ObjectNew.(*seedbed.Seed)
	return before.Generation != after.Generation || seedstatus.AccessTo(before.Name, before) != seedstatus.AccessTo(after.Name, after)
}
