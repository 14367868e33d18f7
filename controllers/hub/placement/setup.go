package placement

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

const workers = 16

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that the allocator has counted
// every binding before the first decision.
func (r *Reconciler) SetupWithManager(mgr manager.Manager, synced source.Source) error {
	r.client = mgr.GetClient()
	r.reader = admission.Reader{Client: r.client, Templates: r.Templates, Clock: r.Clock, OCM: r.OCM}
	r.statusWriter = statussync.Writer{Client: r.client, Recorder: mgr.GetEventRecorder("seedbed.dev/placement"), Writes: &r.writes}
	waitingInSameNamespace := r.enqueue(func(obj client.Object) []client.ListOption {
		return []client.ListOption{workload.Waiting(), client.InNamespace(obj.GetNamespace())}
	})
	waitingInNamespace := r.enqueue(func(namespace client.Object) []client.ListOption {
		return []client.ListOption{workload.Waiting(), client.InNamespace(namespace.GetName())}
	})
	allInNamespace := r.enqueue(func(namespace client.Object) []client.ListOption {
		return []client.ListOption{client.InNamespace(namespace.GetName())}
	})
	boundToSeed := r.enqueue(func(seed client.Object) []client.ListOption {
		return []client.ListOption{workload.OnSeed(seed.GetName())}
	})
	waitingOnSeed := r.enqueue(func(seed client.Object) []client.ListOption {
		return []client.ListOption{workload.Waiting(), client.MatchingLabels{seedbed.SeedLabel: seed.GetName()}}
	})
	afterInitialList := builder.WithPredicates(reconciler.Changes(nil))

	b := builder.ControllerManagedBy(mgr)
	if r.OCM {
		b.Watches(&clusterv1beta1.Placement{}, waitingInSameNamespace, afterInitialList).Watches(&clusterv1beta1.PlacementDecision{}, waitingInSameNamespace, afterInitialList)
	}
	return b.
		Named(strings.ToLower(r.Kind.Name())+"-placement").
		For(r.Kind.New().Object()).
		Watches(&seedbed.Seed{}, boundToSeed, builder.WithPredicates(reconciler.Changes(seedChanged))).
		Watches(&seedbed.Seed{}, waitingOnSeed, builder.WithPredicates(reconciler.Changes(nodeFeaturesChanged))).
		Watches(&corev1.Namespace{}, waitingInNamespace, builder.WithPredicates(reconciler.Changes(predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}).Update))).
		Watches(&corev1.Namespace{}, allInNamespace, builder.WithPredicates(reconciler.Changes(idleTimeoutChanged))).
		Watches(&seedbed.PlacementPolicy{}, waitingInSameNamespace, afterInitialList).
		WatchesMetadata(&corev1.PodTemplate{}, waitingInSameNamespace, afterInitialList).
		WatchesMetadata(&agents.SandboxTemplate{}, waitingInSameNamespace, afterInitialList).
		WatchesRawSource(r.References.WatchForWorkloads(r.Kind, reference.ServiceAccount)).
		WatchesRawSource(r.References.WatchForWorkloads(r.Kind, reference.ConfigMap)).
		WatchesRawSource(r.References.WatchForWorkloads(r.Kind, reference.Secret)).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(synced).
		WithOptions(reconciler.Options(workers)).
		Complete(r)
}

// subscribe enqueues the workloads that the allocator has decided on, and the workloads that an outage or a restore affects.
func (r *Reconciler) subscribe(ctx context.Context, queue reconciler.Queue) {
	r.Allocator.Requeue.Subscribe(func(name state.WorkloadKey) {
		if name.Kind == r.Kind.Name() {
			queue.Add(reconcile.Request{NamespacedName: name.ObjectKey})
		}
	})
	// The list runs in a goroutine, because both topics publish while holding a lock.
	enqueueAsync := func(selector client.ListOption) {
		go func() {
			for _, req := range r.requests(ctx, selector) {
				queue.Add(req)
			}
		}()
	}
	r.Outages.Changed.Subscribe(func(seed string) { enqueueAsync(workload.OnSeed(seed)) })
	r.Recovery.Changed.Subscribe(func(struct{}) { enqueueAsync(workload.Waiting()) })
}

func (r *Reconciler) requests(ctx context.Context, selector ...client.ListOption) []reconcile.Request {
	return workload.ReconcileRequests(ctx, r.client, r.Kind, selector...)
}

func (r *Reconciler) enqueue(selector func(client.Object) []client.ListOption) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		return r.requests(ctx, selector(obj)...)
	})
}

// seedChanged reports whether a Seed has changed in a way that matters to the workloads that are bound to it.
func seedChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*seedbed.Seed), e.ObjectNew.(*seedbed.Seed)
	return before.Generation != after.Generation ||
		seedstatus.Healthy(before) != seedstatus.Healthy(after) ||
		seedstatus.AccessTo(before.Name, before) != seedstatus.AccessTo(after.Name, after) ||
		!equality.Semantic.DeepEqual(before.Status.Capabilities, after.Status.Capabilities)
}

// nodeFeaturesChanged reports whether a Seed's classes or node labels have changed, which may unblock a spec change.
func nodeFeaturesChanged(e event.UpdateEvent) bool {
	return !equality.Semantic.DeepEqual(nodeFeatures(e.ObjectOld.(*seedbed.Seed)), nodeFeatures(e.ObjectNew.(*seedbed.Seed)))
}

// nodeFeatures returns a Seed's node report without the figures that change as Pods start and stop.
func nodeFeatures(seed *seedbed.Seed) *seedbed.NodeReport {
	report := seed.Status.Nodes.DeepCopy()
	if report == nil {
		return nil
	}
	for i, group := range report.Groups {
		report.Groups[i] = seedbed.NodeGroup{Datacenters: group.Datacenters, RuntimeClasses: group.RuntimeClasses, Labels: group.Labels}
		for j := 0; group.Labels != nil && j < len(group.Labels.Sets); j++ {
			group.Labels.Sets[j].Largest, group.Labels.Sets[j].LargestFree = nil, nil
		}
	}
	return report
}
