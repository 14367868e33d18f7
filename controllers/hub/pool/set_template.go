package pool

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/pool"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxtemplates,verbs=create;delete

// keptTemplates is how many of a SandboxSet's saved templates are kept.
const keptTemplates = 10

// saveTemplate saves a SandboxSet's inline template as a SandboxTemplate that the SandboxSet owns, as OpenKruise does. It returns the
// name of the SandboxTemplate in use. That is empty if the template is invalid, or if the name belongs to someone else's.
func (r *SetReconciler) saveTemplate(ctx context.Context, set *agents.SandboxSet, template *pool.Template) (name string, err error) {
	switch {
	case set.Spec.TemplateRef != nil:
		return set.Spec.TemplateRef.Name, nil
	case template == nil:
		return "", nil
	}
	saved := &metav1.PartialObjectMetadata{}
	saved.SetGroupVersionKind(agents.GroupVersion.WithKind(agents.SandboxTemplateKind))
	switch err := r.Store.Client.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: template.SavedName()}, saved); {
	case client.IgnoreNotFound(err) != nil:
		return set.Status.CurrentRevision, err
	case err == nil && metav1.IsControlledBy(saved, set):
		return saved.Name, nil
	case err == nil:
		return "", nil
	}
	if err := r.Store.Client.Create(ctx, template.AsSandboxTemplate()); apierrors.IsAlreadyExists(err) {
		return set.Status.CurrentRevision, nil // The cache is about to show whose it is.
	} else if err != nil {
		return "", err
	}
	return template.SavedName(), r.deleteOldTemplates(ctx, set, template.SavedName())
}

// deleteOldTemplates makes room for the SandboxTemplate that was just saved, which the cache may not have yet.
func (r *SetReconciler) deleteOldTemplates(ctx context.Context, set *agents.SandboxSet, justSaved string) error {
	all := &metav1.PartialObjectMetadataList{}
	all.SetGroupVersionKind(agents.GroupVersion.WithKind(agents.SandboxTemplateKind + "List"))
	if err := r.Store.Client.List(ctx, all, client.InNamespace(set.Namespace)); err != nil {
		return err
	}
	earlier := slices.DeleteFunc(all.Items, func(saved metav1.PartialObjectMetadata) bool {
		return saved.Name == justSaved || !metav1.IsControlledBy(&saved, set)
	})
	slices.SortFunc(earlier, func(a, b metav1.PartialObjectMetadata) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	for _, old := range earlier[:max(0, len(earlier)+1-keptTemplates)] {
		saved := &agents.SandboxTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name}}
		if err := r.Store.Client.Delete(ctx, saved, client.Preconditions{UID: &old.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
