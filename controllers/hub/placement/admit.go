package placement

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// admit lets a changed spec through to dispatch, or leaves the last admitted one running.
func (r *Reconciler) admit(ctx context.Context, p *scope, b binding.Binding) error {
	if workload.Admitted(p.Workload, b) {
		return r.maintain(ctx, p, b)
	}
	if err := checkDiverged(p.Workload, b); err != nil {
		return err
	}
	b.Diverged = ""
	spec, err := r.reader.Examine(ctx, r.Kind, p.Workload, b.Template)
	if err != nil {
		return err
	}
	if err := r.checkSeed(p, b, spec); err != nil {
		return err
	}
	if fits, err := r.resize(ctx, p, &b, spec); !fits {
		return err
	}
	if b, err = r.record(ctx, p, b, spec); err != nil {
		return err
	}
	return r.bind(ctx, p, b, binding.Update, nil)
}

// resize gives b the demand of the changed spec, once there is room for it.
func (r *Reconciler) resize(ctx context.Context, p *scope, b *binding.Binding, spec admission.Spec) (fits bool, err error) {
	if p.Finished() {
		return true, nil
	}
	request, err := r.request(ctx, p, spec, scheduler.AllocationOf(*b))
	if err != nil {
		return false, err
	}
	grows := !resources.Fits(request.Needed(), b.Demand) || (b.Storage != nil && request.Storage > request.Stay.Storage)
	if grows || spec.Demand.Priority > b.Priority || slices.ContainsFunc(request.Unrequested, request.Evades) {
		given, err := r.ask(p, request)
		if given == nil {
			return false, err
		}
		b.Demand, b.Overhead = given.Demand, given.Overhead
	}
	if b.Surplus = nil; !request.Resting {
		b.Surplus = resources.Excess(b.Demand, request.Total())
	}
	return true, nil
}

// maintain frees what the workload no longer uses, and puts back a lost finalizer. Until
// the copy is made, it also follows the account's pull Secrets.
func (r *Reconciler) maintain(ctx context.Context, p *scope, b binding.Binding) (err error) {
	next, obj, status := b, p.Object(), p.Status()
	if !status.Delivered() && !b.Restored {
		if next.PullSecrets, err = r.References.PullSecrets(ctx, obj.GetNamespace(), b.Account); err != nil {
			return err
		}
	}
	if next.Recovered, err = r.References.Recovered(ctx, obj.GetNamespace(), b); err != nil {
		return err
	}
	if b.Storage == nil {
		next.Storage = r.countStorage(ctx, p, b)
	}
	if _, ok := p.Workload.(workload.Application); ok && b.Storage != nil && p.Applied() && status.Condition(seedbed.ApplicationDataKept) == nil {
		next.Storage = &seedbed.ClaimSizes{Claims: b.Storage.Claims}
	}
	switch pausable, ok := p.Workload.(workload.Pausable); {
	case ok && pausable.Idle(r.Clock.Now()):
		next.Demand, next.Surplus = nil, nil
	case len(b.Surplus) > 0 && p.Applied():
		next.Demand, next.Surplus = resources.Excess(b.Demand, b.Surplus), nil
	}
	if equality.Semantic.DeepEqual(next, b) && controllerutil.ContainsFinalizer(obj, seedbed.BindingFinalizer) {
		return nil
	}
	return r.bind(ctx, p, b.Succeed(next), binding.Update, nil)
}

// countStorage counts the claims of a workload whose binding has no such count. It returns nil if the spec cannot be read now.
func (r *Reconciler) countStorage(ctx context.Context, p *scope, b binding.Binding) *seedbed.ClaimSizes {
	demand, known := r.admittedDemand(ctx, p, b)
	if !known {
		return nil
	}
	return resources.NextStorage(nil, demand.Claims)
}

// admittedDemand returns the demand of a workload that has a place, whatever its namespace now allows.
func (r *Reconciler) admittedDemand(ctx context.Context, p *scope, b binding.Binding) (demand workload.Demand, known bool) {
	resolved, _, err := r.Templates.Resolve(ctx, r.Kind, p.Workload, b.Template)
	if err != nil {
		return demand, false
	}
	needs, err := resolved.Requirements()
	return needs.Demand, err == nil
}

// noteStart has later workloads with the same images go elsewhere first, while this one's Seed cannot pull them.
func (r *Reconciler) noteStart(ctx context.Context, p *scope, b binding.Binding) {
	obj, status, failures := p.Object(), p.Status(), &r.Allocator.StartFailures
	if meta.IsStatusConditionTrue(status.Conditions, seedbed.WorkloadReady) {
		failures.Started(obj.GetUID(), b.Seed)
	}
	if !state.CannotPull(status) || failures.Has(obj.GetUID(), b.Seed) {
		return
	}
	if demand, known := r.admittedDemand(ctx, p, b); known {
		failures.Record(obj.GetUID(), state.StartFailure{
			StartSubject: state.StartSubject{Namespace: obj.GetNamespace(), Images: demand.Images}, Seed: b.Seed, Reason: seedbed.ReasonImagePullFailed, Time: r.Clock.Now(),
		})
	}
}

// checkSeed holds back what would not be placed where the workload is, though it may need no more room.
func (r *Reconciler) checkSeed(p *scope, b binding.Binding, spec admission.Spec) error {
	name, namespace, seed := b.Seed, p.Object().GetNamespace(), p.seed
	if seed == nil || seed.Status.ClusterID == "" {
		return nil // it is gone, or was restored and released, so what it can do is not known
	}
	if spec.Demand.Freeze && !seed.Status.Capabilities.Freeze {
		return conditions.Errorf(seedbed.ReasonSeedUnable,
			"spec.persistentContents cannot be kept on Seed %s: remove it, or create the Sandbox anew so that it is placed elsewhere", name)
	}
	if len(spec.Demand.Powers) > 0 && !slices.Contains(seed.Status.Capabilities.TrustedNamespaces, namespace) {
		return conditions.Errorf(seedbed.ReasonSeedUnable, "On Seed %s, %s", name, tenancy.UntrustedMessage(namespace, spec.Demand.Powers))
	}
	if lack := scheduler.LackedPodField(spec.Demand.PodFields, &seed.Status); lack != "" && !workload.Rests(p.Workload, r.Clock.Now()) {
		return conditions.Errorf(seedbed.ReasonSeedUnable, "Seed %s lacks %s: remove that from the spec, or create the workload anew so that it is placed elsewhere", name, lack)
	}
	datacenter := seed.Spec.EffectiveDatacenters()[b.Datacenter]
	if lack := tenancy.Beyond(spec.Demand.Tolerations, datacenter.Tolerations); lack != "" {
		return conditions.Errorf(seedbed.ReasonNotAllowed, "It would need %s", lack)
	}
	// A Sandbox's classes cannot change in place, but an application would lose its Pods to one that is missing.
	if _, ok := p.Workload.(workload.Application); ok {
		if lack := scheduler.Lacks(&scheduler.Request{Kind: r.Kind.Name(), Namespace: namespace, Demand: spec.Demand}, seed, b.Datacenter); lack != "" {
			return conditions.Errorf(seedbed.ReasonSeedUnable, "Seed %s lacks %s", name, lack)
		}
	}
	if !scheduler.Open(datacenter, spec.NamespaceLabels) && !workload.Rests(p.Workload, r.Clock.Now()) {
		return conditions.Errorf(seedbed.ReasonNotAllowed,
			"The namespaceSelector of datacenter %s on Seed %s no longer matches this namespace: an admin can change either", b.Datacenter, name)
	}
	return nil
}
