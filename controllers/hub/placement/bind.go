package placement

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// record returns b with what the spec needs, and stores its template.
func (r *Reconciler) record(ctx context.Context, p *scope, b binding.Binding, spec admission.Spec) (_ binding.Binding, err error) {
	next := workload.AskingFor(b, spec.Demand)
	if !workload.Extended(p.Workload, b) {
		next.Extension = nil
	}
	next.Template, next.References, next.Account = spec.Snapshot.Name, spec.References, spec.Account
	next.Priority, next.Storage = spec.Demand.Priority, resources.NextStorage(b.Storage, spec.Demand.Claims)
	if next.PullSecrets, err = r.References.PullSecrets(ctx, p.Object().GetNamespace(), next.Account); err != nil {
		return b, err
	}
	return b.Succeed(next), r.reportRefusal(ctx, p, r.Templates.Keep(ctx, spec.Snapshot))
}

// bind admits the workload's spec and writes the binding, together with any deadline that the workload is to be given.
func (r *Reconciler) bind(ctx context.Context, p *scope, b binding.Binding, event binding.Event, deadline *metav1.Time) error {
	bound := workload.Clone(r.Kind, p.Workload)
	err := r.writes.TryPatch(ctx, r.client, bound.Object(), func() error {
		if deadline != nil {
			bound.(workload.Expirable).SetDeadline(*deadline)
		}
		b = workload.Admit(bound, b)
		if deadline != nil {
			b.Generation++ // This patch itself changes the spec.
		}
		return b.Transition(bound.Object(), event)
	})
	if err == nil {
		p.Workload = bound
	}
	return r.reportRefusal(ctx, p, err)
}

// reportRefusal says in the workload's status that the hub's own API server refused a write. It returns err.
func (r *Reconciler) reportRefusal(ctx context.Context, p *scope, err error) error {
	if !reconciler.Refused(err) {
		return err
	}
	conditionType := seedbed.WorkloadPlaced
	if _, bound := binding.Of(p.Object()); bound {
		conditionType = seedbed.WorkloadAdmitted
	}
	// Said once: each new wording would wake this again at once. The error brings the retries.
	status := p.Status()
	if said := status.Condition(conditionType); said == nil || said.Reason != seedbed.ReasonBindingRefused || said.ObservedGeneration != p.Object().GetGeneration() {
		return errors.Join(err, r.refuse(ctx, p, conditionType, seedbed.ReasonBindingRefused,
			"The hub's own API server refuses the binding, which will be retried: "+reconciler.StableMessage(err)))
	}
	return err
}
