package application

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// withoutTTL returns the object as it is first applied. A Job gets its ttlSecondsAfterFinished only after the seedlet has seen
// it finish. Otherwise Kubernetes could delete the Job before that, and the seedlet would run it again.
func withoutTTL(obj client.Object) client.Object {
	job, ok := obj.(*batchv1.Job)
	if !ok {
		return obj
	}
	job = job.DeepCopy()
	job.Spec.TTLSecondsAfterFinished = nil
	return job
}

// setJobTTLs gives each finished Job its ttlSecondsAfterFinished. It must run after the status has recorded the Jobs' results.
func (r *Reconciler) setJobTTLs(ctx context.Context, s *scope) error {
	for _, part := range s.Parts {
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
