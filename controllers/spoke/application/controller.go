// Package application keeps the objects of a spoke's copies of Erdas and PodSpecApps as their renderers plan them.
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
	// recheck is how long objects that the seedlet may not watch, such as Secrets, are taken to be as it left them.
	recheck = 5 * time.Minute
	// patience is the time between looks at an application that is not ready. Some causes come with no event.
	patience = 10 * time.Second
)

// Reconciler reconciles the copies of one kind. Its cache holds no others.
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

// change is when a spec was first seen.
type change struct {
	attempt string
	seen    time.Time
}

// check is the last look at all of an application's objects that ended well.
type check struct {
	attempt string
	until   time.Time
	// contents are those of the ConfigMaps and Secrets that it follows.
	contents map[seedbed.Reference]string
}

// pass is one reconcile of one application.
type pass struct {
	rollout.Observation
	app workload.Application
	obj client.Object
	// claims are all of the application's volume claims, used or not.
	claims []corev1.PersistentVolumeClaim
	check
	// thorough means that the last check no longer holds.
	thorough bool
	// changed is when its spec was first seen.
	changed time.Time
	retry   time.Duration
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	p, err := r.load(ctx, req.NamespacedName)
	if p == nil {
		return reconciler.Result(0, err)
	}
	if err := r.noteLiveMounts(ctx, p); err != nil {
		return reconciler.Result(0, err)
	}
	if p.obj.GetDeletionTimestamp() != nil {
		err := r.finalize(ctx, p)
		return reconciler.Result(reconciler.Soonest(p.retry, patience), err)
	}
	if err := r.converge(ctx, p); err != nil && !errors.As(err, &p.Problem) {
		return reconciler.Result(0, err)
	}
	if err := r.report(ctx, p); err != nil {
		return reconciler.Result(0, err)
	}
	if err := cmp.Or(r.notePlannedMounts(ctx, p), r.releaseJobs(ctx, p)); err != nil {
		return reconciler.Result(0, err)
	}
	if !p.app.Settled() {
		return reconcile.Result{RequeueAfter: reconciler.Soonest(p.retry, patience)}, nil
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

// load returns nil if there is nothing to do.
func (r *Reconciler) load(ctx context.Context, key client.ObjectKey) (*pass, error) {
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
	p := &pass{app: app, obj: obj, Observation: rollout.Observation{Generation: obj.GetGeneration(), Parts: rollout.Match(nil, app.Progress().Objects)}}
	attempt := fmt.Sprint(obj.GetUID(), obj.GetGeneration(), obj.GetAnnotations()[seedbed.SuppliedAnnotation])
	last, _ := r.checks.Load(key)
	if p.check, _ = last.(check); p.attempt != attempt || !r.Clock.Now().Before(p.until) {
		p.check, p.thorough = check{attempt: attempt, until: r.Clock.Now().Add(recheck)}, true
	}
	p.changed = r.firstSeen(key, attempt)
	pods := &corev1.PodList{}
	if err := r.client.List(ctx, pods, append(p.own(), client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, err
	}
	if p.claims, err = lookup.VolumeClaims(ctx, r.client, obj); err != nil {
		return nil, err
	}
	p.Pods, p.Claims = pods.Items, lookup.UIDs(p.claims)
	return p, nil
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

// own selects what bears the id of the application's binding.
func (p *pass) own() []client.ListOption {
	return []client.ListOption{client.InNamespace(p.obj.GetNamespace()), client.MatchingLabels{seedbed.BindingIDLabel: p.obj.GetLabels()[seedbed.BindingIDLabel]}}
}

// converge makes the writes that are due. An error that the application's owner should read is a *conditions.Cause.
func (r *Reconciler) converge(ctx context.Context, p *pass) error {
	// What runs is looked at even if the spec cannot be rendered, so that its breakage still shows.
	if err := cmp.Or(r.render(ctx, p), r.look(ctx, p)); err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(p.obj)
	retry, err := r.refusals.Try(key, p.attempt, r.Clock.Now(), func() error { return r.applyDue(ctx, p) })
	if p.retry = reconciler.Soonest(p.retry, retry); err != nil {
		return err
	}
	r.checks.Store(key, p.check)
	for _, pod := range p.Stuck() {
		if err := r.remove(ctx, pod.DeepCopy()); err != nil {
			return refusal("the deletion of Pod "+pod.Name, err)
		}
	}
	return cmp.Or(r.discard(ctx, p, p.Parts.Prunable()), r.tendClaims(ctx, p))
}

func (r *Reconciler) report(ctx context.Context, p *pass) error {
	r.enquire(ctx, p)
	return r.writeStatus(ctx, p, rollout.Status(p.app.Progress(), p.Observation, r.Clock.Now()))
}

func (r *Reconciler) writeStatus(ctx context.Context, p *pass, status seedbed.ApplicationStatus) error {
	before := p.obj.DeepCopyObject()
	if p.app.SetProgress(status); equality.Semantic.DeepEqual(before, p.obj) {
		return nil
	}
	return r.writes.UpdateStatus(ctx, r.client, p.obj)
}
