package ocm

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// readWork reads a ManifestWork. If the work does not exist, it returns one that has only a namespace and a name.
func readWork(ctx context.Context, reader client.Reader, cluster, name string) (*workv1.ManifestWork, error) {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: name}}
	return work, client.IgnoreNotFound(reader.Get(ctx, client.ObjectKeyFromObject(work), work))
}

// ensureWork creates or updates a work, unless the Seed is paused. It compares a digest in an annotation rather than the spec
// itself, because the API server adds defaults to the spec.
func (i *Installer) ensureWork(ctx context.Context, p *pass, name string, spec workv1.ManifestWorkSpec) (*workv1.ManifestWork, error) {
	work, err := readWork(ctx, i.client, p.cluster, name)
	if specDigest := digest.Of(spec); err == nil && !seedstatus.Paused(p.seed) && work.DeletionTimestamp == nil && work.Annotations[seedbed.DeliveryAnnotation] != specDigest {
		metav1.SetMetaDataAnnotation(&work.ObjectMeta, seedbed.DeliveryAnnotation, specDigest)
		err = i.writeWork(ctx, work, spec)
	}
	return work, err
}

// apply is ensureWork for a work without which the seedlet cannot dial.
func (i *Installer) apply(ctx context.Context, p *pass, name string, spec workv1.ManifestWorkSpec) error {
	work, err := i.ensureWork(ctx, p, name, spec)
	if failure := applyFailure(work); failure != "" {
		p.explain(seedbed.ReasonWorkRefused, "%s", failure)
	}
	return err
}

// writeWork creates or updates the work with the given spec, on the condition that the work has not changed since it was read.
func (i *Installer) writeWork(ctx context.Context, work *workv1.ManifestWork, spec workv1.ManifestWorkSpec) (err error) {
	work.Spec = *spec.DeepCopy()
	if work.UID == "" {
		work.Labels = labels.Set{seedbed.FleetLabel: i.options.FleetID}
		err = i.client.Create(ctx, work)
	} else {
		err = i.client.Update(ctx, work)
	}
	switch {
	case apierrors.IsAlreadyExists(err) && i.isForeign(ctx, work):
		return conditions.Errorf(seedbed.ReasonWorkRefused, "ManifestWork %s/%s does not belong to this fleet: an admin must delete it", work.Namespace, work.Name)
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err), apierrors.IsRequestEntityTooLargeError(err):
		return conditions.Errorf(seedbed.ReasonWorkRefused,
			"The hub's API server refused a write to ManifestWork %s/%s, which will be retried: %s", work.Namespace, work.Name, reconciler.StableMessage(err))
	}
	return err
}

// isForeign tells a work that is not this fleet's from one that the cache does not show yet.
func (i *Installer) isForeign(ctx context.Context, work *workv1.ManifestWork) bool {
	found, err := readWork(ctx, i.live, work.Namespace, work.Name)
	return err == nil && found.UID != "" && found.Labels[seedbed.FleetLabel] != i.options.FleetID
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

// CacheOptions limits the hub's cache to this fleet's works.
func CacheOptions(fleetID string) cache.ByObject {
	return cache.ByObject{Label: labels.SelectorFromSet(labels.Set{seedbed.FleetLabel: fleetID})}
}
