package application

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// withoutTTL returns the object as it is first applied. A Job that Kubernetes deleted before
// the seedlet had seen it end would run again, so a Job gets its time to live only afterwards.
func withoutTTL(obj client.Object) client.Object {
	job, ok := obj.(*batchv1.Job)
	if !ok {
		return obj
	}
	job = job.DeepCopy()
	job.Spec.TTLSecondsAfterFinished = nil
	return job
}

// releaseJobs gives each Job that has ended its time to live. It runs once the status holds their outcomes.
func (r *Reconciler) releaseJobs(ctx context.Context, p *pass) error {
	for _, part := range p.Parts {
		live, isJob := part.Live.(*batchv1.Job)
		if !isJob || part.Item == nil || live.Spec.TTLSecondsAfterFinished != nil || (part.State != seedbed.StateCompleted && part.State != seedbed.StateFailed) {
			continue
		}
		released := live.DeepCopy()
		released.Spec.TTLSecondsAfterFinished = part.Item.Object.(*batchv1.Job).Spec.TTLSecondsAfterFinished
		if err := r.client.Patch(ctx, released, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
