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

// look finds out how the parts are. Its error may be that a stranger holds the name of one.
func (r *Reconciler) look(ctx context.Context, p *pass) (clash error) {
	for _, part := range p.Parts {
		watched := isWatched(part)
		if !watched && (part.Item == nil || (!p.thorough && !part.Changed())) {
			continue
		}
		live := newObject(part.GroupVersionKind())
		// A cache that differs from the record may only be behind. A Job's record is enough once it has ended.
		cached := watched && r.client.Get(ctx, part.Key(), live) == nil && part.Unchanged(live)
		if ended := part.State == seedbed.StateCompleted || part.State == seedbed.StateFailed; !cached && ended && !part.Due() {
			continue
		}
		if !cached {
			var err error
			if live, err = r.read(ctx, part); err != nil {
				return refusal(part.String(), err)
			}
		}
		if live != nil && !mayChange(p.obj, part, live) {
			if live = nil; part.Item != nil {
				clash = cmp.Or(clash, taken(part.Item, part.String()))
			}
		}
		part.Observe(live)
	}
	return clash
}

// read returns nil if the object, or its whole kind, is absent.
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
	return plan.Owns(owner, live) || (part.Item != nil && plan.Inherits(owner, live))
}

func taken(item *plan.Item, what string) error {
	remedy := "remove it there, or use another name"
	if item.Lasting {
		remedy = "its admin can hand it over with the annotation " + seedbed.MadeForAnnotation + "=" + item.Object.GetAnnotations()[seedbed.MadeForAnnotation]
	}
	return conditions.Errorf(seedbed.ReasonNameTaken, "%s: the spoke has a %s that this application did not make: %s", item.Field, what, remedy)
}

func isWatched(part *rollout.Part) bool {
	kind := reflect.TypeOf(newObject(part.GroupVersionKind()))
	return slices.ContainsFunc(Watched(), func(obj client.Object) bool { return reflect.TypeOf(obj) == kind })
}

// newObject returns an empty one. Only a custom resource has no type.
func newObject(kind schema.GroupVersionKind) client.Object {
	if typed, err := scheme.Scheme.New(kind); err == nil {
		return typed.(client.Object)
	}
	custom := &unstructured.Unstructured{}
	custom.SetGroupVersionKind(kind)
	return custom
}

// enquire adds what only Events tell of the part that lags. With no answer, the status goes without.
func (r *Reconciler) enquire(ctx context.Context, p *pass) {
	part := p.Parts.Laggard()
	if p.Problem != nil || part == nil || part.Live == nil {
		return
	}
	var err error
	if deployment, ok := part.Live.(*appsv1.Deployment); ok {
		p.Refusal = rollout.ReplicaFailure(deployment)
	} else if p.LacksPods(part) {
		p.Refusal, err = lookup.LastWarning(ctx, r.live, part.Live)
	}
	for _, pod := range p.PodsOf(part) {
		if podstatus.Condition(pod, corev1.PodReady).Status == corev1.ConditionFalse && r.Clock.Since(pod.CreationTimestamp.Time) > patience {
			p.Warning, err = lookup.LastWarning(ctx, r.live, pod)
			break
		}
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("No answer about the Pods", "cause", err.Error())
	}
}
