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

// updatePod updates the Pod in place to match the template, and records the progress in the observation.
func (r *Reconciler) updatePod(ctx context.Context, observed *lifecycle.Observation) (retry time.Duration, err error) {
	sandbox, now := observed.Sandbox, r.Clock.Now()
	template, err := sandboxpod.Parse(sandbox)
	if err == nil {
		err = lifecycle.CheckInPlace(template, observed.Pod)
	}
	if err == nil && lifecycle.Updatable(sandbox, now) {
		key := client.ObjectKeyFromObject(sandbox)
		retry, err = r.refusals.Try(key, fmt.Sprint(observed.Pod.UID, sandbox.Generation), now, func() error { return r.applyUpdate(ctx, template, observed) })
		if apierrors.IsConflict(err) {
			r.refusals.Forget(key)
			return 0, err
		}
		if _, final := errors.AsType[finalError](err); final {
			retry = 0
		}
	}
	observed.Update = lifecycle.UpdateProgress(template, observed.Pod, err)
	return retry, nil
}

// finalError is a refusal that a retry cannot change.
type finalError struct{ error }

func (r *Reconciler) applyUpdate(ctx context.Context, template *sandboxpod.Template, observed *lifecycle.Observation) error {
	if patched := lifecycle.Patched(template, observed.Pod); patched != nil {
		// The resize is tried as a dry run first, so that a refused resize leaves the images unchanged.
		if _, err := r.resize(ctx, patched, client.DryRunAll); err != nil {
			return err
		}
		if err := r.client.Patch(ctx, patched, patchFrom(observed.Pod)); err != nil {
			return refusalError("the change to the Pod", err)
		}
		r.podWrites.Record(patched)
		observed.Pod = patched
	}
	resized, err := r.resize(ctx, observed.Pod)
	if resized != nil {
		r.podWrites.Record(resized)
		observed.Pod = resized
	}
	if err != nil {
		return err
	}
	if marked := lifecycle.WithResizeSent(observed.Pod); marked != nil {
		if err := r.client.Patch(ctx, marked, patchFrom(observed.Pod)); err != nil {
			return refusalError("the change to the Pod", err)
		}
		r.podWrites.Record(marked)
		observed.Pod = marked
	}
	return nil
}

// resize gives the Pod the resources that its record asks for, and returns the result. It returns nil if the Pod already had them.
func (r *Reconciler) resize(ctx context.Context, pod *corev1.Pod, options ...client.SubResourcePatchOption) (*corev1.Pod, error) {
	resized := lifecycle.Resized(pod)
	if resized == nil {
		return nil, nil
	}
	if err := lifecycle.CheckResize(pod, resized); err != nil {
		return nil, finalError{err}
	}
	switch err := r.client.SubResource("resize").Patch(ctx, resized, patchFrom(pod), options...); {
	case apierrors.IsNotFound(err):
		return nil, finalError{errors.New("the spoke cannot resize a running Pod, which needs Kubernetes 1.33: undo the change of resources, or pause and resume")}
	case err != nil:
		return nil, refusalError("the resize", err)
	}
	return resized, nil
}

func patchFrom(pod *corev1.Pod) client.Patch {
	return client.StrategicMergeFrom(pod, client.MergeFromWithOptimisticLock{})
}

func refusalError(what string, err error) error {
	if apierrors.IsConflict(err) {
		return err
	}
	worded := fmt.Errorf("the spoke refuses %s: %s", what, reconciler.StableMessage(err))
	if apierrors.IsInvalid(err) {
		return finalError{worded}
	}
	return worded
}
