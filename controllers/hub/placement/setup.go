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
	"sigs.k8s.io/controller-runtime/pkg/log"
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

// SetupWithManager adds the controller to the hub's manager. It makes no decision
// until counted has started, which is when the ledger holds every binding.
func (r *Reconciler) SetupWithManager(mgr manager.Manager, counted source.Source) error {
	r.client = mgr.GetClient()
	r.reader = admission.Reader{Client: r.client, Templates: r.Templates, Clock: r.Clock, OCM: r.OCM}
	r.reporter = statussync.Writer{Client: r.client, Recorder: mgr.GetEventRecorder("seedbed.dev/placement"), Writes: &r.writes}
	waitingBeside := r.wake(func(obj client.Object) []client.ListOption {
		return []client.ListOption{workload.Waiting(), client.InNamespace(obj.GetNamespace())}
	})
	waitingIn := r.wake(func(namespace client.Object) []client.ListOption {
		return []client.ListOption{workload.Waiting(), client.InNamespace(namespace.GetName())}
	})
	boundTo := r.wake(func(seed client.Object) []client.ListOption {
		return []client.ListOption{workload.OnSeed(seed.GetName())}
	})
	waitingOn := r.wake(func(seed client.Object) []client.ListOption {
		return []client.ListOption{workload.Waiting(), client.MatchingLabels{seedbed.SeedLabel: seed.GetName()}}
	})
	later := builder.WithPredicates(reconciler.Changes(nil))

	b := builder.ControllerManagedBy(mgr)
	if r.OCM {
		b.Watches(&clusterv1beta1.Placement{}, waitingBeside, later).Watches(&clusterv1beta1.PlacementDecision{}, waitingBeside, later)
	}
	return b.
		Named(strings.ToLower(r.Kind.Name())+"-placement").
		For(r.Kind.New().Object()).
		Watches(&seedbed.Seed{}, boundTo, builder.WithPredicates(reconciler.Changes(termsChanged))).
		Watches(&seedbed.Seed{}, waitingOn, builder.WithPredicates(reconciler.Changes(equipmentChanged))).
		Watches(&corev1.Namespace{}, waitingIn, builder.WithPredicates(reconciler.Changes(predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}).Update))).
		Watches(&seedbed.PlacementPolicy{}, waitingBeside, later).
		WatchesMetadata(&corev1.PodTemplate{}, waitingBeside, later).
		WatchesMetadata(&agents.SandboxTemplate{}, waitingBeside, later).
		WatchesRawSource(r.References.Changes(r.Kind, reference.ServiceAccount)).
		WatchesRawSource(r.References.Changes(r.Kind, reference.ConfigMap)).
		WatchesRawSource(r.References.Changes(r.Kind, reference.Secret)).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(counted).
		WithOptions(reconciler.Options(workers)).
		Complete(r)
}

// subscribe hears from the ledger, which knows whom a change of room, Seed or quota helps, and of outages and restores.
func (r *Reconciler) subscribe(ctx context.Context, queue reconciler.Queue) {
	r.Allocator.Answered.Subscribe(func(name state.Name) {
		if name.Kind == r.Kind.Name() {
			queue.Add(reconcile.Request{NamespacedName: name.ObjectKey})
		}
	})
	wake := func(whom client.ListOption) { // apart, since both publish under a lock
		go func() {
			for _, req := range r.requests(ctx, whom) {
				queue.Add(req)
			}
		}()
	}
	r.Outages.Changed.Subscribe(func(seed string) { wake(workload.OnSeed(seed)) })
	r.Recovery.Changed.Subscribe(func(struct{}) { wake(workload.Waiting()) })
}

func (r *Reconciler) requests(ctx context.Context, whom ...client.ListOption) []reconcile.Request {
	requests, err := workload.Requests(ctx, r.client, r.Kind, whom...)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot wake workloads")
	}
	return requests
}

func (r *Reconciler) wake(whom func(client.Object) []client.ListOption) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		return r.requests(ctx, whom(obj)...)
	})
}

// termsChanged passes what concerns the workloads that a Seed already has.
func termsChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*seedbed.Seed), e.ObjectNew.(*seedbed.Seed)
	return before.Generation != after.Generation ||
		seedstatus.Healthy(before) != seedstatus.Healthy(after) ||
		seedstatus.AccessTo(before.Name, before) != seedstatus.AccessTo(after.Name, after) ||
		!equality.Semantic.DeepEqual(before.Status.Capabilities, after.Status.Capabilities)
}

// equipmentChanged passes a change of the classes or the node labels that a change of spec may be held back for.
func equipmentChanged(e event.UpdateEvent) bool {
	return !equality.Semantic.DeepEqual(equipment(e.ObjectOld.(*seedbed.Seed)), equipment(e.ObjectNew.(*seedbed.Seed)))
}

// equipment returns a Seed's report without the figures that change as Pods come and go.
func equipment(seed *seedbed.Seed) *seedbed.NodeReport {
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
