// Package sandbox runs the copies of Sandboxes on a spoke. It creates each Sandbox's PVCs and Pod (createPod, in pod.go),
// and writes the copy's status. spoke/lifecycle makes the decisions, and internal/render/sandboxpod builds the Pod.
package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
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
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podclient"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/internal/render/networkpod"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/spoke/activity"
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

// workers is large, so that timers still fire while many workers wait for wardens that do not answer.
const workers = 64

// Reconciler reconciles the Sandboxes that a hub has sent. Its cache holds no other Sandboxes.
type Reconciler struct {
	// Sidecars names the ConfigMap that configures the sidecars.
	Sidecars client.ObjectKey
	Warden   wardenpod.Options
	Agent    agentpod.Options
	Network  networkpod.Options
	// PodAddresses is as in isolation.Options.
	PodAddresses []netip.Addr
	// Activity knows which Sandboxes are in use, and DialAgent connects to the API of a Sandbox's agent.
	Activity  *activity.Tracker
	DialAgent func(context.Context, link.Port) (net.Conn, error)
	Clock     clock.PassiveClock

	client    client.Client
	live      client.Reader
	writes    reconciler.WriteTracker
	podWrites reconciler.WriteTracker
	refusals  reconciler.WriteBackoff
	hooks     hookRunner
	probes    probeRunner
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.client, r.live = mgr.GetClient(), mgr.GetAPIReader()
	r.hooks.config = mgr.GetConfig()
	r.probes.exec = func(ctx context.Context, pod client.ObjectKey, container string, command []string, stdout io.Writer) error {
		return podclient.Exec(ctx, mgr.GetConfig(), pod, container, command, stdout)
	}
	return builder.ControllerManagedBy(mgr).
		For(&agents.Sandbox{}).
		Owns(&corev1.Pod{}).
		Watches(&corev1.PersistentVolumeClaim{}, handler.EnqueueRequestsFromMapFunc(r.requestsForPVC)).
		Watches(&networkingv1.NetworkPolicy{}, handler.EnqueueRequestsFromMapFunc(r.requestsForPolicy), builder.WithPredicates(reconciler.Changes(nil))).
		WatchesRawSource(reconciler.Source(r.hooks.start)).
		WatchesRawSource(reconciler.Source(r.startSleepSources)).
		WithOptions(reconciler.Options(workers)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	sandbox := &agents.Sandbox{}
	if current, err := r.writes.Get(ctx, r.client, req.NamespacedName, sandbox); !current {
		if sandbox.UID == "" {
			r.forget(req.NamespacedName)
		}
		return reconciler.Result(0, err)
	}
	if hasFinalizer, err := r.ensureFinalizer(ctx, sandbox); !hasFinalizer {
		return reconciler.Result(0, err)
	}
	pod, err := r.findPod(ctx, sandbox)
	if err != nil {
		return reconcile.Result{}, err
	}
	pvcs, err := lookup.PVCs(ctx, r.client, sandbox)
	if err != nil {
		return reconciler.Result(0, err)
	}
	if sandbox.DeletionTimestamp != nil && pod == nil {
		return reconciler.Result(0, r.removeFinalizer(ctx, sandbox))
	}

	observed := lifecycle.Observation{Sandbox: sandbox, Pod: pod, PVCs: lookup.UIDs(pvcs), Outdated: lifecycle.Outdated(sandbox, pod), Activity: r.Activity.Observe(req.NamespacedName)}
	observed.OutdatedPVCs, observed.UnusedPVCs = comparePVCs(sandbox, pod, pvcs)
	if err := r.extendDeadline(ctx, observed); err != nil {
		return reconciler.Result(0, err)
	}
	r.observeProbes(&observed)
	observed = r.decideSleep(ctx, observed)
	if err := r.reconcileNetwork(ctx, &observed); err != nil {
		return reconciler.Result(0, err)
	}
	retry, err := r.reconcilePod(ctx, &observed)
	if err != nil {
		return reconciler.Result(0, err)
	}
	r.observeUpgrade(ctx, &observed)
	r.observePod(ctx, &observed)
	step := lifecycle.Next(observed, r.Clock.Now())
	r.Activity.Publish(req.NamespacedName, sandbox.Labels[seedbed.BindingIDLabel], step.Wakefulness, step.IdleSince)
	if err := r.writeStatus(ctx, sandbox, step.Status); err != nil {
		return reconciler.Result(0, err)
	}
	return reconciler.Result(reconciler.Soonest(retry, step.RequeueAfter), r.applyStep(ctx, observed.Pod, step))
}

// forget drops what the controller has in memory about a Sandbox that no longer exists.
func (r *Reconciler) forget(key client.ObjectKey) {
	r.refusals.Forget(key)
	r.hooks.forget(key)
	r.probes.forget(key)
	r.Activity.Forget(key)
	r.podWrites.Forget(podKey(key))
}

// reconcilePod creates the Pod, or updates it in place. No event announces that a quota or a webhook has stopped refusing
// those writes, so the result says when to try again.
func (r *Reconciler) reconcilePod(ctx context.Context, observed *lifecycle.Observation) (retry time.Duration, err error) {
	sandbox, now := observed.Sandbox, r.Clock.Now()
	switch {
	case lifecycle.NeedsPod(*observed, now):
		retry, observed.CreateError = r.refusals.Try(client.ObjectKeyFromObject(sandbox), fmt.Sprint(sandbox.UID, sandbox.Generation), now, func() (err error) {
			observed.Pod, err = r.createPod(ctx, sandbox)
			return err
		})
	case observed.Outdated:
		observed.Update = lifecycle.Progress{Reason: agents.ReasonInplaceUpdating, Message: "The Pod is replaced once the Sandbox has resumed"}
	case lifecycle.Alive(observed.Pod) && !sandbox.Status.Phase.Final():
		return r.updatePod(ctx, observed)
	}
	return retry, nil
}

// extendDeadline moves the timers of a Sandbox that must be kept for a while after its pauseTime. It writes
// the same fields as OpenKruise's controller, so that the hub treats both runtimes alike.
func (r *Reconciler) extendDeadline(ctx context.Context, observed lifecycle.Observation) error {
	sandbox, now := observed.Sandbox, r.Clock.Now()
	until := lifecycle.ReservedUntil(sandbox, now)
	if until == nil || lifecycle.PostponesPauseTime(observed, now) {
		return nil
	}
	return r.writes.Patch(ctx, r.client, sandbox, func() {
		sandbox.Spec.Paused, sandbox.Spec.PauseTime, sandbox.Spec.ShutdownTime = true, until, until
	})
}

// applyStep deletes or stops the Pod, or gives its warden an order. Each must wait until the status is stored.
func (r *Reconciler) applyStep(ctx context.Context, pod *corev1.Pod, step lifecycle.Step) error {
	switch {
	case step.DeletePod:
		return r.deletePod(ctx, pod, step.GracePeriodSeconds)
	case step.StopPod:
		return r.stopPod(ctx, pod)
	case step.Order != nil:
		return r.podWrites.Patch(ctx, r.client, pod, func() { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, wardenapi.OrderAnnotation, step.Order.String()) })
	}
	return nil
}

// ensureFinalizer adds the finalizer before a Pod is created, together with the hash of the template fields that cannot
// change in place. It returns false if the reconcile should end.
func (r *Reconciler) ensureFinalizer(ctx context.Context, sandbox *agents.Sandbox) (bool, error) {
	hasFinalizer := controllerutil.ContainsFinalizer(sandbox, agents.SandboxFinalizer)
	if sandbox.DeletionTimestamp != nil {
		return hasFinalizer, nil
	}
	stamped := sandbox.Annotations[agents.GuardHashAnnotation]
	hash := stamped
	if sandbox.Status.PodInfo.PodUID == "" {
		if template, err := sandboxpod.Parse(sandbox); err == nil {
			hash = template.Record().ImmutableHash
		}
	}
	if hasFinalizer && hash == stamped {
		return true, nil
	}
	err := r.writes.Patch(ctx, r.client, sandbox, func() {
		controllerutil.AddFinalizer(sandbox, agents.SandboxFinalizer)
		metav1.SetMetaDataAnnotation(&sandbox.ObjectMeta, agents.GuardHashAnnotation, hash)
	})
	return err == nil, err
}

// findPod returns the Sandbox's own Pod, or nil. If the cache has no such Pod, a live read confirms that, unless the Sandbox
// has finished or is about to create its Pod. A lagging cache must not make a Pod look lost.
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
