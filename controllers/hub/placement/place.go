package placement

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/hub/deletion"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// place gives a workload its first binding.
func (r *Reconciler) place(ctx context.Context, p *scope) error {
	policy, err := r.lifetimes(ctx, p)
	if err != nil {
		return err
	}
	if (policy.Over(p.Workload, r.Clock.Now()) && !recovery.Marked(p.Object())) || p.Finished() {
		return nil // it is being deleted, or was restored after its end
	}
	spec, err := r.reader.Examine(ctx, r.Kind, p.Workload, "")
	if err != nil {
		return err
	}
	request, err := r.request(ctx, p, spec, nil)
	if err != nil {
		return err
	}
	if found, err := r.takeUpOrphan(ctx, p); found || err != nil {
		return err
	}
	given, err := r.ask(p, request)
	if given == nil {
		return err
	}
	switch settled := r.seedsInspected(p); { // asked first, since what settles it moves the epoch
	case r.Recovery.Epoch() != p.epoch:
		return nil // the Seed that has just brought this room may also have shown a restore
	case !settled:
		p.wake = recovery.SettlePoll // it keeps its room meanwhile
		return nil
	}
	b := binding.New(given.Seed, given.Datacenter)
	b.Demand, b.Overhead, b.Failover, b.Origin = given.Demand, given.Overhead, spec.Failover, recovery.Origin(p.Object())
	if b, err = r.record(ctx, p, b, spec); err != nil {
		return err
	}
	return r.bind(ctx, p, b, binding.Place, policy.DefaultDeadline(p.Workload))
}

func (r *Reconciler) lifetimes(ctx context.Context, p *scope) (policy deletion.LifetimePolicy, err error) {
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: p.Object().GetNamespace()}, namespace); err != nil {
		return policy, err
	}
	if policy, err = deletion.LifetimePolicyOf(namespace); err != nil {
		return policy, conditions.Errorf(seedbed.ReasonInvalidNamespace, "%v", err)
	}
	return policy, nil
}

// request also has the workload looked at again when a timer pauses it, since it then needs no room.
func (r *Reconciler) request(ctx context.Context, p *scope, spec admission.Spec, stay *scheduler.Allocation) (*scheduler.Request, error) {
	if pausable, ok := p.Workload.(workload.Pausable); ok && pausable.PauseTime() != nil {
		p.wake = reconciler.Soonest(p.wake, pausable.PauseTime().Sub(r.Clock.Now()))
	}
	request, err := r.reader.Request(ctx, r.Kind, p.Workload, spec, stay)
	if stay == nil {
		request.Failures = r.Allocator.StartFailures.BySeed(state.StartSubject{Namespace: request.Namespace, Images: request.Images}, r.Clock.Now())
	}
	return request, err
}
