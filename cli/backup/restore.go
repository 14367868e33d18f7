package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/text"
)

const restoreWorkers = 8

// Outcome counts the objects that a restore created, and the objects that already existed.
type Outcome struct {
	Created, Existing int64
	// Failures has an error for each object that could not be restored.
	Failures []error
}

// Restore creates the objects that the hub lacks, and keeps those that it has, so it can be run again. If one object fails,
// Restore records that in the Outcome and continues. It returns an error only if the whole restore had to stop.
func (a *Archive) Restore(ctx context.Context, hub client.Client) (Outcome, error) {
	fleet, err := readFleet(ctx, hub)
	switch install := "seedbed install --fleet-id " + a.FleetID; {
	case errors.Is(err, errNoHub):
		return Outcome{}, fmt.Errorf("%w: first run %q", err, install)
	case err != nil:
		return Outcome{}, err
	case fleet.Spec.ID != a.FleetID:
		return Outcome{}, fmt.Errorf(`the backup is of fleet %s, but this hub belongs to fleet %s: if the hub is new, run "seedbed uninstall" and then %q`, a.FleetID, fleet.Spec.ID, install)
	}

	var (
		outcome  Outcome
		mu       sync.Mutex
		workers  errgroup.Group
		lastKind string
	)
	workers.SetLimit(restoreWorkers)
	err = a.Each(func(obj *unstructured.Unstructured) error {
		// Objects of one kind do not depend on each other, so they are restored in parallel. They may depend on objects of
		// earlier kinds.
		if obj.GetKind() != lastKind {
			_ = workers.Wait() // The workers record their errors in outcome.
			lastKind = obj.GetKind()
		}
		if obj.GetNamespace() == a.Namespace {
			obj.SetNamespace(fleet.Status.Namespace)
		}
		workers.Go(func() error {
			isNew, err := restoreObject(ctx, hub, obj)
			if err == nil && !isNew && obj.GetKind() == "Secret" && obj.GetNamespace() == fleet.Status.Namespace && slices.Contains(generatedSecrets, obj.GetName()) {
				err = replaceKeys(ctx, hub, obj)
			}
			mu.Lock()
			defer mu.Unlock()
			outcome.record(obj, isNew, err)
			return nil
		})
		return ctx.Err()
	})
	_ = workers.Wait()
	return outcome, err
}

func (o *Outcome) record(obj client.Object, isNew bool, err error) {
	switch {
	case err != nil:
		kind, name := obj.GetObjectKind().GroupVersionKind().Kind, path.Join(obj.GetNamespace(), obj.GetName())
		o.Failures = append(o.Failures, fmt.Errorf("%s %s: %s", kind, name, text.Message(err.Error())))
	case isNew:
		o.Created++
	default:
		o.Existing++
	}
}

// moveRestoredMarkToLabel turns the annotation that marks an object as restored into a label, if the object's annotations would
// otherwise exceed the API server's size limit.
func moveRestoredMarkToLabel(obj client.Object) {
	annotations := obj.GetAnnotations()
	mark, marked := annotations[seedbed.RestoredAnnotation]
	if marked && apivalidation.ValidateAnnotationsSize(annotations) != nil {
		delete(annotations, seedbed.RestoredAnnotation)
		obj.SetAnnotations(annotations)
		obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{seedbed.RestoredAnnotation: mark}))
	}
}

// create creates an object. It sends a ConfigMap as its Go type, and therefore as Protobuf, because a full ConfigMap can exceed
// the request size limit when it is escaped as JSON.
func create(ctx context.Context, hub client.Client, obj *unstructured.Unstructured) error {
	if obj.GetKind() != "ConfigMap" {
		return hub.Create(ctx, obj)
	}
	typed := &corev1.ConfigMap{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed); err != nil {
		return err
	}
	return hub.Create(ctx, typed)
}

// restoreObject creates one object unless it exists, and then restores its saved status. isNew reports whether the object was
// created.
func restoreObject(ctx context.Context, hub client.Client, saved *unstructured.Unstructured) (isNew bool, err error) {
	moveRestoredMarkToLabel(saved)
	obj := saved.DeepCopy()
	if err = create(ctx, hub, obj); apierrors.IsAlreadyExists(err) {
		err = mergeIntoExisting(ctx, hub, saved, obj)
	} else {
		isNew = true
	}
	// A saved status has a phase only if the object had finished, and such a status is always restored. Any other saved status is
	// restored only to a new object, because an existing object has a more recent status. An unrelated object of the same name is
	// left alone.
	status, _ := saved.Object["status"].(map[string]any)
	if finished := status["phase"] != nil; err != nil || status == nil || (!finished && !isNew) || recovery.Origin(obj) != recovery.Origin(saved) {
		return isNew, err
	}
	capGenerations(status, obj.GetGeneration())
	patch, _ := json.Marshal(map[string]any{"status": status}) // This cannot fail, because the status was decoded from JSON.
	return isNew, client.IgnoreNotFound(hub.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch)))
}

// replaceKeys replaces the keys that a new hub has made for itself, in one of the generatedSecrets.
func replaceKeys(ctx context.Context, hub client.Client, saved *unstructured.Unstructured) error {
	patch, _ := json.Marshal(map[string]any{"data": saved.Object["data"]}) // This cannot fail, because the data was decoded from JSON.
	return hub.Patch(ctx, saved.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

// capGenerations lowers each observedGeneration in a saved status to at most generation. A restored object's generation starts
// from 1 again, so the saved values may be ahead of it.
func capGenerations(status map[string]any, generation int64) {
	conditions, _ := status["conditions"].([]any)
	for _, part := range append([]any{status}, conditions...) {
		if fields, ok := part.(map[string]any); ok {
			if observed, _, _ := unstructured.NestedInt64(fields, "observedGeneration"); observed > generation {
				fields["observedGeneration"] = generation
			}
		}
	}
}

// mergeIntoExisting reads the object that already exists into existing. Every cluster creates some namespaces and ServiceAccounts
// by itself, so those kinds get the saved labels, annotations or imagePullSecrets that they lack.
func mergeIntoExisting(ctx context.Context, hub client.Client, saved, existing *unstructured.Unstructured) error {
	if err := hub.Get(ctx, client.ObjectKeyFromObject(saved), existing); err != nil {
		return err
	}
	before := existing.DeepCopy()
	switch pullSecrets := saved.Object["imagePullSecrets"]; {
	case saved.GetKind() == "Namespace":
		existing.SetLabels(labels.Merge(saved.GetLabels(), existing.GetLabels()))
		existing.SetAnnotations(labels.Merge(saved.GetAnnotations(), existing.GetAnnotations()))
	case saved.GetKind() == "ServiceAccount" && pullSecrets != nil && existing.Object["imagePullSecrets"] == nil:
		existing.Object["imagePullSecrets"] = pullSecrets
	default:
		return nil
	}
	return hub.Patch(ctx, existing, client.MergeFrom(before))
}
