// Package sandbox runs a spoke's copies of Sandboxes as Pods.
//
// It is not part of Seedbed's public Go API.
package sandbox

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/lifecycle"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes/status;sandboxes/finalizers,verbs=update
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=sandboxes.agents.kruise.io,verbs=get;update
// +kubebuilder:rbac:groups="",resources=pods;persistentvolumeclaims,verbs=get;list;watch;create;delete

const workers = 16

// Reconciler reconciles the Sandboxes that a hub has sent. Its cache holds no others.
type Reconciler struct {
	Clock clock.PassiveClock

	client   client.Client
	live     client.Reader
	writes   reconciling.Writes
	refusals reconciling.Refusals
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.client, r.live = mgr.GetClient(), mgr.GetAPIReader()
	return builder.ControllerManagedBy(mgr).
		For(&agents.Sandbox{}).
		Owns(&corev1.Pod{}).
		Owns(&corev1.PersistentVolumeClaim{}).
		WithOptions(reconciling.Options(workers)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	sandbox := &agents.Sandbox{}
	if current, err := r.writes.Get(ctx, r.client, req.NamespacedName, sandbox); !current {
		if sandbox.UID == "" {
			r.refusals.Forget(req.NamespacedName)
		}
		return reconciling.Outcome(0, err)
	}
	if guarded, err := r.guard(ctx, sandbox); !guarded {
		return reconciling.Outcome(0, err)
	}
	pod, err := r.findPod(ctx, sandbox)
	if err != nil {
		return reconcile.Result{}, err
	}
	if sandbox.DeletionTimestamp != nil && pod == nil {
		return reconciling.Outcome(0, r.finalize(ctx, sandbox))
	}

	facts := lifecycle.Facts{Sandbox: sandbox, Pod: pod, OutdatedClaims: r.outdatedClaims(ctx, sandbox, pod)}
	var retry time.Duration // what refused a Pod gives no event when it relents
	if lifecycle.NeedsPod(facts) {
		retry, facts.CreateError = r.refusals.Try(req.NamespacedName, fmt.Sprint(sandbox.UID, sandbox.Generation), r.Clock.Now(), func() (err error) {
			facts.Pod, err = r.createPod(ctx, sandbox)
			return err
		})
	}
	step := lifecycle.Next(facts, r.Clock.Now())
	if err := r.writeStatus(ctx, sandbox, step.Status); err != nil {
		return reconciling.Outcome(0, err)
	}
	if step.DeletePod {
		err = r.remove(ctx, pod)
	}
	return reconciling.Outcome(retry, err)
}

// guard adds the finalizer before anything is made. It returns false if there is nothing to do.
func (r *Reconciler) guard(ctx context.Context, sandbox *agents.Sandbox) (bool, error) {
	guarded := controllerutil.ContainsFinalizer(sandbox, agents.SandboxFinalizer)
	if guarded || sandbox.DeletionTimestamp != nil {
		return guarded, nil
	}
	err := r.writes.Patch(ctx, r.client, sandbox, func() { controllerutil.AddFinalizer(sandbox, agents.SandboxFinalizer) })
	return err == nil, err
}

// findPod returns the Sandbox's own Pod, or nil. Only a Sandbox that is about to
// create one, or has no use for one, takes the cache's word that there is none.
func (r *Reconciler) findPod(ctx context.Context, sandbox *agents.Sandbox) (*corev1.Pod, error) {
	pod, err := ownPod(ctx, r.client, sandbox)
	recorded, status := sandbox.Status.PodInfo.PodUID, &sandbox.Status
	switch {
	case err != nil, pod != nil && pod.UID == recorded:
		return pod, err
	case pod == nil && sandbox.DeletionTimestamp == nil && (status.Phase.Final() || (recorded == "" && !sandbox.Spec.Paused)):
		return nil, nil
	}
	return ownPod(ctx, r.live, sandbox)
}

func ownPod(ctx context.Context, reader client.Reader, sandbox *agents.Sandbox) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: sandbox.Namespace, Name: sandboxpod.PodName(sandbox.Namespace, sandbox.Name)}, pod)
	if apierrors.IsNotFound(err) || (err == nil && !metav1.IsControlledBy(pod, sandbox)) {
		return nil, nil
	}
	return pod, err
}

func (r *Reconciler) writeStatus(ctx context.Context, sandbox *agents.Sandbox, status agents.SandboxStatus) error {
	if equality.Semantic.DeepEqual(sandbox.Status, status) {
		return nil
	}
	sandbox.Status = status
	return r.writes.UpdateStatus(ctx, r.client, sandbox)
}
