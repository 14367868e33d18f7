package ocm

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"open-cluster-management.io/api/utils/work/v1/workvalidator"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport"
)

// readWork returns one with no UID if there is none.
func readWork(ctx context.Context, reader client.Reader, cluster, name string) (*workv1.ManifestWork, error) {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: name}}
	return work, client.IgnoreNotFound(reader.Get(ctx, client.ObjectKeyFromObject(work), work))
}

// writeWork stores the spec, on the condition that the work is as it was read.
func (t *Transport) writeWork(ctx context.Context, work *workv1.ManifestWork, spec workv1.ManifestWorkSpec) error {
	if err := workvalidator.ManifestValidator.ValidateManifests(spec.Workload.Manifests); err != nil {
		return refusal("Open Cluster Management cannot carry this: %v", err)
	}
	var err error
	switch work.Spec = *spec.DeepCopy(); {
	case work.UID == "":
		work.Labels = labels.Set{seedbed.FleetLabel: t.options.FleetID}
		err = t.client.Create(ctx, work)
	case work.Labels[seedbed.FleetLabel] != t.options.FleetID:
		return refusal("ManifestWork %s/%s is not this fleet's: an admin must remove it", work.Namespace, work.Name)
	case work.DeletionTimestamp != nil:
		return inTransit(work.Namespace)
	default:
		err = t.client.Update(ctx, work)
	}
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return transport.ErrOutdated
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err), apierrors.IsRequestEntityTooLargeError(err):
		return refusal("The hub refuses ManifestWork %s/%s, which will be retried: %s", work.Namespace, work.Name, reconciler.StableMessage(err))
	}
	return err
}

func refusal(format string, args ...any) error {
	return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: text.Message(fmt.Sprintf(format, args...))}
}

func inTransit(cluster string) error {
	return &conditions.Cause{Reason: seedbed.ReasonInTransit, Message: "Waiting for an answer through the work agent of ManagedCluster " + cluster}
}

// notApplied says why the agent could not apply the work as it now is, or nothing.
func notApplied(work *workv1.ManifestWork) string {
	applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	if applied == nil || applied.Status != metav1.ConditionFalse || applied.ObservedGeneration != work.Generation {
		return ""
	}
	for _, manifest := range work.Status.ResourceStatus.Manifests {
		if own := meta.FindStatusCondition(manifest.Conditions, workv1.ManifestApplied); own != nil && own.Status == metav1.ConditionFalse {
			applied = own
			break
		}
	}
	return fmt.Sprintf("The work agent cannot apply ManifestWork %s/%s: %s", work.Namespace, work.Name, applied.Message)
}

// feedbackName is that of the one value that a manifest feeds back.
const feedbackName = "value"

func feedBack(resource workv1.ResourceIdentifier, path string) workv1.ManifestConfigOption {
	return workv1.ManifestConfigOption{
		ResourceIdentifier: resource,
		FeedbackRules:      []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: []workv1.JsonPath{{Name: feedbackName, Path: path}}}},
		FeedbackScrapeType: workv1.FeedbackWatchType,
	}
}

// feedback returns a manifest's value, and whether its object exists. The agent keeps the last value of one that is gone.
func feedback(work *workv1.ManifestWork, ordinal int32) (value string, exists metav1.ConditionStatus) {
	for _, manifest := range work.Status.ResourceStatus.Manifests {
		available := meta.FindStatusCondition(manifest.Conditions, workv1.ManifestAvailable)
		if manifest.ResourceMeta.Ordinal != ordinal || available == nil {
			continue
		}
		for _, fed := range manifest.StatusFeedbacks.Values {
			if fed.Name == feedbackName && available.Status == metav1.ConditionTrue {
				value = ptr.Deref(fed.Value.String, "")
			}
		}
		return value, available.Status
	}
	return "", metav1.ConditionUnknown
}
