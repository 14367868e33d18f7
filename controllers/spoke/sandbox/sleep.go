package sandbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
)

// agentTimeout is how long an agent may take to answer the controller.
const agentTimeout = 3 * time.Second

// startSleepSources lets keep-awake streams and probes enqueue their Sandboxes.
func (r *Reconciler) startSleepSources(ctx context.Context, queue reconciler.Queue) {
	enqueue := func(key client.ObjectKey) { queue.Add(reconcile.Request{NamespacedName: key}) }
	r.Activity.Start(enqueue, r.Clock.Now)
	r.probes.start(ctx, enqueue)
}

// observeProbes starts or stops the Sandbox's probes, and adds their results to the observation.
func (r *Reconciler) observeProbes(observed *lifecycle.Observation) {
	key := client.ObjectKeyFromObject(observed.Sandbox)
	if !lifecycle.RunsProbes(*observed, r.Clock.Now()) {
		r.probes.forget(key)
		return
	}
	template, err := sandboxpod.Parse(observed.Sandbox)
	if err != nil {
		r.probes.forget(key)
		return
	}
	probes := slices.Clone(observed.Sandbox.Spec.Probes)
	for i := range probes {
		probes[i].ContainerName = cmp.Or(probes[i].ContainerName, template.FirstContainer())
	}
	observed.Probes = r.probes.results(key, observed.Pod.UID, probes)
}

// decideSleep returns the observation after lifecycle.WithSleep. It asks the agent about its commands only when the Sandbox would go to
// sleep. An agent that does not answer counts as busy.
func (r *Reconciler) decideSleep(ctx context.Context, observed lifecycle.Observation) lifecycle.Observation {
	now := r.Clock.Now()
	decided := lifecycle.WithSleep(observed, now)
	if decided.Sandbox.Status.Sleep.Count == observed.Sandbox.Status.Sleep.Count {
		return decided
	}
	if _, hasAgent := agentpod.Of(observed.Pod); !hasAgent {
		return decided
	}
	commands, err := callAgent[agentapi.Activity](ctx, r, observed.Pod, agentapi.ActivityPath)
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot ask the agent whether it runs a command", "cause", err.Error())
	}
	observed.Activity = observed.Activity.WithCommandAt(now.Add(-max(commands.IdleFor, 0)))
	return lifecycle.WithSleep(observed, now)
}

// callAgent returns the answer of the Pod's agent to a GET.
func callAgent[T any](ctx context.Context, r *Reconciler, pod *corev1.Pod, path string) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	conn, err := r.DialAgent(ctx, link.Port{Namespace: pod.Namespace, BindingID: pod.Labels[seedbed.BindingIDLabel]})
	if err != nil {
		return answer, err
	}
	return agentapi.Get[T](ctx, conn, path)
}
