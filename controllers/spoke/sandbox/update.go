package sandbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
)

// updatePod makes the Pod follow the template, and notes in facts how far it has.
func (r *Reconciler) updatePod(ctx context.Context, facts *lifecycle.Observation) (retry time.Duration, err error) {
	sandbox, now := facts.Sandbox, r.Clock.Now()
	template, err := sandboxpod.Parse(sandbox)
	if err == nil {
		err = lifecycle.Check(template, facts.Pod)
	}
	if err == nil && lifecycle.Updatable(sandbox, now) {
		key := client.ObjectKeyFromObject(sandbox)
		retry, err = r.refusals.Try(key, fmt.Sprint(facts.Pod.UID, sandbox.Generation), now, func() error { return r.applyUpdate(ctx, template, facts) })
		if apierrors.IsConflict(err) {
			r.refusals.Forget(key)
			return 0, err
		}
		if _, final := errors.AsType[finalError](err); final {
			retry = 0
		}
	}
	facts.Update = lifecycle.Observe(template, facts.Pod, err)
	return retry, nil
}

// finalError is a refusal that no later try will change.
type finalError struct{ error }

func (r *Reconciler) applyUpdate(ctx context.Context, template *sandboxpod.Template, facts *lifecycle.Observation) error {
	if patched := lifecycle.Patched(template, facts.Pod); patched != nil {
		// Tried first, so that a refused resize leaves the images as they are.
		if _, err := r.resize(ctx, patched, client.DryRunAll); err != nil {
			return err
		}
		if err := r.client.Patch(ctx, patched, patchFrom(facts.Pod)); err != nil {
			return refusal("the change to the Pod", err)
		}
		r.podWrites.Record(patched)
		facts.Pod = patched
	}
	resized, err := r.resize(ctx, facts.Pod)
	if resized != nil {
		r.podWrites.Record(resized)
		facts.Pod = resized
	}
	return err
}

// resize returns the Pod with the resources that its record asks for, or nil if it had them.
func (r *Reconciler) resize(ctx context.Context, pod *corev1.Pod, options ...client.SubResourcePatchOption) (*corev1.Pod, error) {
	resized := lifecycle.Resized(pod)
	if resized == nil {
		return nil, nil
	}
	switch err := r.client.SubResource("resize").Patch(ctx, resized, patchFrom(pod), options...); {
	case apierrors.IsNotFound(err):
		return nil, finalError{errors.New("the spoke cannot resize a running Pod, which takes Kubernetes 1.33: undo the change of resources, or pause and resume")}
	case err != nil:
		return nil, refusal("the resize", err)
	}
	return resized, nil
}

func patchFrom(pod *corev1.Pod) client.Patch {
	return client.StrategicMergeFrom(pod, client.MergeFromWithOptimisticLock{})
}

func refusal(what string, err error) error {
	if apierrors.IsConflict(err) {
		return err
	}
	worded := fmt.Errorf("the spoke refuses %s: %s", what, reconciler.StableMessage(err))
	if apierrors.IsInvalid(err) {
		return finalError{worded}
	}
	return worded
}
