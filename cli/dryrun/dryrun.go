// Package forecast runs the hub's scheduler outside the hub, on what Seeds and FleetQuotas
// say in their status. That trails by about two seconds, and knows nothing of the queue.
package dryrun

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Scheduler holds the Seeds that the caller may see.
type Scheduler struct {
	Seeds []*scheduler.Seed
	// Partial means that there may be others.
	Partial bool

	reader admission.Reader
}

// New reads the Seeds. Drafts are objects that are taken as if they had been applied.
func New(ctx context.Context, hub client.Client, drafts []*unstructured.Unstructured) (*Scheduler, error) {
	seeds, partial, err := visibleSeeds(ctx, hub)
	if err != nil {
		return nil, err
	}
	drafted := withDrafts{Client: hub, drafts: drafts}
	f := &Scheduler{Partial: partial, reader: admission.Reader{Client: drafted, Templates: &templates.Store{Client: drafted, Live: drafted}, Clock: clock.RealClock{}, OCM: true}}
	for i := range seeds {
		f.Seeds = append(f.Seeds, scheduler.AsReported(&seeds[i]))
	}
	if own := (&seedbed.Fleet{}); hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, own) == nil {
		f.reader.Templates.Namespace = own.Status.Namespace
	}
	return f, nil
}

// Outcome is what the scheduler makes of a workload.
type Outcome struct {
	Request  *scheduler.Request
	Decision scheduler.Decision
	Verdicts []scheduler.Evaluation
}

// Explain says where a workload would go. One that is placed is taken as new, unless it waits for more room where it is.
func (f *Scheduler) Explain(ctx context.Context, kind workload.Kind, w workload.Workload) (Outcome, error) {
	b, bound := binding.Of(w.Object())
	var stay *scheduler.Allocation
	if bound && !workload.Admitted(w, b) {
		stay = scheduler.AllocationOf(b)
	}
	request, err := f.request(ctx, kind, w, stay)
	if err != nil {
		return Outcome{}, err
	}
	quotas := &seedbed.FleetQuotaList{}
	if err := f.reader.Client.List(ctx, quotas, client.InNamespace(request.Namespace)); err != nil {
		return Outcome{}, err
	}
	fleet := &scheduler.Fleet{Seeds: slices.Clone(f.Seeds), Quota: scheduler.QuotaAsReported(quotas.Items)}
	if own := scheduler.AllocationOf(b); bound && stay == nil && !workload.Vacated(w) {
		fleet.Quota.Used = resources.Excess(fleet.Quota.Used, own.Quota())
		for i, seed := range fleet.Seeds {
			fleet.Seeds[i] = seed.Without(*own)
		}
	}
	return Outcome{Request: request, Decision: scheduler.Decide(request, fleet), Verdicts: scheduler.Explain(request, fleet)}, nil
}

// Move says where a workload would go from a Seed that is drained, and what data it would lose, and counts
// it there. A *conditions.Cause says why it would not go.
func (f *Scheduler) Move(ctx context.Context, kind workload.Kind, w workload.Workload, from *seedbed.Seed) (to scheduler.Slot, loses string, err error) {
	b, _ := binding.Of(w.Object())
	if blocker := failover.Blocker(w, b, from); blocker != nil {
		return to, "", blocker
	}
	request, err := f.request(ctx, kind, w, nil)
	if err != nil {
		return to, "", err
	}
	if loses, err = (failover.MoveDecision{}).Loss(w, workload.AskingFor(b, request.Demand), from, f.reader.Clock.Now()); err != nil {
		return to, "", err
	}
	request.Avoid, request.Running = []string{from.Name}, true
	decision := scheduler.Decide(request, &scheduler.Fleet{Seeds: f.Seeds})
	if !decision.Fits() {
		return to, "", &conditions.Cause{Reason: decision.Reason, Message: decision.Message}
	}
	f.Count(decision)
	return decision.Slot, loses, nil
}

// Count has later decisions allow for this one.
func (f *Scheduler) Count(decision scheduler.Decision) {
	for i, seed := range f.Seeds {
		f.Seeds[i] = seed.With(decision.Allocation)
	}
}

// request goes by the workload's template as it is now, if the caller may not read its snapshot.
func (f *Scheduler) request(ctx context.Context, kind workload.Kind, w workload.Workload, stay *scheduler.Allocation) (*scheduler.Request, error) {
	b, _ := binding.Of(w.Object())
	if f.reader.Templates.Namespace == "" {
		b.Template = ""
	}
	spec, err := f.reader.Examine(ctx, kind, w, b.Template)
	if apierrors.IsForbidden(err) && b.Template != "" {
		spec, err = f.reader.Examine(ctx, kind, w, "")
	}
	if err != nil {
		return nil, err
	}
	return f.reader.Request(ctx, kind, w, spec, stay)
}
