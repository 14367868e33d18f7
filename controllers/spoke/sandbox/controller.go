// Package sandbox runs a spoke's copies of Sandboxes as Pods.
package sandbox

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes/status;sandboxes/finalizers,verbs=update
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=sandboxes.agents.kruise.io,verbs=get;update
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups="",resources=pods;pods/resize,verbs=patch
// +kubebuilder:rbac:groups="",resources=events,verbs=list

// workers leaves room for timers while wardens that do not answer hold some.
const workers = 64

// Reconciler reconciles the Sandboxes that a hub has sent. Its cache holds no others.
type Reconciler struct {
	// Sidecars names the ConfigMap that configures them.
	Sidecars client.ObjectKey
	Warden   wardenpod.Options
	Clock    clock.PassiveClock

	client    client.Client
	live      client.Reader
	writes    reconciler.WriteTracker
	podWrites reconciler.WriteTracker
	refusals  reconciler.WriteBackoff
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.client, r.live = mgr.GetClient(), mgr.GetAPIReader()
	return builder.ControllerManagedBy(mgr).
		For(&agents.Sandbox{}).
		Owns(&corev1.Pod{}).
		Watches(&corev1.PersistentVolumeClaim{}, handler.EnqueueRequestsFromMapFunc(r.ownersOf)).
		WithOptions(reconciler.Options(workers)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	sandbox := &agents.Sandbox{}
	if current, err := r.writes.Get(ctx, r.client, req.NamespacedName, sandbox); !current {
		if sandbox.UID == "" {
			r.refusals.Forget(req.NamespacedName)
			r.podWrites.Forget(podKey(req.NamespacedName))
		}
		return reconciler.Result(0, err)
	}
	if guarded, err := r.guard(ctx, sandbox); !guarded {
		return reconciler.Result(0, err)
	}
	pod, err := r.findPod(ctx, sandbox)
	if err != nil {
		return reconcile.Result{}, err
	}
	claims, err := lookup.VolumeClaims(ctx, r.client, sandbox)
	if err != nil {
		return reconciler.Result(0, err)
	}
	if sandbox.DeletionTimestamp != nil && pod == nil {
		return reconciler.Result(0, r.finalize(ctx, sandbox))
	}
	if err := r.reserve(ctx, sandbox); err != nil {
		return reconciler.Result(0, err)
	}

	facts := lifecycle.Observation{Sandbox: sandbox, Pod: pod, Claims: lookup.UIDs(claims)}
	facts.OutdatedClaims, facts.UnusedClaims = compareClaims(sandbox, pod, claims)
	retry, err := r.shapePod(ctx, &facts)
	if err != nil {
		return reconciler.Result(0, err)
	}
	r.enquire(ctx, &facts)
	step := lifecycle.Next(facts, r.Clock.Now())
	if err := r.writeStatus(ctx, sandbox, step.Status); err != nil {
		return reconciler.Result(0, err)
	}
	return reconciler.Result(reconciler.Soonest(retry, step.Wake), r.act(ctx, facts.Pod, step))
}

// shapePod creates the Pod, or updates it in place. What refuses either gives no event
// when it relents, so the result says when to try again.
func (r *Reconciler) shapePod(ctx context.Context, facts *lifecycle.Observation) (retry time.Duration, err error) {
	sandbox, now := facts.Sandbox, r.Clock.Now()
	switch {
	case lifecycle.NeedsPod(*facts, now):
		retry, facts.CreateError = r.refusals.Try(client.ObjectKeyFromObject(sandbox), fmt.Sprint(sandbox.UID, sandbox.Generation), now, func() (err error) {
			facts.Pod, err = r.createPod(ctx, sandbox)
			return err
		})
	case lifecycle.Alive(facts.Pod) && !sandbox.Status.Phase.Final():
		return r.updatePod(ctx, facts)
	}
	return retry, nil
}

// reserve moves the timers of a Sandbox that is to be kept for a while after its timed pause. It writes
// what OpenKruise's controller does, so that the hub treats both runtimes alike.
func (r *Reconciler) reserve(ctx context.Context, sandbox *agents.Sandbox) error {
	until := lifecycle.Reservation(sandbox, r.Clock.Now())
	if until == nil {
		return nil
	}
	return r.writes.Patch(ctx, r.client, sandbox, func() {
		sandbox.Spec.Paused, sandbox.Spec.PauseTime, sandbox.Spec.ShutdownTime = true, until, until
	})
}

// act does what had to wait for the status.
func (r *Reconciler) act(ctx context.Context, pod *corev1.Pod, step lifecycle.Step) error {
	switch {
	case step.DeletePod:
		return r.remove(ctx, pod, &client.DeleteOptions{GracePeriodSeconds: step.Grace})
	case step.Order != nil:
		return r.podWrites.Patch(ctx, r.client, pod, func() { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, wardenapi.OrderAnnotation, step.Order.String()) })
	}
	return nil
}

// guard adds the finalizer, and the hash of what cannot change in place, before a Pod
// is made. It returns false if there is nothing to do.
func (r *Reconciler) guard(ctx context.Context, sandbox *agents.Sandbox) (bool, error) {
	guarded := controllerutil.ContainsFinalizer(sandbox, agents.SandboxFinalizer)
	if sandbox.DeletionTimestamp != nil {
		return guarded, nil
	}
	stamped := sandbox.Annotations[agents.GuardHashAnnotation]
	hash := stamped
	if sandbox.Status.PodInfo.PodUID == "" {
		if template, err := sandboxpod.Parse(sandbox); err == nil {
			hash = template.Record().Guard
		}
	}
	if guarded && hash == stamped {
		return true, nil
	}
	err := r.writes.Patch(ctx, r.client, sandbox, func() {
		controllerutil.AddFinalizer(sandbox, agents.SandboxFinalizer)
		metav1.SetMetaDataAnnotation(&sandbox.ObjectMeta, agents.GuardHashAnnotation, hash)
	})
	return err == nil, err
}

// findPod returns the Sandbox's own Pod, or nil. Only a Sandbox that is about to
// create one, or has no use for one, takes the cache's word that there is none.
func (r *Reconciler) findPod(ctx context.Context, sandbox *agents.Sandbox) (*corev1.Pod, error) {
	key, pod := podKey(client.ObjectKeyFromObject(sandbox)), &corev1.Pod{}
	cached, err := r.podWrites.Get(ctx, r.client, key, pod)
	recorded := sandbox.Status.PodInfo.PodUID
	switch {
	case err != nil:
		return nil, err
	case cached && pod.UID == recorded:
		return pod, nil
	case pod.UID == "" && sandbox.DeletionTimestamp == nil && (sandbox.Status.Phase.Final() || (recorded == "" && lifecycle.Active(sandbox, r.Clock.Now()))):
		return nil, nil
	}
	pod = &corev1.Pod{}
	if err := r.live.Get(ctx, key, pod); err != nil || !metav1.IsControlledBy(pod, sandbox) {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}

func podKey(sandbox client.ObjectKey) client.ObjectKey {
	return client.ObjectKey{Namespace: sandbox.Namespace, Name: sandboxpod.PodName(sandbox.Namespace, sandbox.Name)}
}

func (r *Reconciler) writeStatus(ctx context.Context, sandbox *agents.Sandbox, status agents.SandboxStatus) error {
	if equality.Semantic.DeepEqual(sandbox.Status, status) {
		return nil
	}
	sandbox.Status = status
	return r.writes.UpdateStatus(ctx, r.client, sandbox)
}
