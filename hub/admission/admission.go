// Package admission checks a workload's spec against its namespace's policy, and builds the workload's request to the scheduler.
// The placement controller and the commands that explain its decisions share this code.
package admission

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/nodematch"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// Spec describes a workload's spec that has passed the checks of Reader.CheckSpec.
type Spec struct {
	workload.Requirements
	TemplateRevision templates.Revision
	NamespaceLabels  labels.Set
	Failover         seedbed.Failover
	// EffectiveIdleTimeout is the workload's own, or else its namespace's. It is zero if there is none.
	EffectiveIdleTimeout time.Duration
}

// Reader reads the objects on the hub that admission depends on. Its methods return a *conditions.Cause for an error that the
// workload's owner can fix.
type Reader struct {
	Client    client.Reader
	Templates *templates.Store
	Clock     clock.PassiveClock
	// OCM means that Client can read the Placements of Open Cluster Management.
	OCM bool
}

// CheckSpec validates a workload's spec and checks it against the namespace policy. admittedRevision names the template revision in
// the workload's binding, if any.
func (r Reader) CheckSpec(ctx context.Context, kind workload.Kind, w workload.Workload, admittedRevision string) (Spec, error) {
	resolved, template, err := r.Templates.Resolve(ctx, kind, w, admittedRevision)
	if err != nil {
		return Spec{}, err
	}
	namespace := &corev1.Namespace{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: w.Object().GetNamespace()}, namespace); err != nil {
		return Spec{}, err
	}
	namespacePolicy, err := tenancy.PolicyOf(namespace)
	if err != nil {
		return Spec{}, conditions.Errorf(seedbed.ReasonInvalidNamespace, "%v", err)
	}
	refuse := func(reason string, err error) error {
		if template.Name != "" {
			return conditions.Errorf(reason, "in the spec, merged with the template %s: %v", w.(workload.Templated).TemplateRef().Name, err)
		}
		return conditions.Errorf(reason, "%v", err)
	}

	needs, err := resolved.Requirements()
	if err = cmp.Or(err, reference.CheckCount(needs.References), nodematch.CheckSize(needs.Demand.Constraints)); err != nil {
		return Spec{}, refuse(seedbed.ReasonInvalidSpec, err)
	}
	if err := namespacePolicy.Check(needs.Subjects); err != nil {
		return Spec{}, refuse(seedbed.ReasonNotAllowed, err)
	}
	// A key that has no effect must not keep an admitted spec from waking or from failing over.
	if b, bound := binding.Of(w.Object()); !bound || !workload.SpecAdmitted(w, b) {
		if err := cmp.Or(workload.CheckAllKeys(resolved), checkNoSettings(w, needs)); err != nil {
			return Spec{}, refuse(seedbed.ReasonInvalidSpec, err)
		}
		if err := checkNoNamespaceRule(namespace); err != nil {
			return Spec{}, err
		}
	}
	needs.Demand.Tolerations = namespacePolicy.TolerationsToCheck(needs.Subjects)
	failover, err := r.failoverPolicy(ctx, w.Object())
	if err != nil {
		return Spec{}, err
	}
	if failover.Fenced() {
		if err := addFencing(&needs, namespacePolicy.Level); err != nil {
			return Spec{}, refuse(seedbed.ReasonInvalidSpec, err)
		}
	}
	idleTimeout, err := EffectiveIdleTimeout(resolved, needs, namespace)
	needs.Demand.Sleep = needs.Demand.Sleep || idleTimeout > 0
	return Spec{Requirements: needs, TemplateRevision: template, NamespaceLabels: namespace.Labels, Failover: failover, EffectiveIdleTimeout: idleTimeout}, err
}

// failoverPolicy returns the failover settings of the workload's PlacementPolicy. A bound workload keeps the settings in its
// binding, so that editing the PlacementPolicy never makes a Pod without a warden Fenced.
func (r Reader) failoverPolicy(ctx context.Context, obj client.Object) (seedbed.Failover, error) {
	if b, bound := binding.Of(obj); bound {
		return b.Failover, nil
	}
	policy, err := r.placementPolicy(ctx, obj)
	if err != nil || policy == nil {
		return seedbed.Failover{}, err
	}
	if failover := policy.Spec.Failover; !failover.Moves() {
		// AcceptDataLoss still applies if an admin declares the Seed dead.
		return seedbed.Failover{AcceptDataLoss: failover.AcceptDataLoss}, nil
	}
	return policy.Spec.Failover, nil
}

// Request builds a workload's request to the scheduler. If current is not nil, the request is for the datacenter of that
// allocation, and the workload's placement constraints do not apply.
func (r Reader) Request(ctx context.Context, kind workload.Kind, w workload.Workload, spec Spec, current *scheduler.Allocation) (*scheduler.Request, error) {
	obj := w.Object()
	request := &scheduler.Request{
		Key: string(obj.GetUID()), Kind: kind.Name(), Namespace: obj.GetNamespace(), NamespaceLabels: spec.NamespaceLabels,
		Demand: spec.Demand, Pool: workload.UnclaimedMemberOf(obj), Paused: workload.PauseRequested(w, r.Clock.Now()), Current: current,
	}
	var b binding.Binding
	if current != nil {
		b, _ = binding.Of(obj)
		if sandbox := workload.AsSandbox(w); sandbox != nil {
			request.Paused = staysPaused(sandbox, b, spec, request.Paused)
		}
	}
	request.Storage = resources.OfStorage(resources.NextStorage(b.Storage, spec.Demand.PVCSizes))
	var err error
	if current == nil {
		request.Placement, err = r.constraints(ctx, obj)
	} else if len(spec.Demand.PerNode) > 0 {
		seed := &seedbed.Seed{}
		err = client.IgnoreNotFound(r.Client.Get(ctx, client.ObjectKey{Name: current.Seed}, seed))
		request.Nodes = scheduler.NodeCount(seed, current.Datacenter)
	}
	return request, err
}

// staysPaused reports whether the changed spec of a placed Sandbox gets no Pod for now, and so needs no more capacity.
func staysPaused(sandbox *agents.Sandbox, b binding.Binding, spec Spec, pauseRequested bool) bool {
	switch {
	case sleep.NeedsCapacityToWake(sandbox, b) && !sleep.WakeWanted(sandbox):
		return true
	case len(b.Demand) > 0 && (spec.Demand.ReplacesPod || sleep.CallsPostponePauseTime(sandbox)):
		return false // An upgrade goes ahead of a pause, and so does a resize while a call postpones the pause.
	}
	return pauseRequested
}

func (r Reader) constraints(ctx context.Context, obj client.Object) (constraints scheduler.Constraints, err error) {
	if constraints, err = constraints.WithSelector(obj.GetAnnotations()[seedbed.SeedSelectorAnnotation]); err != nil {
		return constraints, conditions.Errorf(seedbed.ReasonInvalidSelector, "the annotation %s is not a label selector such as region=eu: %v", seedbed.SeedSelectorAnnotation, err)
	}
	policy, err := r.placementPolicy(ctx, obj)
	if policy == nil {
		return constraints, err
	}
	if constraints, err = constraints.WithPolicy(policy.Spec); err != nil {
		return constraints, conditions.Errorf(seedbed.ReasonInvalidPolicy, "PlacementPolicy %s: %v", policy.Name, err)
	}
	if policy.Spec.OCMPlacement != "" {
		constraints.Decided, err = r.ocmDecisions(ctx, policy)
	}
	return constraints, err
}

// placementPolicy returns the workload's PlacementPolicy, or nil if the workload names none and its namespace has no default.
func (r Reader) placementPolicy(ctx context.Context, obj client.Object) (*seedbed.PlacementPolicy, error) {
	named := obj.GetAnnotations()[seedbed.PlacementAnnotation]
	name, policy := cmp.Or(named, seedbed.DefaultPlacementPolicy), &seedbed.PlacementPolicy{}
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return nil, conditions.Errorf(seedbed.ReasonInvalidPolicy, "the annotation %s is not a valid name for a PlacementPolicy: %s", seedbed.PlacementAnnotation, problems[0])
	}
	switch err := r.Client.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}, policy); {
	case apierrors.IsNotFound(err) && named != "":
		return nil, conditions.Errorf(seedbed.ReasonPolicyMissing, "Waiting for the PlacementPolicy %s, which the annotation %s names, to be created in this namespace", name, seedbed.PlacementAnnotation)
	case err != nil:
		return nil, client.IgnoreNotFound(err)
	}
	return policy, nil
}

// ocmDecisions returns the sorted names of the clusters that the policy's OCM Placement has chosen.
func (r Reader) ocmDecisions(ctx context.Context, policy *seedbed.PlacementPolicy) ([]string, error) {
	name, disabledErr := policy.Spec.OCMPlacement, conditions.Errorf(seedbed.ReasonInvalidPolicy,
		"PlacementPolicy %s has spec.ocmPlacement, but the hub does not run with Open Cluster Management", policy.Name)
	if !r.OCM {
		return nil, disabledErr
	}
	switch err := r.Client.Get(ctx, client.ObjectKey{Namespace: policy.Namespace, Name: name}, &clusterv1beta1.Placement{}); {
	case meta.IsNoMatchError(err):
		return nil, disabledErr
	case apierrors.IsNotFound(err):
		return nil, conditions.Errorf(seedbed.ReasonPolicyMissing, "Waiting for the OCM Placement %s, which PlacementPolicy %s names, to be created in this namespace", name, policy.Name)
	case err != nil:
		return nil, err
	}

	pages, clusters := &clusterv1beta1.PlacementDecisionList{}, sets.New[string]()
	err := r.Client.List(ctx, pages, client.InNamespace(policy.Namespace), client.MatchingLabels{clusterv1beta1.PlacementLabel: name})
	for _, page := range pages.Items {
		for _, decision := range page.Status.Decisions {
			clusters.Insert(decision.ClusterName)
		}
	}
	return sets.List(clusters), err
}
