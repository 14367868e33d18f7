// Package dryrun runs the hub's scheduler in the CLI, for "seedbed explain" and "seedbed drain --dry-run". Its input is the
// status of Seeds and FleetQuotas. That status is about two seconds behind the hub, and does not show pending workloads.
package dryrun

import (
	"context"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/manifest"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Scheduler predicts placements on the Seeds that the user may read.
type Scheduler struct {
	Seeds []*scheduler.Seed
	// Partial is true if the user may not list Seeds, so there may be Seeds that are missing here.
	Partial bool

	reader admission.Reader
}

// New reads the Seeds, and returns a Scheduler for them. The Scheduler treats manifests as if they had been applied to the hub.
func New(ctx context.Context, hub client.Client, manifests []*unstructured.Unstructured) (*Scheduler, error) {
	seeds, partial, err := visibleSeeds(ctx, hub)
	if err != nil {
		return nil, err
	}
	overlay := overlayClient{Client: hub, manifests: manifests}
	s := &Scheduler{Partial: partial, reader: admission.Reader{Client: overlay, Templates: &templates.Store{Client: overlay, Live: overlay}, Clock: clock.RealClock{}, OCM: true}}
	for i := range seeds {
		s.Seeds = append(s.Seeds, scheduler.SeedFromStatus(&seeds[i]))
	}
	if fleet := (&seedbed.Fleet{}); hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet) == nil {
		s.reader.Templates.Namespace = fleet.Status.Namespace
	}
	return s, nil
}

// Outcome is the scheduler's result for one workload.
type Outcome struct {
	Request     *scheduler.Request
	Decision    scheduler.Decision
	Evaluations []scheduler.Evaluation
}

// Explain returns where a workload would be placed. A workload that is already placed is treated as new, unless it has a spec
// change that is waiting for more capacity on its current Seed.
func (s *Scheduler) Explain(ctx context.Context, kind workload.Kind, w workload.Workload) (Outcome, error) {
	b, bound := binding.Of(w.Object())
	var current *scheduler.Allocation
	if bound && !workload.Admitted(w, b) {
		current = scheduler.AllocationOf(b)
	}
	request, err := s.request(ctx, kind, w, current)
	if err != nil {
		return Outcome{}, err
	}
	quotas := &seedbed.FleetQuotaList{}
	if err := s.reader.Client.List(ctx, quotas, client.InNamespace(request.Namespace)); err != nil {
		return Outcome{}, err
	}
	fleet := &scheduler.Fleet{Seeds: slices.Clone(s.Seeds), Quota: scheduler.QuotaFromStatus(quotas.Items)}
	if bound && current == nil && !workload.FinishedAndStopped(w) {
		allocation := scheduler.AllocationOf(b)
		fleet.Quota.Used = resources.Excess(fleet.Quota.Used, allocation.Quota())
		for i, seed := range fleet.Seeds {
			fleet.Seeds[i] = seed.Without(*allocation)
		}
	}
	return Outcome{Request: request, Decision: scheduler.Decide(request, fleet), Evaluations: scheduler.Explain(request, fleet)}, nil
}

// Move returns where a workload would move to from a Seed that is being drained, and which data it would lose. Later decisions
// take the move into account. If the workload would not move, the error is a *conditions.Cause that says why.
func (s *Scheduler) Move(ctx context.Context, kind workload.Kind, w workload.Workload, from *seedbed.Seed) (to scheduler.Slot, lostData string, err error) {
	b, _ := binding.Of(w.Object())
	if cause := failover.CheckMovable(w, b, from); cause != nil {
		return to, "", cause
	}
	request, err := s.request(ctx, kind, w, nil)
	if err != nil {
		return to, "", err
	}
	if lostData, err = (failover.MoveDecision{}).DataLoss(w, workload.WithRequestedData(b, request.Demand), from, s.reader.Clock.Now()); err != nil {
		return to, "", err
	}
	request.Avoid, request.Running = []string{from.Name}, true
	decision := scheduler.Decide(request, &scheduler.Fleet{Seeds: s.Seeds})
	if !decision.Fits() {
		return to, "", &conditions.Cause{Reason: decision.Reason, Message: decision.Message}
	}
	s.Assume(decision)
	return decision.Slot, lostData, nil
}

// Assume adds a decision's allocation to the Seeds, so that later decisions take it into account.
func (s *Scheduler) Assume(decision scheduler.Decision) {
	for i, seed := range s.Seeds {
		s.Seeds[i] = seed.With(decision.Allocation)
	}
}

// request builds the scheduler's request for a workload. If the user may not read the workload's template revision, it uses the
// current template instead.
func (s *Scheduler) request(ctx context.Context, kind workload.Kind, w workload.Workload, current *scheduler.Allocation) (*scheduler.Request, error) {
	b, _ := binding.Of(w.Object())
	if s.reader.Templates.Namespace == "" {
		b.Template = ""
	}
	spec, err := s.reader.CheckSpec(ctx, kind, w, b.Template)
	if apierrors.IsForbidden(err) && b.Template != "" {
		spec, err = s.reader.CheckSpec(ctx, kind, w, "")
	}
	if err != nil {
		return nil, err
	}
	return s.reader.Request(ctx, kind, w, spec, current)
}

// visibleSeeds lists the Seeds. If the user may not list them, it gets each Seed that the user's RBAC rules name, and sets
// partial.
func visibleSeeds(ctx context.Context, hub client.Client) (seeds []seedbed.Seed, partial bool, err error) {
	list := &seedbed.SeedList{}
	if err := hub.List(ctx, list); !apierrors.IsForbidden(err) {
		return list.Items, false, err
	}
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: metav1.NamespaceDefault}}
	if err := hub.Create(ctx, review); err != nil {
		return nil, true, err
	}
	names := sets.New[string]()
	for _, rule := range review.Status.ResourceRules {
		if slices.Contains(rule.Resources, "seeds") {
			names.Insert(rule.ResourceNames...)
		}
	}
	for _, name := range sets.List(names) {
		switch seed := (seedbed.Seed{}); {
		case hub.Get(ctx, client.ObjectKey{Name: name}, &seed) == nil:
			seeds = append(seeds, seed)
		case ctx.Err() != nil:
			return nil, true, ctx.Err()
		}
	}
	return seeds, true, nil
}

// overlayClient is a client whose Get looks in manifests first, and asks the hub only for objects that are not there.
type overlayClient struct {
	client.Client
	manifests manifest.Objects
}

func (c overlayClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
	if err := c.manifests.Get(ctx, key, obj); !apierrors.IsNotFound(err) {
		return err
	}
	return c.Client.Get(ctx, key, obj, options...)
}
