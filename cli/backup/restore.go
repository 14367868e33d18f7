package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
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

const atOnce = 8

// Outcome is what became of a restore's objects.
type Outcome struct {
	Made, Kept int64
	// Failures has an error for each object that the hub did not take.
	Failures []error
}

// Restore creates what the hub lacks, and leaves what it has, so it can be run again.
// An object that fails stops no other. The error is for what ended the whole restore.
func (a *Archive) Restore(ctx context.Context, hub client.Client) (Outcome, error) {
	fleet, err := theFleet(ctx, hub)
	switch install := "seedbed install --fleet-id " + a.FleetID; {
	case errors.Is(err, errNoHub):
		return Outcome{}, fmt.Errorf("%w: first run %q", err, install)
	case err != nil:
		return Outcome{}, err
	case fleet.Spec.ID != a.FleetID:
		return Outcome{}, fmt.Errorf(`the backup is of fleet %s, and this hub of fleet %s: if the hub is new, run "seedbed uninstall" and then %q`, a.FleetID, fleet.Spec.ID, install)
	}

	var (
		outcome  Outcome
		mu       sync.Mutex
		workers  errgroup.Group
		lastKind string
	)
	workers.SetLimit(atOnce)
	err = a.Each(func(obj *unstructured.Unstructured) error {
		// The objects of one kind do not depend on each other, but may on those of the kinds before.
		if obj.GetKind() != lastKind {
			_ = workers.Wait() // the workers note their errors in the outcome
			lastKind = obj.GetKind()
		}
		if obj.GetNamespace() == a.Namespace {
			obj.SetNamespace(fleet.Status.Namespace)
		}
		workers.Go(func() error {
			isNew, err := restore(ctx, hub, obj)
			mu.Lock()
			defer mu.Unlock()
			outcome.note(obj, isNew, err)
			return nil
		})
		return ctx.Err()
	})
	_ = workers.Wait()
	return outcome, err
}

func (o *Outcome) note(obj client.Object, isNew bool, err error) {
	switch {
	case err != nil:
		kind, name := obj.GetObjectKind().GroupVersionKind().Kind, path.Join(obj.GetNamespace(), obj.GetName())
		o.Failures = append(o.Failures, fmt.Errorf("%s %s: %s", kind, name, text.Message(err.Error())))
	case isNew:
		o.Made++
	default:
		o.Kept++
	}
}

// fitMark moves the backup's own annotation into a label, if it takes an object past the API server's limit for annotations.
func fitMark(obj client.Object) {
	annotations := obj.GetAnnotations()
	mark, marked := annotations[seedbed.RestoredAnnotation]
	if marked && apivalidation.ValidateAnnotationsSize(annotations) != nil {
		delete(annotations, seedbed.RestoredAnnotation)
		obj.SetAnnotations(annotations)
		obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{seedbed.RestoredAnnotation: mark}))
	}
}

// create sends a ConfigMap as its Go type, and so as Protobuf. Escaped as JSON, a full one can pass the limit for a request.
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

func restore(ctx context.Context, hub client.Client, saved *unstructured.Unstructured) (isNew bool, err error) {
	fitMark(saved)
	obj := saved.DeepCopy()
	if err = create(ctx, hub, obj); apierrors.IsAlreadyExists(err) {
		err = complete(ctx, hub, saved, obj)
	} else {
		isNew = true
	}
	// A status with a phase is that of an object that has finished. Any other is older than that of an object which was there.
	status, _ := saved.Object["status"].(map[string]any)
	if finished := status["phase"] != nil; err != nil || status == nil || (!finished && !isNew) || recovery.Origin(obj) != recovery.Origin(saved) {
		return isNew, err
	}
	capGenerations(status, obj.GetGeneration())
	patch, _ := json.Marshal(map[string]any{"status": status}) // it came from JSON
	return isNew, client.IgnoreNotFound(hub.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch)))
}

// capGenerations keeps a saved status from naming a generation that its object, which counts from 1 again, has not reached.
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

// complete reads the object that is there. Every cluster makes some namespaces and accounts itself, and those get what they lack.
func complete(ctx context.Context, hub client.Client, saved, found *unstructured.Unstructured) error {
	if err := hub.Get(ctx, client.ObjectKeyFromObject(saved), found); err != nil {
		return err
	}
	before := found.DeepCopy()
	switch pullSecrets := saved.Object["imagePullSecrets"]; {
	case saved.GetKind() == "Namespace":
		found.SetLabels(labels.Merge(saved.GetLabels(), found.GetLabels()))
		found.SetAnnotations(labels.Merge(saved.GetAnnotations(), found.GetAnnotations()))
	case saved.GetKind() == "ServiceAccount" && pullSecrets != nil && found.Object["imagePullSecrets"] == nil:
		found.Object["imagePullSecrets"] = pullSecrets
	default:
		return nil
	}
	return hub.Patch(ctx, found, client.MergeFrom(before))
}
