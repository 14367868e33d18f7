package ocm

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"open-cluster-management.io/api/utils/work/v1/workvalidator"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport"
)

// readWork reads a ManifestWork. If the work does not exist, it returns one that has only a namespace and a name.
func readWork(ctx context.Context, reader client.Reader, cluster, name string) (*workv1.ManifestWork, error) {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: name}}
	return work, client.IgnoreNotFound(reader.Get(ctx, client.ObjectKeyFromObject(work), work))
}

// writeWork creates or updates the work with the given spec, on the condition that the work has not changed since it was read.
func (t *Transport) writeWork(ctx context.Context, work *workv1.ManifestWork, spec workv1.ManifestWorkSpec) error {
	if err := workvalidator.ManifestValidator.ValidateManifests(spec.Workload.Manifests); err != nil {
		return refusal("The object cannot be sent in a ManifestWork of Open Cluster Management: %v", err)
	}
	var err error
	work.Spec = *spec.DeepCopy()
	switch {
	case work.UID == "":
		work.Labels = labels.Set{seedbed.FleetLabel: t.options.FleetID}
		err = t.client.Create(ctx, work)
	case work.Labels[seedbed.FleetLabel] != t.options.FleetID:
		return refusal("ManifestWork %s/%s does not belong to this fleet: an admin must delete it", work.Namespace, work.Name)
	case work.DeletionTimestamp != nil:
		return inTransit(work.Namespace)
	default:
		err = t.client.Update(ctx, work)
	}
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return transport.ErrOutdated
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err), apierrors.IsRequestEntityTooLargeError(err):
		return refusal("The hub's API server refused a write to ManifestWork %s/%s, which will be retried: %s", work.Namespace, work.Name, reconciler.StableMessage(err))
	}
	return err
}

func refusal(format string, args ...any) error {
	return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: text.Message(fmt.Sprintf(format, args...))}
}

func inTransit(cluster string) error {
	return &conditions.Cause{Reason: seedbed.ReasonInTransit, Message: "Waiting for the seedlet's answer through the work agent of ManagedCluster " + cluster}
}

// applyFailure explains why the work agent could not apply the work's current generation. It returns "" if there is no failure.
func applyFailure(work *workv1.ManifestWork) string {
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

// feedbackName is the name of the single status feedback value that the hub requests for a manifest.
const feedbackName = "value"

// feedbackConfig asks the work agent to report the value at a JSON path of a resource.
func feedbackConfig(resource workv1.ResourceIdentifier, path string) workv1.ManifestConfigOption {
	return workv1.ManifestConfigOption{
		ResourceIdentifier: resource,
		FeedbackRules:      []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: []workv1.JsonPath{{Name: feedbackName, Path: path}}}},
		FeedbackScrapeType: workv1.FeedbackWatchType,
	}
}

// feedback returns a manifest's feedback value, and whether its object exists. It returns no value for an object that does not
// exist, because the work agent keeps reporting the last value of a deleted object.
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

// CacheOptions limits the hub's cache to this fleet's works, and strips the copies and Secrets that their Parcels contain.
func CacheOptions(fleetID string) cache.ByObject {
	return cache.ByObject{Label: labels.SelectorFromSet(labels.Set{seedbed.FleetLabel: fleetID}), Transform: stripContent}
}

func stripContent(item any) (_ any, err error) {
	work, ok := item.(*workv1.ManifestWork)
	if !ok {
		return item, nil
	}
	work.ManagedFields = nil
	if p := parcelIn(work); p.Spec.Name != "" {
		p.Spec.Content = ""
		work.Spec.Workload.Manifests[0].Raw, err = json.Marshal(p)
	}
	return work, err
}

const subjectIndex = "subject"

// MatchingSubject returns list options that select a cluster's works by the subject of their Parcel. An empty name matches any name, and an
// empty namespace and name match any subject of the kind. An empty kind and name match any subject in the namespace.
func MatchingSubject(cluster, kind, namespace, name string) []client.ListOption {
	return []client.ListOption{client.InNamespace(cluster), client.MatchingFields{subjectIndex: subjectKey(kind, namespace, name)}, client.UnsafeDisableDeepCopy}
}

func subjectKey(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

// subjectKeys returns a work's keys in subjectIndex: one for each way in which MatchingSubject can select it.
func subjectKeys(obj client.Object) []string {
	s := parcelIn(obj.(*workv1.ManifestWork)).Spec
	if s.Name == "" {
		return nil
	}
	return []string{subjectKey(s.Kind, s.Namespace, s.Name), subjectKey(s.Kind, s.Namespace, ""), subjectKey(s.Kind, "", ""), subjectKey("", s.Namespace, "")}
}
