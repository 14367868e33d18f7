package workagent

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/jsonpath"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type manifest struct {
	object *unstructured.Unstructured
	config workv1.ManifestConfigOption
}

// manifestsOf pairs each manifest with its config. As in OCM, a config that matches nothing is silently ignored.
func (a *Agent) manifestsOf(work *workv1.ManifestWork) (all []manifest) {
	for _, raw := range work.Spec.Workload.Manifests {
		m := manifest{object: &unstructured.Unstructured{}}
		_ = m.object.UnmarshalJSON(raw.Raw) // The validator has already decoded it.
		if mapping, err := a.Spoke.RESTMapper().RESTMapping(m.object.GroupVersionKind().GroupKind(), m.object.GroupVersionKind().Version); err == nil {
			id := workv1.ResourceIdentifier{Group: mapping.Resource.Group, Resource: mapping.Resource.Resource, Namespace: m.object.GetNamespace(), Name: m.object.GetName()}
			for _, config := range work.Spec.ManifestConfigs {
				if config.ResourceIdentifier == id {
					m.config = config
				}
			}
		}
		all = append(all, m)
	}
	return all
}

func (m manifest) strategy() workv1.UpdateStrategyType {
	if m.config.UpdateStrategy == nil {
		return workv1.UpdateStrategyTypeUpdate
	}
	return m.config.UpdateStrategy.Type
}

func applied(work *workv1.ManifestWork) bool {
	last := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	return last != nil && last.Status == metav1.ConditionTrue && last.ObservedGeneration == work.Generation
}

func note(conditions *[]metav1.Condition, conditionType string, generation int64, err error) {
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: "Complete", ObservedGeneration: generation}
	if err != nil {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, "Failed", err.Error()
	}
	meta.SetStatusCondition(conditions, condition)
}

func (a *Agent) applyAll(ctx context.Context, work *workv1.ManifestWork, manifests []manifest) {
	var failure error
	for i, m := range manifests {
		status, err := &work.Status.ResourceStatus.Manifests[i], a.apply(ctx, m)
		status.ResourceMeta = workv1.ManifestResourceMeta{Ordinal: int32(i), Kind: m.object.GetKind(), Namespace: m.object.GetNamespace(), Name: m.object.GetName()}
		if note(&status.Conditions, workv1.ManifestApplied, 0, err); err != nil {
			failure = fmt.Errorf("manifest %d was not applied", i)
		}
	}
	note(&work.Status.Conditions, workv1.WorkApplied, work.Generation, failure)
}

func (a *Agent) apply(ctx context.Context, m manifest) error {
	if m.strategy() == workv1.UpdateStrategyTypeReadOnly {
		return nil
	}
	wanted := m.object.DeepCopy()
	found, err := a.get(ctx, m)
	switch {
	case apierrors.IsNotFound(err):
		return a.Spoke.Create(ctx, wanted)
	case err != nil, m.strategy() == workv1.UpdateStrategyTypeCreateOnly:
		return err
	}
	wanted.SetResourceVersion(found.GetResourceVersion())
	wanted.SetLabels(labels.Merge(found.GetLabels(), wanted.GetLabels()))
	wanted.SetAnnotations(labels.Merge(found.GetAnnotations(), wanted.GetAnnotations()))
	return client.IgnoreNotFound(a.Spoke.Update(ctx, wanted))
}

func (a *Agent) get(ctx context.Context, m manifest) (*unstructured.Unstructured, error) {
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(m.object.GroupVersionKind())
	return found, a.Spoke.Get(ctx, client.ObjectKeyFromObject(m.object), found)
}

// scrape reads the feedback values. As in OCM, it keeps the last values of an object that is gone.
func (a *Agent) scrape(ctx context.Context, m manifest, status *workv1.ManifestCondition) {
	if len(m.config.FeedbackRules) == 0 {
		return
	}
	found, err := a.get(ctx, m)
	if err == nil || apierrors.IsNotFound(err) {
		note(&status.Conditions, workv1.ManifestAvailable, 0, err)
	}
	if err != nil {
		return
	}
	status.StatusFeedbacks.Values = nil
	for _, rule := range m.config.FeedbackRules {
		for _, path := range rule.JsonPaths {
			value, failure := scalarAt(found, path.Path)
			if value != nil {
				status.StatusFeedbacks.Values = append(status.StatusFeedbacks.Values, workv1.FeedbackValue{Name: path.Name, Value: *value})
			} else if failure != nil {
				err = failure
			}
		}
	}
	note(&status.Conditions, "StatusFeedbackSynced", 0, err)
}

func scalarAt(obj *unstructured.Unstructured, path string) (*workv1.FieldValue, error) {
	query := jsonpath.New(path).AllowMissingKeys(true)
	if err := query.Parse("{" + path + "}"); err != nil {
		return nil, err
	}
	results, err := query.FindResults(obj.Object)
	if err != nil || len(results) == 0 || len(results[0]) == 0 {
		return nil, err
	}
	switch value := results[0][0].Interface().(type) {
	case string:
		return &workv1.FieldValue{Type: workv1.String, String: &value}, nil
	case int64:
		return &workv1.FieldValue{Type: workv1.Integer, Integer: &value}, nil
	case bool:
		return &workv1.FieldValue{Type: workv1.Boolean, Boolean: &value}, nil
	}
	return nil, fmt.Errorf("%s is no scalar, and the gate RawFeedbackJsonString is off", path)
}
