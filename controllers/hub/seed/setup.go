package seed

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	workers = 8
	// gather lets a burst of workload changes share one reconcile.
	gather = 250 * time.Millisecond
)

// SetupWithManager adds the controller to the hub's manager. It writes nothing
// until counted has started, which is when the totals hold every workload.
func (r *Reconciler) SetupWithManager(mgr manager.Manager, counted source.Source) error {
	r.client = mgr.GetClient()
	r.recorder = mgr.GetEventRecorder("seedbed.dev/seed")

	return builder.ControllerManagedBy(mgr).
		For(&seedbed.Seed{}).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.seedsUsing)).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(counted).
		WithOptions(reconciler.Options(workers)).
		Complete(r)
}

func (r *Reconciler) subscribe(_ context.Context, queue reconciler.Queue) {
	r.Provider.Changed.Subscribe(func(name string) { queue.Add(request(name)) })
	if r.OCM != nil {
		r.OCM.Changed.Subscribe(func(name string) { queue.Add(request(name)) })
	}
	r.Allocator.SeedChanged.Subscribe(func(name string) { queue.AddAfter(request(name), gather) })
	r.Totals.Changed.Subscribe(func(name string) {
		if name != workload.Unbound {
			queue.AddAfter(request(name), gather)
		}
	})
}

func (r *Reconciler) seedsUsing(ctx context.Context, secret client.Object) []reconcile.Request {
	seeds, err := credential.SeedsUsing(ctx, r.client, secret.GetName())
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot find the Seeds of a Secret")
	}
	var requests []reconcile.Request
	for _, name := range seeds {
		requests = append(requests, request(name))
	}
	return requests
}

func request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}
