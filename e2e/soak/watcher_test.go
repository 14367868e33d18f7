package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// watcher shares nothing with Seedbed. It reads each cluster as its admin, past every fault of the links.
type watcher struct {
	fleet *devfleet.Fleet

	mu       sync.Mutex
	found    []string
	looks    int
	ended    sets.Set[string]
	firstPod map[string]types.UID
	seenPods sets.Set[types.UID]
	// moved names those that have been seen to execute on a second Seed.
	firstSeed map[string]string
	moved     sets.Set[string]
}

type sighting struct {
	spoke *devfleet.Cluster
	pod   corev1.Pod
}

func watch(fleet *devfleet.Fleet) *watcher {
	w := &watcher{
		fleet: fleet, ended: sets.New[string](), firstPod: map[string]types.UID{}, seenPods: sets.New[types.UID](), firstSeed: map[string]string{}, moved: sets.New[string](),
	}
	watching, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	go wait.UntilWithContext(watching, w.look, 300*time.Millisecond)
	return w
}

// executes goes by readiness, which the simulated warden takes from a Pod with no lease.
func executes(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func (s sighting) stillExecutes(ctx context.Context) bool {
	pod := &corev1.Pod{}
	return s.spoke.Client.Get(ctx, client.ObjectKeyFromObject(&s.pod), pod) == nil && pod.UID == s.pod.UID && executes(pod)
}

// look leaves out a cluster whose API server is down.
func (w *watcher) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	sandboxes, pods := &agents.SandboxList{}, map[string][]sighting{}
	_ = w.fleet.Hub().Client.List(ctx, sandboxes)
	for _, spoke := range w.fleet.Spokes() {
		list := &corev1.PodList{}
		_ = spoke.Client.List(ctx, list)
		for _, pod := range list.Items {
			if executes(&pod) {
				pods[pod.Name] = append(pods[pod.Name], sighting{spoke, pod})
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.looks++
	for i := range sandboxes.Items {
		w.checkStatus(&sandboxes.Items[i])
	}
	for name, all := range pods {
		w.checkPods(ctx, name, all)
	}
}

func (w *watcher) violate(format string, args ...any) {
	if violation := fmt.Sprintf(format, args...); !slices.Contains(w.found, violation) {
		w.found = append(w.found, violation)
	}
}

func (w *watcher) checkStatus(sandbox *agents.Sandbox) {
	status, ready := sandbox.Status, meta.FindStatusCondition(sandbox.Status.Conditions, "Ready")
	switch {
	case status.ObservedGeneration > sandbox.Generation,
		status.ObservedGeneration == sandbox.Generation && sandbox.Spec.Paused && ready != nil && ready.Status == metav1.ConditionTrue:
		w.violate("P3: %s claims generation %d, which its spoke has not acted on", sandbox.Name, status.ObservedGeneration)
	case status.Phase == agents.SandboxFailed && !strings.Contains(sandbox.Name, "expires"):
		w.violate("P5: %s has failed: %s", sandbox.Name, status.Message)
	case w.ended.Has(sandbox.Name) && !status.Phase.Final():
		w.violate("P2: %s had finished, and is %s", sandbox.Name, status.Phase)
	case status.Phase.Final():
		w.ended.Insert(sandbox.Name)
	}
}

func (w *watcher) checkPods(ctx context.Context, name string, all []sighting) {
	mayOverlap := strings.HasPrefix(name, "replace")
	// The lists were not of one moment. A Pod that executes before and after another is read overlaps with it.
	if !mayOverlap && len(all) > 1 && all[1].stillExecutes(ctx) && all[0].stillExecutes(ctx) {
		w.violate("P2: %s executes on %s and on %s", name, all[0].spoke.Name, all[1].spoke.Name)
	}
	for _, s := range all {
		if !mayOverlap && w.ended.Has(name) && !w.seenPods.Has(s.pod.UID) {
			w.violate("P2: %s had finished, and has a new Pod", name)
		}
		w.seenPods.Insert(s.pod.UID)
		w.firstPod[name], w.firstSeed[name] = cmp.Or(w.firstPod[name], s.pod.UID), cmp.Or(w.firstSeed[name], s.spoke.Name)
		if w.firstSeed[name] != s.spoke.Name {
			w.moved.Insert(name)
		}
		if strings.HasPrefix(name, "never-runs") && w.firstPod[name] != s.pod.UID {
			w.violate("P6: %s has had its Pod replaced", name)
		}
	}
}

func (w *watcher) violations() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.found)
}

func (w *watcher) figures() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	moved := map[string]int{}
	for name := range w.moved {
		moved[strings.Split(name, "-")[0]]++
	}
	return fmt.Sprintf("%d looks, seen on a second Seed %v", w.looks, moved)
}

// unsettled names what is not as its spec asks, on the hub or on a spoke.
func (w *watcher) unsettled() (names []string, err error) {
	sandboxes, stones, wanted := &agents.SandboxList{}, &seedbed.TombstoneList{}, sets.New[string]()
	err = errors.Join(w.fleet.Hub().Client.List(ctx, sandboxes), w.fleet.Hub().Client.List(ctx, stones))
	for _, stone := range stones.Items {
		names = append(names, "Tombstone of "+stone.Spec.Name)
	}
	for _, sandbox := range sandboxes.Items {
		condition := map[bool]string{false: "Ready", true: agents.ConditionPaused}[sandbox.Spec.Paused]
		if strings.Contains(sandbox.Name, "ends") {
			condition = "Finished"
		}
		if !meta.IsStatusConditionTrue(sandbox.Status.Conditions, condition) || sandbox.Status.ObservedGeneration != sandbox.Generation || sandbox.Spec.ShutdownTime != nil {
			names = append(names, sandbox.Name+": "+sandbox.Status.Message)
		}
		if !sandbox.Spec.Paused {
			wanted.Insert(sandbox.Labels[seedbed.SeedLabel] + " " + string(sandbox.Status.PodInfo.PodUID))
		}
	}
	found := sets.New[string]()
	for _, spoke := range w.fleet.Spokes() {
		pods := &corev1.PodList{}
		err = errors.Join(err, spoke.Client.List(ctx, pods))
		for _, pod := range pods.Items {
			found.Insert(spoke.Name + " " + string(pod.UID))
		}
	}
	return append(names, sets.List(wanted.SymmetricDifference(found))...), err
}

// versions has that of every Sandbox and Pod in every cluster.
func (w *watcher) versions() map[string]string {
	versions := map[string]string{}
	for _, cluster := range w.fleet.Clusters() {
		for kind, list := range map[string]client.ObjectList{"sandbox": &agents.SandboxList{}, "pod": &corev1.PodList{}} {
			Expect(cluster.Client.List(ctx, list)).To(Succeed())
			Expect(meta.EachListItem(list, func(item runtime.Object) error {
				obj := item.(client.Object)
				versions[cluster.Name+" "+kind+" "+obj.GetName()] = obj.GetResourceVersion()
				return nil
			})).To(Succeed())
		}
	}
	return versions
}
