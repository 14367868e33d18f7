// Package application runs the copies of Erdas and PodSpecApps on a spoke. It renders each copy with internal/render, applies
// and prunes the resulting objects, and writes the copy's status. spoke/rollout makes the decisions.
package application

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

// +kubebuilder:rbac:groups=core.erda.cloud,resources=erdas,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=core.erda.cloud,resources=erdas/status;erdas/finalizers,verbs=update
// +kubebuilder:rbac:groups=seedbed.dev,resources=podspecapps,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=seedbed.dev,resources=podspecapps/status;podspecapps/finalizers,verbs=update
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=erdas.core.erda.cloud;podspecapps.seedbed.dev,verbs=get;update
// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets;daemonsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=services;persistentvolumeclaims,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups="",resources=events,verbs=list

const (
	// recheckInterval is how often the seedlet reads the objects that it may not watch, such as Secrets.
	recheckInterval = 5 * time.Minute
	// pollInterval is the time between reconciles of an application that is not ready, because some causes produce no event.
	pollInterval = 10 * time.Second
)

// Reconciler reconciles the copies of one kind of application. Its cache holds only objects that a hub has sent.
type Reconciler struct {
	Kind   workload.Kind
	Warden wardenpod.Options
	Clock  clock.PassiveClock

	kind     schema.GroupVersionKind
	client   client.Client
	live     client.Reader
	writes   reconciler.WriteTracker
	refusals reconciler.WriteBackoff
	checks   sync.Map // client.ObjectKey to check
	changes  sync.Map // client.ObjectKey to change
}

// change records when the seedlet first saw a version of an application's spec and references.
type change struct {
	attempt string
	seen    time.Time
}

// fullCheck records the last successful read of all of an application's objects.
type fullCheck struct {
	attempt string
	until   time.Time
	// contents has a digest of each ConfigMap and Secret whose change restarts the application's Pods.
	contents map[seedbed.Reference]string
}

// scope holds the state of one reconcile of one application.
type scope struct {
	rollout.Observation
	app workload.Application
	obj client.Object
	// pvcs are all of the application's PVCs, whether or not they are mounted.
	pvcs []corev1.PersistentVolumeClaim
	fullCheck
	// readAll means that the last check is outdated, so this reconcile reads every object.
	readAll bool
	// changed is when the seedlet first saw the present spec.
	changed time.Time
	retry   time.Duration
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	s, err := r.load(ctx, req.NamespacedName)
	if s == nil {
		return reconciler.Result(0, err)
	}
	if err := r.noteLiveMounts(ctx, s); err != nil {
		return reconciler.Result(0, err)
	}
	if s.obj.GetDeletionTimestamp() != nil {
		err := r.finalize(ctx, s)
		return reconciler.Result(reconciler.Soonest(s.retry, pollInterval), err)
	}
	if err := r.converge(ctx, s); err != nil && !errors.As(err, &s.Problem) {
		return reconciler.Result(0, err)
	}
	if err := r.updateStatus(ctx, s); err != nil {
		return reconciler.Result(0, err)
	}
	plannedErr := r.notePlannedMounts(ctx, s)
	jobsErr := r.setJobTTLs(ctx, s)
	if err := cmp.Or(plannedErr, jobsErr); err != nil {
		return reconciler.Result(0, err)
	}
	if !s.app.Settled() {
		return reconcile.Result{RequeueAfter: reconciler.Soonest(s.retry, pollInterval)}, nil
	}
	return reconcile.Result{RequeueAfter: recheckInterval}, nil
}

// load reads the application, its Pods and its PVCs from the cache. It returns nil if there is nothing to reconcile.
func (r *Reconciler) load(ctx context.Context, key client.ObjectKey) (*scope, error) {
	app := r.Kind.New().(workload.Application)
	obj := app.Object()
	current, err := r.writes.Get(ctx, r.client, key, obj)
	if err == nil && obj.GetUID() == "" {
		r.refusals.Forget(key)
		r.checks.Delete(key)
		r.changes.Delete(key)
	}
	if !current || obj.GetLabels()[seedbed.BindingIDLabel] == "" {
		return nil, err
	}
	s := &scope{app: app, obj: obj, Observation: rollout.Observation{Generation: obj.GetGeneration(), Parts: rollout.Match(nil, app.Progress().Objects)}}
	attempt := fmt.Sprint(obj.GetUID(), obj.GetGeneration(), obj.GetAnnotations()[seedbed.SuppliedAnnotation])
	last, _ := r.checks.Load(key)
	s.fullCheck, _ = last.(fullCheck)
	if s.attempt != attempt || !r.Clock.Now().Before(s.until) {
		s.fullCheck, s.readAll = fullCheck{attempt: attempt, until: r.Clock.Now().Add(recheckInterval)}, true
	}
	s.changed = r.firstSeen(key, attempt)
	pods := &corev1.PodList{}
	if err := r.client.List(ctx, pods, append(s.ownObjects(), client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, err
	}
	if s.pvcs, err = lookup.PVCs(ctx, r.client, obj); err != nil {
		return nil, err
	}
	s.Pods, s.PVCs = pods.Items, lookup.UIDs(s.pvcs)
	return s, nil
}

func (r *Reconciler) firstSeen(key client.ObjectKey, attempt string) time.Time {
	value, _ := r.changes.Load(key)
	last, _ := value.(change)
	if last.attempt != attempt {
		last = change{attempt, r.Clock.Now()}
		r.changes.Store(key, last)
	}
	return last.seen
}

// ownObjects selects the objects that have the application's binding id.
func (s *scope) ownObjects() []client.ListOption {
	return []client.ListOption{client.InNamespace(s.obj.GetNamespace()), client.MatchingLabels{seedbed.BindingIDLabel: s.obj.GetLabels()[seedbed.BindingIDLabel]}}
}

// converge applies and deletes objects until they match the spec. An error for the application's owner is a *conditions.Cause.
func (r *Reconciler) converge(ctx context.Context, s *scope) error {
	renderErr := r.render(ctx, s)
	// The existing objects are read even if the spec cannot be rendered, so that their failures still show in the status.
	observeErr := r.observeParts(ctx, s)
	if err := cmp.Or(renderErr, observeErr); err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(s.obj)
	retry, err := r.refusals.Try(key, s.attempt, r.Clock.Now(), func() error { return r.applyDue(ctx, s) })
	s.retry = reconciler.Soonest(s.retry, retry)
	if err != nil {
		return err
	}
	r.checks.Store(key, s.fullCheck)
	for _, pod := range s.Stuck() {
		if err := r.deleteObject(ctx, pod.DeepCopy()); err != nil {
			return refusalError("the deletion of Pod "+pod.Name, err)
		}
	}
	pruneErr := r.deleteParts(ctx, s, s.Parts.Prunable())
	pvcErr := r.reconcileUnusedPVCs(ctx, s)
	return cmp.Or(pruneErr, pvcErr)
}

func (r *Reconciler) updateStatus(ctx context.Context, s *scope) error {
	r.observeEvents(ctx, s)
	return r.writeStatus(ctx, s, rollout.Status(s.app.Progress(), s.Observation, r.Clock.Now()))
}

func (r *Reconciler) writeStatus(ctx context.Context, s *scope, status seedbed.ApplicationStatus) error {
	before := s.obj.DeepCopyObject()
	s.app.SetProgress(status)
	if equality.Semantic.DeepEqual(before, s.obj) {
		return nil
	}
	return r.writes.UpdateStatus(ctx, r.client, s.obj)
}
