package placement

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/reference"
	"github.com/seedbed-dev/seedbed/internal/snapshot"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// examined is a spec that can run.
type examined struct {
	workload.Needs
	snapshot   snapshot.Snapshot
	references []seedbed.Reference
}

// admit lets a changed spec through to dispatch, or leaves the last admitted one running.
func (r *Reconciler) admit(ctx context.Context, w workload.Workload, b binding.Binding) error {
	if workload.Admitted(w, b) {
		return r.maintain(ctx, w, b)
	}
	spec, err := r.examine(ctx, w, b.Template)
	if err != nil {
		return err
	}
	if err := r.checkSeed(ctx, b.Seed, spec); err != nil {
		return err
	}
	if b, err = r.record(ctx, w, b, spec); err != nil {
		return err
	}
	return r.bind(ctx, w, b, nil)
}

// maintain puts back a lost finalizer and, until the copy is made, follows the account's pull Secrets.
func (r *Reconciler) maintain(ctx context.Context, w workload.Workload, b binding.Binding) (err error) {
	next := b
	if status := w.Status(); !status.Delivered() {
		if next.PullSecrets, err = r.Supplier.PullSecrets(ctx, w.Object().GetNamespace(), b.Account); err != nil {
			return err
		}
	}
	if slices.Equal(next.PullSecrets, b.PullSecrets) && controllerutil.ContainsFinalizer(w.Object(), seedbed.BindingFinalizer) {
		return nil
	}
	return r.bind(ctx, w, b.Succeed(next), nil)
}

func (r *Reconciler) examine(ctx context.Context, w workload.Workload, heldSnapshot string) (examined, error) {
	resolved, template, err := r.Snapshots.Resolve(ctx, r.Kind, w, heldSnapshot)
	if err != nil {
		return examined{}, err
	}
	spec := examined{snapshot: template}
	if spec.Needs, err = resolved.Needs(); err == nil {
		spec.references, err = reference.In(spec.Pods...)
	}
	switch {
	case err == nil:
		return spec, nil
	case template.Name != "":
		err = fmt.Errorf("with what it takes from the template %s: %w", w.(workload.Templated).TemplateRef().Name, err)
	}
	return spec, obstacle(seedbed.ReasonInvalidSpec, err)
}

// checkSeed holds back what the Seed would accept, and then silently not do.
func (r *Reconciler) checkSeed(ctx context.Context, name string, spec examined) error {
	seed := &seedbed.Seed{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, seed, client.UnsafeDisableDeepCopy); err != nil {
		return client.IgnoreNotFound(err)
	}
	if spec.Freeze && !seed.Status.Capabilities.Freeze {
		return obstacle(seedbed.ReasonSeedUnable,
			fmt.Errorf("spec.persistentContents cannot be kept on Seed %s: remove it, or create the Sandbox anew so that it is placed elsewhere", name))
	}
	return nil
}

// record returns b with what the spec needs, and stores its template.
func (r *Reconciler) record(ctx context.Context, w workload.Workload, b binding.Binding, spec examined) (_ binding.Binding, err error) {
	next := b
	next.Template, next.References, next.Account = spec.snapshot.Name, spec.references, reference.PullAccount(&spec.Pods[0])
	if next.PullSecrets, err = r.Supplier.PullSecrets(ctx, w.Object().GetNamespace(), next.Account); err != nil {
		return b, err
	}
	return b.Succeed(next), r.reportRefusal(ctx, w, r.Snapshots.Keep(ctx, spec.snapshot))
}

// bind writes the binding, and with it any deadline that the workload is to be given.
func (r *Reconciler) bind(ctx context.Context, w workload.Workload, b binding.Binding, deadline *metav1.Time) error {
	bound := workload.Clone(r.Kind, w)
	return r.reportRefusal(ctx, w, r.writes.Patch(ctx, r.client, bound.Object(), func() {
		if deadline != nil {
			bound.(workload.Mortal).SetDeadline(*deadline)
		}
		b = workload.Admit(bound, b)
		if deadline != nil {
			b.Generation++ // this very patch changes the spec
		}
		b.Bind(bound.Object())
	}))
}

// reportRefusal says in the workload's status that the hub's own API server refused a write. It returns err.
func (r *Reconciler) reportRefusal(ctx context.Context, w workload.Workload, err error) error {
	if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) && !apierrors.IsBadRequest(err) && !apierrors.IsRequestEntityTooLargeError(err) {
		return err
	}
	conditionType := seedbed.WorkloadPlaced
	if _, bound := binding.Of(w.Object()); bound {
		conditionType = seedbed.WorkloadAdmitted
	}
	// Said once: each new wording would wake this again at once. The error brings the retries.
	status := w.Status()
	if said := status.Condition(conditionType); said == nil || said.Reason != seedbed.ReasonBindingRefused || said.ObservedGeneration != w.Object().GetGeneration() {
		return errors.Join(r.refuse(ctx, w, conditionType, seedbed.ReasonBindingRefused,
			"The hub's own API server refuses the binding, which will be retried: "+reconciling.Wording(err)), err)
	}
	return err
}

func obstacle(reason string, cause error) error {
	return &transport.Obstacle{Reason: reason, Message: cause.Error()}
}
