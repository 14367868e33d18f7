package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// The effects that the faults must cause. A run in which one of them was never seen has not tested it.
const (
	sawReplace      = "a failover in the mode Replace"
	sawFenced       = "a failover in the mode Fenced"
	sawDrainMove    = "a move by a drain"
	sawDrainHeld    = "a drain held by volumes"
	sawEviction     = "a pause by an eviction"
	sawCopyReplaced = "a deleted copy that came back paused"
	sawWake         = "a wake with a new Pod"
	sawClaim        = "a served claim"
	sawRetirement   = "a member retired after the hub went back in time"
)

// watcher shares no code with Seedbed. It reads each cluster as its admin, so no injected network fault affects it.
type watcher struct {
	*world
	stop context.CancelFunc

	mu      sync.Mutex
	found   []string
	samples int
	seen    map[string]sets.Set[string]
	// ended has the Sandboxes that have finished, and endedAs the same for one object in one epoch.
	ended, endedAs sets.Set[string]
	lastPod        map[string]observedPod
	seenPods       sets.Set[types.UID]
	// takenBy has the claim that each Sandbox of the pool went to.
	takenBy map[string]observedClaim
	data    dataWatch
}

type observedClaim struct {
	name  string
	epoch int32
}

type observedPod struct {
	spoke *devfleet.Cluster
	pod   corev1.Pod
}

func watch(world *world) *watcher {
	w := &watcher{
		world: world, seen: map[string]sets.Set[string]{}, ended: sets.New[string](), endedAs: sets.New[string](),
		lastPod: map[string]observedPod{}, seenPods: sets.New[types.UID](), takenBy: map[string]observedClaim{}, data: newDataWatch(),
	}
	watching, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	w.stop = func() { stop(); <-stopped }
	DeferCleanup(stop)
	go func() {
		defer close(stopped)
		wait.UntilWithContext(watching, w.sample, 300*time.Millisecond)
	}()
	return w
}

// executes reports whether a Pod is running. It uses readiness, which the simulated warden removes from a Pod with no lease.
func executes(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func (s observedPod) stillExecutes(ctx context.Context) bool {
	pod := &corev1.Pod{}
	return s.spoke.Client.Get(ctx, client.ObjectKeyFromObject(&s.pod), pod) == nil && pod.UID == s.pod.UID && executes(pod)
}

func reasonOf(sandbox *agents.Sandbox, conditionType string) string {
	if condition := meta.FindStatusCondition(sandbox.Status.Conditions, conditionType); condition != nil {
		return condition.Reason
	}
	return ""
}

// sample reads every cluster, except one whose API server is down.
func (w *watcher) sample(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	epoch, sandboxes, claims, pods := w.epoch.Load(), &agents.SandboxList{}, &agents.SandboxClaimList{}, map[string][]observedPod{}
	_ = w.hub().Client.List(ctx, sandboxes)
	_ = w.hub().Client.List(ctx, claims)
	steady := epoch%2 == 0 && epoch == w.epoch.Load()
	for _, spoke := range w.Spokes() {
		list := &corev1.PodList{}
		_ = spoke.Client.List(ctx, list, client.HasLabels{agents.CreatedByLabel})
		for _, pod := range list.Items {
			if executes(&pod) {
				pods[pod.Name] = append(pods[pod.Name], observedPod{spoke, pod})
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.samples++
	for i := range sandboxes.Items {
		if w.noteEffects(&sandboxes.Items[i]); steady {
			w.checkStatus(&sandboxes.Items[i], epoch)
		}
	}
	for name, all := range pods {
		w.checkPods(ctx, name, all)
	}
	for i := range claims.Items {
		w.checkClaim(&claims.Items[i], epoch)
	}
	w.checkData(ctx, sandboxes.Items, epoch)
}

func (w *watcher) violate(format string, args ...any) {
	if violation := fmt.Sprintf(format, args...); !slices.Contains(w.found, violation) {
		w.found = append(w.found, violation)
		record("%s", violation)
	}
}

func (w *watcher) saw(effect, name string) { w.seen[effect] = w.seen[effect].Union(sets.New(name)) }

func (w *watcher) noteEffects(sandbox *agents.Sandbox) {
	for effect, shows := range map[string]bool{
		sawDrainHeld:    reasonOf(sandbox, seedbed.WorkloadMovable) == seedbed.ReasonHoldsData && strings.HasPrefix(sandbox.Name, "never"),
		sawEviction:     reasonOf(sandbox, agents.ConditionInterrupted) == agents.ReasonPodLost,
		sawCopyReplaced: reasonOf(sandbox, agents.ConditionInterrupted) == agents.ReasonCopyLost,
		sawRetirement:   sandbox.Labels[seedbed.RetiredLabel] != "",
	} {
		if shows && !w.seen[effect].Has(sandbox.Name) {
			w.saw(effect, sandbox.Name)
		}
	}
}

func (w *watcher) checkStatus(sandbox *agents.Sandbox, epoch int32) {
	status, ready := sandbox.Status, meta.FindStatusCondition(sandbox.Status.Conditions, "Ready")
	object := fmt.Sprint(sandbox.UID, epoch)
	switch {
	case status.ObservedGeneration > sandbox.Generation,
		status.ObservedGeneration == sandbox.Generation && sandbox.Spec.Paused && ready != nil && ready.Status == metav1.ConditionTrue:
		w.violate("Truth: %s claims generation %d, which its spoke has not acted on, with the binding %s",
			sandbox.Name, status.ObservedGeneration, sandbox.Annotations[seedbed.BindingAnnotation])
	case status.Phase == agents.SandboxFailed && !w.mayFail(sandbox, epoch):
		w.violate("Missing information deletes nothing: %s has failed: %s", sandbox.Name, status.Message)
	case w.endedAs.Has(object) && !status.Phase.Final():
		w.violate("Once: %s had finished, and is %s", sandbox.Name, status.Phase)
	case status.Phase.Final():
		w.ended.Insert(sandbox.Name)
		w.endedAs.Insert(object)
	}
}

// mayFail reports whether a Sandbox's failure has a legitimate cause: the hub has gone back to before its copy was deleted or
// created. Nothing else removes the copy of a Sandbox that does not move, except the fault that deletes copies of Sandboxes
// with PVCs.
func (w *watcher) mayFail(sandbox *agents.Sandbox, epoch int32) bool {
	name := sandbox.Name
	last, hasRun := w.lastPod[name]
	stays := hasRun && strings.HasPrefix(name, "never") && last.spoke != w.drainable() && !w.wasDeleted(name) && !behaves(name, pvcBehaviours...)
	return behaves(name, "expires") || ofPool(name) || (epoch > 0 && reasonOf(sandbox, "Ready") == seedbed.ReasonCopyLost && !stays)
}

func (w *watcher) checkPods(ctx context.Context, name string, all []observedPod) {
	mayOverlap := strings.HasPrefix(name, "replace")
	// The lists were not taken at the same moment. So two Pods overlap only if one executes both before and after the other is
	// read.
	if !mayOverlap && len(all) > 1 && all[1].stillExecutes(ctx) && all[0].stillExecutes(ctx) {
		w.violate("Once: %s executes on %s and on %s", name, all[0].spoke.Name, all[1].spoke.Name)
	}
	// A hub that has gone back to before a Sandbox was placed cannot know that it has since run and been deleted.
	forgotten := w.epoch.Load() > 0 && w.wasDeleted(name)
	for _, s := range all {
		if w.seenPods.Has(s.pod.UID) {
			continue
		}
		last, hadPod := w.lastPod[name]
		w.lastPod[name] = s
		w.seenPods.Insert(s.pod.UID)
		if behaves(name, "offline") && s.pod.Labels[seedbed.NetworkKey] == "" {
			w.violate("Truth: %s has a network rule, and a Pod that executes without one", name)
		}
		switch {
		case forgotten:
		case !mayOverlap && w.ended.Has(name):
			w.violate("Once: %s had finished, and has a new Pod", name)
		case !hadPod:
		case behaves(name, "stores") && !w.cleaningUp.Load():
			w.violate("Once: %s has been started again unasked", name)
		case strings.HasPrefix(name, "never-runs") && last.spoke != w.drainable():
			w.violate("Spokes stand alone: %s has had its Pod replaced", name)
		case last.spoke == s.spoke && behaves(name, "sleeps"):
			w.saw(sawWake, name)
		case last.spoke == s.spoke:
		case last.spoke == w.drainable():
			w.saw(sawDrainMove, name)
		case mayOverlap:
			w.saw(sawReplace, name)
		case strings.HasPrefix(name, "fenced"):
			w.saw(sawFenced, name)
		}
	}
}

// checkClaim requires that no Sandbox goes to two claims. It allows the one exception that the manual states: etcd was rolled
// back before the first claim had reached the spoke, so that no trace of that claim was left anywhere.
func (w *watcher) checkClaim(claim *agents.SandboxClaim, epoch int32) {
	for _, name := range claim.Status.Sandboxes {
		first, taken := w.takenBy[name]
		rollback, wasSpare := w.spareAtRollback.Load(name)
		switch {
		case first.name == claim.Name:
		case !taken, wasSpare && first.epoch <= rollback.(int32):
			w.takenBy[name] = observedClaim{claim.Name, epoch}
			w.saw(sawClaim, claim.Name)
		default:
			w.violate("Sandbox %s went to the claims %s and %s", name, first.name, claim.Name)
		}
	}
}

func (w *watcher) violations() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.found)
}

// missed names the effects that were never seen.
func (w *watcher) missed() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc([]string{sawReplace, sawFenced, sawDrainMove, sawDrainHeld, sawEviction, sawCopyReplaced, sawWake, sawClaim, sawRetirement},
		func(effect string) bool { return len(w.seen[effect]) > 0 })
}

func (w *watcher) figures() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts := map[string]int{}
	for effect, names := range w.seen {
		counts[effect] = len(names)
	}
	return fmt.Sprintf("%d samples, %d volumes, seen %v", w.samples, w.data.followed, counts)
}
