// Package admission works out what a workload asks of the fleet, from the workload and
// from what it refers to on the hub. The hub and the commands that explain it share this.
package admission

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/nodematch"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// Spec is one that can run.
type Spec struct {
	workload.Requirements
	Snapshot        templates.Revision
	NamespaceLabels labels.Set
	Failover        seedbed.Failover
}

// Reader reads the hub. An error that the workload's owner can mend is a *conditions.Cause.
type Reader struct {
	Client    client.Reader
	Templates *templates.Store
	Clock     clock.PassiveClock
	// OCM means that the Client may be asked for Placements.
	OCM bool
}

// Examine checks a workload's spec, with the snapshot that it holds, if any.
func (r Reader) Examine(ctx context.Context, kind workload.Kind, w workload.Workload, heldSnapshot string) (Spec, error) {
	resolved, template, err := r.Templates.Resolve(ctx, kind, w, heldSnapshot)
	if err != nil {
		return Spec{}, err
	}
	namespace := &corev1.Namespace{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: w.Object().GetNamespace()}, namespace); err != nil {
		return Spec{}, err
	}
	terms, err := tenancy.PolicyOf(namespace)
	if err != nil {
		return Spec{}, conditions.Errorf(seedbed.ReasonInvalidNamespace, "%v", err)
	}
	refuse := func(reason string, err error) error {
		if template.Name != "" {
			return conditions.Errorf(reason, "with what it takes from the template %s: %v", w.(workload.Templated).TemplateRef().Name, err)
		}
		return conditions.Errorf(reason, "%v", err)
	}

	needs, err := resolved.Requirements()
	if err = cmp.Or(err, reference.CheckCount(needs.References), nodematch.CheckSize(needs.Demand.Constraints)); err != nil {
		return Spec{}, refuse(seedbed.ReasonInvalidSpec, err)
	}
	if err := terms.Check(needs.Subjects); err != nil {
		return Spec{}, refuse(seedbed.ReasonNotAllowed, err)
	}
	needs.Demand.Tolerations = terms.Tolerations(needs.Subjects)
	failover, err := r.failover(ctx, w.Object())
	if err != nil {
		return Spec{}, err
	}
	if failover.Fenced() {
		if err := fence(&needs, terms.Level); err != nil {
			return Spec{}, refuse(seedbed.ReasonInvalidSpec, err)
		}
	}
	return Spec{Requirements: needs, Snapshot: template, NamespaceLabels: namespace.Labels, Failover: failover}, nil
}

// failover is the binding's, so that editing a policy never fences what has no warden.
func (r Reader) failover(ctx context.Context, obj client.Object) (seedbed.Failover, error) {
	if b, bound := binding.Of(obj); bound {
		return b.Failover, nil
	}
	policy, err := r.policy(ctx, obj)
	if err != nil || policy == nil {
		return seedbed.Failover{}, err
	}
	if terms := policy.Spec.Failover; !terms.Moves() {
		return seedbed.Failover{AcceptDataLoss: terms.AcceptDataLoss}, nil // which counts once its Seed is said to be dead
	}
	return policy.Spec.Failover, nil
}

// Request returns what a workload asks for. With a stay, it asks for that where it is, and its wishes do not count.
func (r Reader) Request(ctx context.Context, kind workload.Kind, w workload.Workload, spec Spec, stay *scheduler.Allocation) (*scheduler.Request, error) {
	obj := w.Object()
	request := &scheduler.Request{
		Key: string(obj.GetUID()), Kind: kind.Name(), Namespace: obj.GetNamespace(), NamespaceLabels: spec.NamespaceLabels,
		Demand: spec.Demand, Pool: workload.SpareOf(obj), Resting: workload.Rests(w, r.Clock.Now()), Stay: stay,
	}
	var held binding.Binding
	if stay != nil {
		held, _ = binding.Of(obj)
	}
	request.Storage = resources.OfStorage(resources.NextStorage(held.Storage, spec.Demand.Claims))
	var err error
	if stay == nil {
		request.Wishes, err = r.wishes(ctx, obj)
	} else if len(spec.Demand.PerNode) > 0 {
		seed := &seedbed.Seed{}
		err = client.IgnoreNotFound(r.Client.Get(ctx, client.ObjectKey{Name: stay.Seed}, seed))
		request.Nodes = scheduler.NodesOf(seed, stay.Datacenter)
	}
	return request, err
}

func (r Reader) wishes(ctx context.Context, obj client.Object) (wishes scheduler.Constraints, err error) {
	if wishes, err = wishes.WithSelector(obj.GetAnnotations()[seedbed.SeedSelectorAnnotation]); err != nil {
		return wishes, conditions.Errorf(seedbed.ReasonInvalidSelector, "the annotation %s is not a label selector such as region=eu: %v", seedbed.SeedSelectorAnnotation, err)
	}
	policy, err := r.policy(ctx, obj)
	if policy == nil {
		return wishes, err
	}
	if wishes, err = wishes.WithPolicy(policy.Spec); err != nil {
		return wishes, conditions.Errorf(seedbed.ReasonInvalidPolicy, "PlacementPolicy %s: %v", policy.Name, err)
	}
	if policy.Spec.OCMPlacement != "" {
		wishes.Decided, err = r.decisions(ctx, policy)
	}
	return wishes, err
}

// policy returns nil for a workload that names none, in a namespace with no default.
func (r Reader) policy(ctx context.Context, obj client.Object) (*seedbed.PlacementPolicy, error) {
	named := obj.GetAnnotations()[seedbed.PlacementAnnotation]
	name, policy := cmp.Or(named, seedbed.DefaultPlacementPolicy), &seedbed.PlacementPolicy{}
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return nil, conditions.Errorf(seedbed.ReasonInvalidPolicy, "the annotation %s is no name for a PlacementPolicy: %s", seedbed.PlacementAnnotation, problems[0])
	}
	switch err := r.Client.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}, policy); {
	case apierrors.IsNotFound(err) && named != "":
		return nil, conditions.Errorf(seedbed.ReasonPolicyMissing, "Waiting for the PlacementPolicy %s, which the annotation %s names, to be created in this namespace", name, seedbed.PlacementAnnotation)
	case err != nil:
		return nil, client.IgnoreNotFound(err)
	}
	return policy, nil
}
