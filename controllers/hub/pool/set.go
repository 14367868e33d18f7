package pool

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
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
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxsets/status;sandboxsets/finalizers,verbs=update
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=create;patch;delete

// SetReconciler keeps each SandboxSet at its desired number of unclaimed members.
type SetReconciler struct {
	Store *pool.Store
	Clock clock.PassiveClock

	live   client.Reader
	writes reconciler.WriteTracker
}

// Reconcile implements reconcile.Reconciler.
func (r *SetReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	set := &agents.SandboxSet{}
	if current, err := r.writes.Get(ctx, r.Store.Client, req.NamespacedName, set); !current || set.DeletionTimestamp != nil {
		return reconciler.Result(0, err) // The garbage collector deletes the members of a deleted SandboxSet.
	}
	if err := r.loadRestoredMembers(ctx, set); err != nil {
		return reconciler.Result(0, err)
	}
	template, templateErr := r.Store.LoadTemplate(ctx, set)
	if templateErr != nil && conditions.FromError(templateErr).Reason == "" {
		return reconciler.Result(0, templateErr)
	}
	err := r.applyPlan(ctx, set, template, r.inventory(ctx, set, template).Plan())
	inventory := r.inventory(ctx, set, template)
	status := inventory.Status(conditions.FromError(cmp.Or(templateErr, err)), r.Clock.Now())
	var saveErr error
	status.CurrentRevision, saveErr = r.saveTemplate(ctx, set, template)
	return reconciler.Result(inventory.RequeueAfter, errors.Join(err, saveErr, r.updateStatus(ctx, set, status)))
}

// loadRestoredMembers lists the members of a new SandboxSet from the API server. They may have been restored just before the
// SandboxSet, and so be missing from the cache.
func (r *SetReconciler) loadRestoredMembers(ctx context.Context, set *agents.SandboxSet) error {
	if set.Status.ObservedGeneration != 0 {
		return nil
	}
	return workload.ForEach(ctx, r.live, workload.Sandboxes, func(w workload.Workload) { r.Store.ObserveWrite(w.Object().(*agents.Sandbox)) },
		client.InNamespace(set.Namespace), client.MatchingLabels(pool.Selector(set.Name)))
}

func (r *SetReconciler) inventory(ctx context.Context, set *agents.SandboxSet, template *pool.Template) *pool.Inventory {
	availability := func(seed string) pool.SeedAvailability {
		availability, _ := r.Store.AvailabilityOn(ctx, seed)
		return availability
	}
	return pool.NewInventory(set, pool.RequirementsOf(set, template), r.Store.Unclaimed(client.ObjectKeyFromObject(set)), availability, r.Clock.Now())
}

func (r *SetReconciler) applyPlan(ctx context.Context, set *agents.SandboxSet, template *pool.Template, plan pool.Plan) error {
	adopt := func(ctx context.Context, m *pool.Member) error {
		adopted := m.DeepCopy()
		adopted.OwnerReferences = append(adopted.OwnerReferences, pool.OwnerRef(set))
		return r.Store.Patch(ctx, m, adopted)
	}
	annotate := func(ctx context.Context, m *pool.Member) error {
		annotated := m.DeepCopy()
		metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, seedbed.EnvironmentAnnotation, template.Environment)
		return r.Store.Patch(ctx, m, annotated)
	}
	for _, m := range plan.Failed {
		r.Store.RecordStartFailure(ctx, m)
	}
	if err := errors.Join(pool.ForEachParallel(ctx, plan.Adopt, adopt), pool.ForEachParallel(ctx, plan.Annotate, annotate), pool.ForEachParallel(ctx, plan.Delete, r.Store.Delete)); err != nil {
		return err
	}
	// One member is created first, so that a refusal costs one API call instead of a whole batch.
	create := func(ctx context.Context, failures int) error {
		return r.Store.Create(ctx, template.NewMember(failures))
	}
	first := min(1, len(plan.Create))
	if err := pool.ForEachParallel(ctx, plan.Create[:first], create); err != nil {
		return err
	}
	return pool.ForEachParallel(ctx, plan.Create[first:], create)
}

func (r *SetReconciler) updateStatus(ctx context.Context, set *agents.SandboxSet, status agents.SandboxSetStatus) error {
	if equality.Semantic.DeepEqual(set.Status, status) {
		return nil
	}
	set.Status = status
	return r.writes.UpdateStatus(ctx, r.Store.Client, set)
}

const (
	setWorkers = 8
	// setBatchDelay is how long changes of members accumulate before a reconcile. It limits a SandboxSet's status writes, and
	// keeps the refill from competing with the claim that caused it.
	setBatchDelay = 250 * time.Millisecond
)

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that the pool cache is complete.
func (r *SetReconciler) SetupWithManager(mgr manager.Manager, synced source.Source) error {
	r.live = mgr.GetAPIReader()
	enqueueSets := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		return r.requests(ctx, obj.GetNamespace())
	})
	return builder.ControllerManagedBy(mgr).
		Named("pool").
		For(&agents.SandboxSet{}).
		Watches(&seedbed.Seed{}, enqueueSets, builder.WithPredicates(predicate.Funcs{UpdateFunc: availabilityChanged})).
		WatchesMetadata(&corev1.PodTemplate{}, enqueueSets).
		WatchesMetadata(&agents.SandboxTemplate{}, enqueueSets).
		WatchesRawSource(r.Store.References.Watch(reference.ConfigMap, enqueueSets)).
		WatchesRawSource(r.Store.References.Watch(reference.Secret, enqueueSets)).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(synced).
		WithOptions(reconciler.Options(setWorkers)).
		Complete(r)
}

func (r *SetReconciler) subscribe(ctx context.Context, queue reconciler.Queue) {
	r.Store.PoolChanged.Subscribe(func(set client.ObjectKey) { queue.AddAfter(reconcile.Request{NamespacedName: set}, setBatchDelay) })
	r.Store.Outages.Changed.Subscribe(func(string) {
		// The list runs in a goroutine, because the topic publishes while holding a lock.
		go func() {
			for _, req := range r.requests(ctx, metav1.NamespaceAll) {
				queue.Add(req)
			}
		}()
	})
}

func (r *SetReconciler) requests(ctx context.Context, namespace string) (requests []reconcile.Request) {
	sets := &agents.SandboxSetList{}
	if err := r.Store.Client.List(ctx, sets, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the SandboxSets to enqueue")
	}
	for i := range sets.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&sets.Items[i])})
	}
	return requests
}

func availabilityChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*seedbed.Seed), e.ObjectNew.(*seedbed.Seed)
	return before.Generation != after.Generation || seedstatus.AccessTo(before.Name, before) != seedstatus.AccessTo(after.Name, after)
}
