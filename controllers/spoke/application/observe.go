package application

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

// observeParts reads the live object of each part. It returns an error if an object that the application did not create has the name of
// a part.
func (r *Reconciler) observeParts(ctx context.Context, s *scope) (clash error) {
	for _, part := range s.Parts {
		watched := isWatched(part)
		if !watched && (part.Item == nil || (!s.readAll && !part.Changed())) {
			continue
		}
		live := newObject(part.GroupVersionKind())
		// If the cached object differs from the record, the cache may only be lagging, so a live read follows. A finished Job needs
		// no read, because the record has its result.
		cached := watched && r.client.Get(ctx, part.Key(), live) == nil && part.Unchanged(live)
		if ended := part.State == seedbed.StateCompleted || part.State == seedbed.StateFailed; !cached && ended && !part.Due() {
			continue
		}
		if !cached {
			var err error
			if live, err = r.read(ctx, part); err != nil {
				return refusalError(part.String(), err)
			}
		}
		if live != nil && !mayChange(s.obj, part, live) {
			live = nil
			if part.Item != nil {
				clash = cmp.Or(clash, nameTakenError(part.Item, part.String()))
			}
		}
		part.Observe(live)
	}
	return clash
}

// read returns the part's live object. It returns nil if the object does not exist, or if the spoke does not serve its kind.
func (r *Reconciler) read(ctx context.Context, part *rollout.Part) (client.Object, error) {
	live := newObject(part.GroupVersionKind())
	switch err := r.live.Get(ctx, part.Key(), live); {
	case crds.IsUnserved(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return live, nil
}

func mayChange(owner client.Object, part *rollout.Part, live client.Object) bool {
	return plan.Owns(owner, live) || (part.Item != nil && plan.WasRetainedFor(owner, live))
}

func nameTakenError(item *plan.Item, what string) error {
	remedy := "remove it there, or use another name"
	if item.Retained {
		remedy = "the spoke's admin can give it to this application with the annotation " + seedbed.MadeForAnnotation + "=" + item.Object.GetAnnotations()[seedbed.MadeForAnnotation]
	}
	return conditions.Errorf(seedbed.ReasonNameTaken, "%s: the spoke has a %s that this application did not create: %s", item.Field, what, remedy)
}

func isWatched(part *rollout.Part) bool {
	kind := reflect.TypeOf(newObject(part.GroupVersionKind()))
	return slices.ContainsFunc(Watched(), func(obj client.Object) bool { return reflect.TypeOf(obj) == kind })
}

// newObject returns an empty object of that kind. Only a custom resource is unstructured.
func newObject(kind schema.GroupVersionKind) client.Object {
	if typed, err := scheme.Scheme.New(kind); err == nil {
		return typed.(client.Object)
	}
	custom := &unstructured.Unstructured{}
	custom.SetGroupVersionKind(kind)
	return custom
}

// observeEvents reads the Events that may explain why the rollout is blocked. If that fails, the status is written without them.
func (r *Reconciler) observeEvents(ctx context.Context, s *scope) {
	part := s.Parts.Blocking()
	if s.Problem != nil || part == nil || part.Live == nil {
		return
	}
	var err error
	if deployment, ok := part.Live.(*appsv1.Deployment); ok {
		s.Refusal = rollout.ReplicaFailure(deployment)
	} else if s.LacksPods(part) {
		s.Refusal, err = lookup.LastWarning(ctx, r.live, part.Live)
	}
	for _, pod := range s.PodsOf(part) {
		if podstatus.Condition(pod, corev1.PodReady).Status == corev1.ConditionFalse && r.Clock.Since(pod.CreationTimestamp.Time) > pollInterval {
			s.Warning, err = lookup.LastWarning(ctx, r.live, pod)
			break
		}
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot read the Events of an application", "cause", err.Error())
	}
}
