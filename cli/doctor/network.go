package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/podstatus"
)

// An API server accepts a NetworkPolicy whether or not anything enforces it, so only traffic can tell. The probe runs two Pods of
// the seedlet's image, which both connect to the seedlet. A policy denies one of them all egress. The other is the control.

const (
	probeLabel = "seedbed.dev/network-probe"
	// probeTimeout includes the time to schedule and start the Pods.
	probeTimeout   = 90 * time.Second
	cleanupTimeout = 15 * time.Second
	// seedletHealthPort is open in every ready seedlet.
	seedletHealthPort = "8081"
)

func (d *Doctor) checkNetworkPolicy(ctx context.Context) ([]Result, error) {
	const unknown = "Whether the network plugin enforces NetworkPolicy is not known, because "
	seedlets, err := d.readySeedlets(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(seedlets) == 0:
		return oneResult(Unknown, "", unknown+"the probe needs a ready seedlet Pod.")
	case slices.Contains(seedlets[0].Spec.Containers[0].Args, "--isolate=false"):
		return oneResult(Warning, "To isolate them, set the chart value network.isolate.", "Tenants' Pods are not isolated.")
	case d.ReadOnly:
		return oneResult(Unknown, "", unknown+"--read-only leaves the probe out.")
	}
	others := &networkingv1.NetworkPolicyList{}
	if err := d.Cluster.List(ctx, others, client.InNamespace(seedlets[0].Namespace)); err != nil {
		return nil, err
	}
	others.Items = slices.DeleteFunc(others.Items, func(policy networkingv1.NetworkPolicy) bool { return policy.Labels[probeLabel] != "" })
	switch blocked, err := d.probeNetwork(ctx, &seedlets[0]); {
	case err != nil:
		return oneResult(Unknown, "", unknown+"%v.", err)
	case blocked:
		return oneResult(OK, "", "The network plugin enforces NetworkPolicy: it blocked a probe's connection.")
	case len(others.Items) > 0:
		return oneResult(Warning, "Unless that policy allows the connection, the plugin does not enforce NetworkPolicy, and tenants are not isolated.",
			"A NetworkPolicy did not block a probe's connection to the seedlet. The namespace also has the policy %s.", others.Items[0].Name)
	}
	return oneResult(Failed, "Turn on the plugin's support for NetworkPolicy, or install a plugin that has it. docs/admins/platforms.md says how for each platform.",
		"The network plugin does not enforce NetworkPolicy, so tenants' Pods can reach each other, the API server and the cloud's metadata service.")
}

// probeNetwork reports whether a NetworkPolicy blocks a connection that works without it.
func (d *Doctor) probeNetwork(ctx context.Context, seedlet *corev1.Pod) (blocked bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	name := "seedbed-network-probe-" + rand.String(5)
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: seedlet.Namespace, Name: name, Labels: map[string]string{probeLabel: name}},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{probeLabel: name + "-" + AwaitBlocked}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
		},
	}
	if err := d.Cluster.Create(ctx, policy); err != nil {
		return false, fmt.Errorf("the probe's policy cannot be created: %w", err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		// The policy owns the Pods.
		if failure := d.Cluster.Delete(ctx, policy, client.PropagationPolicy(metav1.DeletePropagationBackground)); failure != nil {
			err = fmt.Errorf("NetworkPolicy %s/%s was left behind: %w", policy.Namespace, name, failure)
		}
	}()
	control, denied := probePod(seedlet, policy, AwaitOpen), probePod(seedlet, policy, AwaitBlocked)
	if err := cmp.Or(d.Cluster.Create(ctx, control), d.Cluster.Create(ctx, denied)); err != nil {
		return false, fmt.Errorf("the probe's Pods cannot be created: %w", err)
	}
	if connected, err := d.awaitProbe(ctx, control); !connected {
		return false, cmp.Or(err, errors.New("a Pod cannot reach the seedlet even without the probe's policy"))
	}
	return d.awaitProbe(ctx, denied)
}

// probePod returns a Pod that runs where and as the seedlet does, and waits for its connection to the seedlet to be open or blocked.
func probePod(seedlet *corev1.Pod, owner *networkingv1.NetworkPolicy, state string) *corev1.Pod {
	name, like := owner.Name+"-"+state, seedlet.Spec.Containers[0]
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.Namespace, Name: name, Labels: map[string]string{probeLabel: name},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy", Name: owner.Name, UID: owner.UID}},
		},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false), ActiveDeadlineSeconds: new(int64(probeTimeout.Seconds())),
			NodeSelector: seedlet.Spec.NodeSelector, Tolerations: seedlet.Spec.Tolerations, ImagePullSecrets: seedlet.Spec.ImagePullSecrets, SecurityContext: seedlet.Spec.SecurityContext,
			Containers: []corev1.Container{{
				Name: "probe", Image: like.Image, ImagePullPolicy: like.ImagePullPolicy, SecurityContext: like.SecurityContext, Resources: like.Resources,
				Args: []string{ProbeCommand, state, net.JoinHostPort(seedlet.Status.PodIP, seedletHealthPort)},
			}},
		},
	}
}

// awaitProbe waits until a probe's Pod has ended, and reports whether it saw the state that it waited for.
func (d *Doctor) awaitProbe(ctx context.Context, pod *corev1.Pod) (seen bool, err error) {
	var end *corev1.ContainerStateTerminated
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := d.Cluster.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		end = podstatus.Container(pod, "probe").State.Terminated
		return end != nil, err
	})
	switch _, obstacle := podstatus.Obstacle(pod); {
	case err != nil:
		return false, fmt.Errorf("the probe's Pod did not finish: %s", cmp.Or(obstacle, err.Error()))
	case end.ExitCode != 0 && end.ExitCode != probeMissedCode:
		return false, fmt.Errorf("the probe exited with code %d, as it does in the image of an older seedlet", end.ExitCode)
	}
	return end.ExitCode == 0, nil
}
