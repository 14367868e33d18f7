package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podfields"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// newPod is a Pod that has been rendered and not yet created, together with what it was rendered from.
type newPod struct {
	pod      *corev1.Pod
	template *sandboxpod.Template
	spoke    sandboxpod.SpokeSettings
}

// renderPod renders the Sandbox's Pod with the spoke's present settings. The error is shown to the Sandbox's owner.
func (r *Reconciler) renderPod(ctx context.Context, sandbox *agents.Sandbox) (rendered newPod, err error) {
	settings, err := lookup.Datacenter(ctx, r.client, r.live, sandbox)
	if err != nil {
		return rendered, err
	}
	if rendered.template, err = sandboxpod.Parse(sandbox); err != nil {
		return rendered, err
	}
	sidecars := &corev1.ConfigMap{}
	if err := r.client.Get(ctx, r.Sidecars, sidecars); client.IgnoreNotFound(err) != nil {
		return rendered, err
	}
	network, err := r.planNetwork(ctx, sandbox, rendered.template.Metadata().Labels)
	if err != nil {
		return rendered, err
	} else if network.Obstacle != "" {
		return rendered, errors.New("the network rule cannot be guaranteed, because " + network.Obstacle)
	}
	rendered.spoke = sandboxpod.SpokeSettings{
		Datacenter: settings, Sidecars: sidecars.Data, Warden: r.Warden, Agent: r.Agent,
		Network: r.Network, NetworkRule: network.Rule, EgressRuleIsLikely: network.egressRuleIsLikely,
	}
	rendered.pod, err = rendered.template.Pod(rendered.spoke)
	return rendered, err
}

// createPod creates the Sandbox's PVCs and then its Pod. The error is shown to the Sandbox's owner.
func (r *Reconciler) createPod(ctx context.Context, sandbox *agents.Sandbox) (*corev1.Pod, error) {
	rendered, err := r.renderPod(ctx, sandbox)
	if err != nil {
		return nil, err
	}
	pod, template, spoke := rendered.pod, rendered.template, rendered.spoke
	if err := podfields.CheckByDryRun(ctx, r.client, pod); err != nil {
		return nil, cmp.Or(r.explainSecurityViolation(ctx, sandbox.Namespace, template, spoke), fmt.Errorf("cannot create Pod %s: %s", pod.Name, reconciler.StableMessage(err)))
	}
	if err := r.createPVCs(ctx, sandbox, template); err != nil {
		return nil, err
	}
	if pod, err = create(ctx, r, sandbox, "Pod", pod, &corev1.Pod{}); err != nil {
		return nil, cmp.Or(r.explainSecurityViolation(ctx, sandbox.Namespace, template, spoke), err)
	}
	return pod, nil
}

// explainSecurityViolation returns an error if a sidecar or a datacenter setting that the seedlet added violates the namespace's Pod security
// level. The API server's refusal would not say that the tenant's own template is not the cause.
func (r *Reconciler) explainSecurityViolation(ctx context.Context, name string, template *sandboxpod.Template, spoke sandboxpod.SpokeSettings) error {
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
		return client.IgnoreNotFound(err)
	}
	level := tenancy.LevelOf(namespace, psa.LevelPrivileged)
	if culprit := template.ExplainViolation(spoke, func(pod *corev1.Pod) string { return tenancy.PodSecurityViolation(level, pod) }); culprit != "" {
		return fmt.Errorf("%s: %s", culprit, tenancy.LevelHint)
	}
	return nil
}

// create creates an object, or returns the existing object of that name if it belongs to the Sandbox.
// It never takes over any other object.
func create[T client.Object](ctx context.Context, r *Reconciler, sandbox *agents.Sandbox, noun string, wanted, found T, options ...client.CreateOption) (T, error) {
	var none T
	key := client.ObjectKeyFromObject(wanted)
	err := r.client.Create(ctx, wanted, options...)
	if err == nil {
		return wanted, nil
	}
	if apierrors.IsAlreadyExists(err) {
		err = r.live.Get(ctx, key, found)
	}
	switch {
	case err != nil:
		return none, fmt.Errorf("cannot create %s %s: %s", noun, key.Name, reconciler.StableMessage(err))
	case !owns(sandbox, found):
		return none, fmt.Errorf("the spoke already has a %s %s that does not belong to this Sandbox: remove it there, or use another name for the Sandbox", noun, key.Name)
	}
	return found, nil
}

func owns(sandbox *agents.Sandbox, obj client.Object) bool {
	if _, isClaim := obj.(*corev1.PersistentVolumeClaim); isClaim {
		return obj.GetLabels()[seedbed.BindingIDLabel] == sandbox.Labels[seedbed.BindingIDLabel]
	}
	return metav1.IsControlledBy(obj, sandbox)
}

// removeFinalizer removes the finalizer once the Pod is gone. It keeps the PVCs, because someone other than the hub may have deleted the copy.
func (r *Reconciler) removeFinalizer(ctx context.Context, sandbox *agents.Sandbox) error {
	return client.IgnoreNotFound(r.writes.Patch(ctx, r.client, sandbox, func() {
		controllerutil.RemoveFinalizer(sandbox, agents.SandboxFinalizer)
	}))
}

// deletePod deletes a Pod with the given grace period, or else with its own. The period is at least one second, so that the Pod
// exists until the kubelet has stopped it.
func (r *Reconciler) deletePod(ctx context.Context, pod *corev1.Pod, grace *int64) error {
	if grace = cmp.Or(grace, pod.Spec.TerminationGracePeriodSeconds); grace != nil {
		grace = new(max(*grace, 1))
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, pod, &client.DeleteOptions{GracePeriodSeconds: grace}, client.Preconditions{UID: new(pod.UID)}))
}

// stopPod makes the kubelet stop a Pod, by giving it a deadline that has passed.
func (r *Reconciler) stopPod(ctx context.Context, pod *corev1.Pod) error {
	if ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0) == 1 {
		return nil
	}
	return r.podWrites.Patch(ctx, r.client, pod, func() { pod.Spec.ActiveDeadlineSeconds = new(int64(1)) })
}
