package placement

import (
	"context"
	"slices"
	"time"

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

// admit checks a changed spec and records it in the binding, which allows dispatch to send it. If a check fails, the last
// admitted spec keeps running.
func (r *Reconciler) admit(ctx context.Context, s *scope, b binding.Binding) error {
	if workload.Admitted(s.Workload, b) {
		if requested, err := r.requestDueWake(ctx, s, b); requested {
			return err
		}
		return r.refreshBinding(ctx, s, b)
	}
	if err := checkDiverged(s.Workload, b); err != nil {
		return err
	}
	if freed, err := r.freeCapacityOfSleeper(ctx, s, b); freed {
		return err
	}
	b.Diverged = ""
	spec, err := r.reader.CheckSpec(ctx, r.Kind, s.Workload, b.Template)
	if err != nil {
		return err
	}
	if err := r.checkSeed(s, b, spec); err != nil {
		return err
	}
	if fits, err := r.resize(ctx, s, &b, spec); !fits {
		return err
	}
	if b, err = r.recordSpec(ctx, s, b, spec); err != nil {
		return err
	}
	return r.bind(ctx, s, withWakeGranted(s.Workload, b), binding.Update, nil)
}

// resize sets the demand of the changed spec in b, once the allocator has granted any additional capacity and quota.
func (r *Reconciler) resize(ctx context.Context, s *scope, b *binding.Binding, spec admission.Spec) (fits bool, err error) {
	if s.Finished() {
		return true, nil
	}
	request, err := r.schedulerRequest(ctx, s, spec, scheduler.AllocationOf(*b))
	if err != nil {
		return false, err
	}
	grows := !resources.Fits(request.DemandToHold(), b.Demand) || (b.Storage != nil && request.Storage > request.Current.Storage)
	if grows || spec.Demand.Priority > b.Priority || slices.ContainsFunc(request.Unrequested, request.OmitsRequest) {
		allocation, err := r.allocate(s, request)
		if allocation == nil {
			return false, err
		}
		b.Demand, b.Overhead = allocation.Demand, allocation.Overhead
	}
	b.Surplus = nil
	if !request.Paused {
		b.Surplus = resources.Excess(b.Demand, request.Total())
	}
	return true, nil
}

// refreshBinding keeps the binding of an unchanged spec current. It frees the allocation that the workload no longer uses, and
// restores a removed finalizer. Until the copy exists, it also tracks the pull Secrets of the ServiceAccount.
func (r *Reconciler) refreshBinding(ctx context.Context, s *scope, b binding.Binding) (err error) {
	next, obj, status := b, s.Object(), s.Status()
	if !status.Delivered() && !b.Restored {
		if next.PullSecrets, err = r.References.PullSecrets(ctx, obj.GetNamespace(), b.Account); err != nil {
			return err
		}
	}
	if next.Recovered, err = r.References.Recovered(ctx, obj.GetNamespace(), b); err != nil {
		return err
	}
	if next.IdleTimeout, err = r.refreshIdleTimeout(ctx, s, b); err != nil {
		return err
	}
	if b.Storage == nil { // The binding has no count of the PVCs yet.
		if demand, known := r.admittedDemand(ctx, s, b); known {
			next.Storage = resources.NextStorage(nil, demand.PVCSizes)
		}
	}
	if _, ok := s.Workload.(workload.Application); ok && b.Storage != nil && s.RolledOut() && status.Condition(seedbed.ApplicationDataKept) == nil {
		next.Storage = &seedbed.ClaimSizes{Claims: b.Storage.Claims}
	}
	switch pausable, ok := s.Workload.(workload.Pausable); {
	case ok && pausable.PausedWithoutPod(r.Clock.Now()):
		next.Demand, next.Surplus = nil, nil
	case len(b.Surplus) > 0 && s.RolledOut():
		next.Demand, next.Surplus = resources.Excess(b.Demand, b.Surplus), nil
	}
	if equality.Semantic.DeepEqual(next, b) && controllerutil.ContainsFinalizer(obj, seedbed.BindingFinalizer) {
		return nil
	}
	return r.bind(ctx, s, b.CarryReferencesTo(next), binding.Update, nil)
}

// admittedDemand returns the demand of a bound workload, without checking the namespace policy, which may have changed since the
// spec was admitted. known is false if the spec cannot be read now.
func (r *Reconciler) admittedDemand(ctx context.Context, s *scope, b binding.Binding) (demand workload.Demand, known bool) {
	resolved, _, err := r.Templates.Resolve(ctx, r.Kind, s.Workload, b.Template)
	if err != nil {
		return demand, false
	}
	needs, err := resolved.Requirements()
	return needs.Demand, err == nil
}

// trackImagePulls records whether the workload's Seed can pull its images. While the Seed cannot, later workloads with the same
// images prefer other Seeds.
func (r *Reconciler) trackImagePulls(ctx context.Context, s *scope, b binding.Binding) {
	obj, status, failures := s.Object(), s.Status(), &r.Allocator.StartFailures
	if meta.IsStatusConditionTrue(status.Conditions, seedbed.WorkloadReady) {
		failures.Started(obj.GetUID(), b.Seed)
	}
	if !state.CannotPull(status) || failures.Has(obj.GetUID(), b.Seed) {
		return
	}
	if demand, known := r.admittedDemand(ctx, s, b); known {
		failures.Record(obj.GetUID(), state.StartFailure{
			StartFailureKey: state.StartFailureKey{Namespace: obj.GetNamespace(), Images: demand.Images}, Seed: b.Seed, Reason: seedbed.ReasonImagePullFailed, Time: r.Clock.Now(),
		})
	}
}

// checkSeed rejects a changed spec that could not be placed on the workload's current Seed, even if it needs no more capacity.
func (r *Reconciler) checkSeed(s *scope, b binding.Binding, spec admission.Spec) error {
	name, namespace, seed := b.Seed, s.Object().GetNamespace(), s.seed
	if seed == nil || seed.Status.ClusterID == "" {
		return nil // The Seed was deleted, or was restored and released, so its capabilities are unknown.
	}
	if spec.Demand.Freeze && !seed.Status.Capabilities.Freeze {
		return conditions.Errorf(seedbed.ReasonSeedUnable,
			"Seed %s does not support spec.persistentContents: remove that field, or create the Sandbox again so that it is placed on another Seed", name)
	}
	if asksForSleep(s.Workload, spec) && !seed.Status.Capabilities.Sleep {
		return conditions.Errorf(seedbed.ReasonSeedUnable,
			"Seed %s does not support %s, spec.probes or spec.autoPausePolicy: remove that, or create the Sandbox again so that it is placed on another Seed", name, seedbed.IdleTimeoutAnnotation)
	}
	// A rule that the Sandbox already has must not keep its owner from pausing it.
	if spec.Demand.NetworkRule && spec.Network != b.Network && !seed.Status.Capabilities.SupportsNetworkRules() {
		return conditions.Errorf(seedbed.ReasonSeedUnable,
			"Seed %s is not known to enforce NetworkPolicy, so the Sandbox keeps its earlier network: remove the network rule, or create the Sandbox again so that it is placed on another Seed", name)
	}
	if len(spec.Demand.PrivilegedKinds) > 0 && !slices.Contains(seed.Status.Capabilities.TrustedNamespaces, namespace) {
		return conditions.Errorf(seedbed.ReasonSeedUnable, "On Seed %s, %s", name, tenancy.UntrustedMessage(namespace, spec.Demand.PrivilegedKinds))
	}
	if missing := scheduler.MissingPodField(spec.Demand.PodFields, &seed.Status); missing != "" && !workload.PauseRequested(s.Workload, r.Clock.Now()) {
		return conditions.Errorf(seedbed.ReasonSeedUnable, "Seed %s lacks %s: remove that from the spec, or create the workload again so that it is placed on another Seed", name, missing)
	}
	if missing := scheduler.MissingFencing(&spec.Demand, &seed.Status); missing != "" {
		return conditions.Errorf(seedbed.ReasonSeedUnable, "Seed %s lacks %s", name, missing)
	}
	datacenter := seed.Spec.EffectiveDatacenters()[b.Datacenter]
	if missing := tenancy.MissingToleration(spec.Demand.Tolerations, datacenter.Tolerations); missing != "" {
		return conditions.Errorf(seedbed.ReasonNotAllowed, "The changed spec would need %s", missing)
	}
	if demand, replaces := demandOfNewPods(s.Workload, spec.Demand, r.Clock.Now()); replaces {
		if missing := scheduler.MissingRequirement(&scheduler.Request{Kind: r.Kind.Name(), Namespace: namespace, Demand: demand}, seed, b.Datacenter); missing != "" {
			return conditions.Errorf(seedbed.ReasonSeedUnable, "Seed %s lacks %s", name, missing)
		}
	}
	if !scheduler.AllowsNamespace(datacenter, spec.NamespaceLabels) && !workload.PauseRequested(s.Workload, r.Clock.Now()) {
		return conditions.Errorf(seedbed.ReasonNotAllowed,
			"The namespaceSelector of datacenter %s on Seed %s no longer matches this namespace: an admin can change the selector or the namespace's labels", b.Datacenter, name)
	}
	return nil
}

// demandOfNewPods returns what to check a Seed for if a changed spec replaces Pods, which must not be given up for Pods that cannot
// run. A Sandbox's StorageClasses are left out, because they do not matter for the PVCs that it already has.
func demandOfNewPods(w workload.Workload, demand workload.Demand, now time.Time) (_ workload.Demand, replaces bool) {
	if _, isApplication := w.(workload.Application); isApplication {
		return demand, true
	}
	ofPod := workload.Demand{Constraints: demand.Constraints, RuntimeClasses: demand.RuntimeClasses, Runtimes: demand.Runtimes}
	return ofPod, demand.ReplacesPod && !workload.PauseRequested(w, now)
}
