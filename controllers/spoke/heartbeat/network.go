package heartbeat

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/netcheck"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/render/networkpod"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;create;delete,namespace=seedbed-system

// An API server accepts a NetworkPolicy whether or not anything enforces it, so only traffic can tell. The probe is a Pod beside the seedlet
// that runs the check of a Sandbox's network rule.

const (
	probeName  = "seedbed-network-probe"
	probeLabel = "seedbed.dev/network-probe"
	// checkTimeout allows for a network plugin that applies a policy to a new Pod only after a delay. probeTimeout adds the Pod's start.
	checkTimeout, probeTimeout = 20 * time.Second, 90 * time.Second
)

// reprobeAfter has the time until the next probe, by the last one's result.
var reprobeAfter = map[metav1.ConditionStatus]time.Duration{metav1.ConditionTrue: time.Hour, metav1.ConditionFalse: 5 * time.Minute, metav1.ConditionUnknown: 15 * time.Second}

// NetworkProbe configures the probe of the network plugin.
type NetworkProbe struct {
	networkpod.Options
	Isolation isolation.Options
	// Seedlet names this process's Pod, like which the probe's Pod is scheduled.
	Seedlet client.ObjectKey
}

// probeNetwork keeps enforcement current until ctx ends.
func (r *Reconciler) probeNetwork(ctx context.Context, changed func()) {
	for r.Network.Image != "" && !r.Network.Simulated && ctx.Err() == nil {
		result := r.probeOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		r.enforcement.Store(&result)
		changed()
		select {
		case <-time.After(reprobeAfter[result.Status]):
		case <-ctx.Done():
		}
	}
}

func (r *Reconciler) probeOnce(ctx context.Context) conditions.Cause {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch end, err := r.runProbe(ctx); {
	case err != nil:
		return notProbed(reconciler.StableMessage(err))
	case end.ExitCode == 0:
		return conditions.True(seedbed.ReasonProbeBlocked)
	case strings.Contains(end.Message, netcheck.ErrNotBlocked.Error()):
		return conditions.False(seedbed.ReasonProbeNotBlocked, "A NetworkPolicy did not block a probe's connection. Unless another policy in namespace %s allows that, the network plugin "+
			"does not enforce NetworkPolicy, and tenants' Pods can reach each other, the API server and the cloud's metadata service. docs/admins/platforms.md says what to turn on", r.Network.Seedlet.Namespace)
	default:
		return notProbed(text.Join("its Pod has failed", strings.TrimSpace(end.Message)))
	}
}

func notProbed(cause string) conditions.Cause {
	return conditions.Cause{Status: metav1.ConditionUnknown, Reason: seedbed.ReasonNotProbed, Message: text.Message(text.Join("The probe of the network plugin has no result", cause))}
}

// runProbe returns how the probe's container has ended. The objects have fixed names, so that a crash leaves at most one of each behind.
func (r *Reconciler) runProbe(ctx context.Context) (end *corev1.ContainerStateTerminated, err error) {
	seedlet := &corev1.Pod{}
	if err := r.live.Get(ctx, r.Network.Seedlet, seedlet); err != nil {
		return nil, fmt.Errorf("the seedlet's own Pod cannot be read: %w", err)
	}
	policy, pod := r.Network.objects(seedlet)
	for _, obj := range []client.Object{policy, pod} {
		if err := r.removeProbe(ctx, obj); err != nil {
			return nil, err
		}
		if err := r.client.Create(ctx, obj); err != nil {
			return nil, err
		}
		defer func() { _ = r.removeProbe(context.WithoutCancel(ctx), obj) }() // The next probe tries again.
	}
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		err := r.live.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		end = podstatus.Container(pod, "probe").State.Terminated
		return end != nil, err
	})
	if _, obstacle := podstatus.Obstacle(pod); err != nil {
		return nil, fmt.Errorf("its Pod did not finish: %s", cmp.Or(obstacle, err.Error()))
	}
	return end, nil
}

// removeProbe deletes the probe's object of that kind and name, if it has the probe's label.
func (r *Reconciler) removeProbe(ctx context.Context, like client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, reconciler.Timeout)
	defer cancel()
	found := like.DeepCopyObject().(client.Object)
	found.SetLabels(nil)
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(like), found); err != nil || found.GetLabels()[probeLabel] == "" {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, found, client.GracePeriodSeconds(0), client.Preconditions{UID: new(found.GetUID())}))
}

func (p NetworkProbe) objects(seedlet *corev1.Pod) (*networkingv1.NetworkPolicy, *corev1.Pod) {
	check, like := netcheck.Check{}, seedlet.Spec.Containers[0]
	metadata := metav1.ObjectMeta{
		Namespace: seedlet.Namespace, Name: probeName, Labels: labels.Set{probeLabel: "true"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: seedlet.Name, UID: seedlet.UID}},
	}
	return &networkingv1.NetworkPolicy{ObjectMeta: *metadata.DeepCopy(), Spec: isolation.ProbePolicy(p.Isolation, metadata.Labels, check)},
		&corev1.Pod{ObjectMeta: metadata, Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false),
			NodeSelector: seedlet.Spec.NodeSelector, Tolerations: seedlet.Spec.Tolerations, ImagePullSecrets: seedlet.Spec.ImagePullSecrets, SecurityContext: seedlet.Spec.SecurityContext,
			Containers: []corev1.Container{{
				Name: "probe", Image: p.Image, Command: networkpod.Command(p.Options, checkTimeout, check.String()),
				SecurityContext: like.SecurityContext, Resources: like.Resources, TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			}},
		}}
}

// describeNetwork puts the latest result in the status. The capability stays as it was while there is none, because each Pod with a rule
// still makes its own check.
func (r *Reconciler) describeNetwork(before seedbed.NetworkEnforcement, status *seedbed.SeedletStatus) {
	result, capability := r.enforcement.Load(), &status.Capabilities.NetworkPolicy
	switch {
	case r.Network.Image == "":
		result = new(notProbed("it needs the chart values network.isolate and egressProxy.enabled"))
	case r.Network.Simulated:
		*capability = seedbed.NetworkSimulated
		result = &conditions.Cause{Status: metav1.ConditionTrue, Reason: seedbed.ReasonSimulated, Message: "The spoke's nodes are simulated. It counts as enforcing NetworkPolicy, but nothing is blocked"}
	case result == nil:
		if *capability = before; meta.FindStatusCondition(status.Conditions, seedbed.SeedletNetworkPolicy) != nil {
			return
		}
		result = new(notProbed("it is still running"))
	default:
		*capability = map[metav1.ConditionStatus]seedbed.NetworkEnforcement{
			metav1.ConditionTrue: seedbed.NetworkEnforced, metav1.ConditionFalse: seedbed.NetworkNotEnforced, metav1.ConditionUnknown: before,
		}[result.Status]
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: seedbed.SeedletNetworkPolicy, Status: result.Status, Reason: result.Reason, Message: result.Message, LastTransitionTime: metav1.NewTime(r.Clock.Now()),
	})
}
