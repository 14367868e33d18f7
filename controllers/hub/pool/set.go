// Package pool keeps each SandboxSet's unclaimed Sandboxes at their number.
package pool

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxsets/status;sandboxsets/finalizers,verbs=update
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=create;patch;delete

// SetReconciler tends SandboxSets.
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
		return reconciler.Result(0, err) // the garbage collector deletes the members
	}
	if err := r.catchUp(ctx, set); err != nil {
		return reconciler.Result(0, err)
	}
	recipe, flaw := r.Store.Recipe(ctx, set)
	if flaw != nil && conditions.FromError(flaw).Reason == "" {
		return reconciler.Result(0, flaw)
	}
	err := r.carryOut(ctx, set, recipe, r.census(ctx, set, recipe).Plan())
	census := r.census(ctx, set, recipe)
	status := census.Status(conditions.FromError(cmp.Or(flaw, err)), r.Clock.Now())
	return reconciler.Result(census.Wake, errors.Join(err, r.report(ctx, set, status)))
}

// catchUp reads past the cache for a new set, whose members may have been restored a moment before it.
func (r *SetReconciler) catchUp(ctx context.Context, set *agents.SandboxSet) error {
	if set.Status.ObservedGeneration != 0 {
		return nil
	}
	return workload.Each(ctx, r.live, workload.Sandboxes, func(w workload.Workload) { r.Store.Wrote(w.Object().(*agents.Sandbox)) },
		client.InNamespace(set.Namespace), client.MatchingLabels(pool.Selector(set.Name)))
}

func (r *SetReconciler) census(ctx context.Context, set *agents.SandboxSet, recipe *pool.Template) *pool.Inventory {
	footing := func(seed string) pool.SeedAvailability {
		footing, _ := r.Store.Footing(ctx, seed)
		return footing
	}
	return pool.NewInventory(set, pool.RequirementsOf(set, recipe), r.Store.Spares(client.ObjectKeyFromObject(set)), footing, r.Clock.Now())
}

func (r *SetReconciler) carryOut(ctx context.Context, set *agents.SandboxSet, recipe *pool.Template, plan pool.Plan) error {
	adopt := func(ctx context.Context, m *pool.Member) error {
		adopted := m.DeepCopy()
		adopted.OwnerReferences = append(adopted.OwnerReferences, pool.OwnerRef(set))
		return r.Store.Patch(ctx, m, adopted)
	}
	annotate := func(ctx context.Context, m *pool.Member) error {
		annotated := m.DeepCopy()
		metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, seedbed.EnvironmentAnnotation, recipe.Environment)
		return r.Store.Patch(ctx, m, annotated)
	}
	for _, m := range plan.Failed {
		r.Store.NoteFailure(ctx, m)
	}
	if err := errors.Join(pool.Each(ctx, plan.Adopt, adopt), pool.Each(ctx, plan.Annotate, annotate), pool.Each(ctx, plan.Delete, r.Store.Delete)); err != nil {
		return err
	}
	// One goes first, so that a refusal costs one call and not a batch.
	create := func(ctx context.Context, failures int) error { return r.Store.Create(ctx, recipe.Spare(failures)) }
	first := min(1, len(plan.Create))
	if err := pool.Each(ctx, plan.Create[:first], create); err != nil {
		return err
	}
	return pool.Each(ctx, plan.Create[first:], create)
}

func (r *SetReconciler) report(ctx context.Context, set *agents.SandboxSet, status agents.SandboxSetStatus) error {
	if equality.Semantic.DeepEqual(set.Status, status) {
		return nil
	}
	set.Status = status
	return r.writes.UpdateStatus(ctx, r.Store.Client, set)
}
