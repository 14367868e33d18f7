package state

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// world is a hub whose Allocator is checked against sums that are recomputed from the stored objects.
type world struct {
	*hub
	// Each Seed has a plain node and a shared node. The datacenter "all" has both, and the datacenter "part" has only the shared
	// node.
	plain, shared map[string]int64
	excluded      map[string]string
	quota         map[string]int64
	created       int
}

const maxInPart, maxInNamespace = 2, 5

var namespaces = []string{"red", "blue"}

func (w *world) declare(t *rapid.T, name string) {
	w.excluded[name] = rapid.SampledFrom(append(namespaces, "none")).Draw(t, "closed to")
	w.setSeed(seedtest.New(name, fmt.Sprintf(`datacenters: {
  all: {namespaceSelector: {matchExpressions: [{key: name, operator: NotIn, values: [%s]}]}},
  part: {nodeSelector: {pool: shared}, maxWorkloads: %d}}`, w.excluded[name], maxInPart),
		seedtest.Node("plain", fmt.Sprint("cpu=", w.plain[name]), nil),
		seedtest.Node("shared", fmt.Sprint("cpu=", w.shared[name]), map[string]string{"pool": "shared"})))
}

// sums returns the allocated CPUs and the number of workloads for each Seed, slot and namespace.
func (w *world) sums() (cpus, count map[string]int64) {
	cpus, count = map[string]int64{}, map[string]int64{}
	for _, sandbox := range w.stored {
		if b, bound := binding.Of(sandbox); bound && sandbox.Status.Phase != agents.SandboxFailed {
			for _, key := range []string{b.Seed, b.Seed + "/" + b.Datacenter, sandbox.Namespace} {
				cpus[key] += b.Demand[corev1.ResourceCPU] / 1000
				count[key]++
			}
		}
	}
	return cpus, count
}

func (w *world) checkLimits(t *rapid.T) {
	g := NewWithT(t)
	cpus, count := w.sums()
	for name := range w.seeds {
		g.Expect(cpus[name]).To(BeNumerically("<=", w.plain[name]+w.shared[name]), name)
		g.Expect(cpus[name+"/part"]).To(BeNumerically("<=", w.shared[name]), name)
		g.Expect(count[name+"/part"]).To(BeNumerically("<=", maxInPart), name)
	}
	for _, name := range namespaces {
		g.Expect(cpus[name]).To(BeNumerically("<=", w.quota[name]), name)
		g.Expect(count[name]).To(BeNumerically("<=", maxInNamespace), name)
	}
}

// checkSettled detects leaked capacity, and workloads that should have been requeued.
func (w *world) checkSettled(t *rapid.T) {
	g := NewWithT(t)
	w.settle()
	w.checkLimits(t)
	cpus, count := w.sums()
	for _, name := range namespaces {
		use := w.NamespaceUsage(name)
		g.Expect([]int64{use[corev1.ResourceCPU] / 1000, use[resources.Workloads]}).To(Equal([]int64{cpus[name], count[name]}))
	}
	version := w.version
	w.restart()
	w.settle()
	g.Expect(w.version).To(Equal(version), "a restarted hub placed a workload that had been left pending")
}

func (w *world) drawWorkload(t *rapid.T) string {
	if len(w.stored) == 0 {
		t.Skip("there is no workload yet")
	}
	return rapid.SampledFrom(slices.Sorted(maps.Keys(w.stored))).Draw(t, "workload")
}

func (w *world) events() map[string]func(*rapid.T) {
	cpus := rapid.IntRange(0, 4)
	return map[string]func(*rapid.T){
		"create": func(t *rapid.T) {
			for range rapid.IntRange(1, 4).Draw(t, "burst") {
				w.created++
				w.create(rapid.SampledFrom(namespaces).Draw(t, "namespace"), fmt.Sprint(w.created), rapid.IntRange(0, 2).Draw(t, "priority"), cpus.Draw(t, "cpus"))
			}
		},
		"resize or resume": func(t *rapid.T) {
			w.edit(w.drawWorkload(t), func(s *agents.Sandbox) {
				s.Generation, s.Spec.Paused, s.Spec.Template.Raw = s.Generation+1, false, template(cpus.Draw(t, "cpus"))
			})
		},
		"pause": func(t *rapid.T) {
			w.edit(w.drawWorkload(t), func(s *agents.Sandbox) {
				s.Generation, s.Spec.Paused = s.Generation+1, true
				if b, bound := binding.Of(s); bound {
					b.Generation, b.Demand = s.Generation, nil
					b.Attach(s)
				}
			})
		},
		"finish": func(t *rapid.T) {
			w.edit(w.drawWorkload(t), func(s *agents.Sandbox) { s.Status.Phase = agents.SandboxFailed })
		},
		"touch":  func(t *rapid.T) { w.edit(w.drawWorkload(t), func(*agents.Sandbox) {}) },
		"delete": func(t *rapid.T) { w.delete(w.drawWorkload(t)) },
		"catch up": func(t *rapid.T) {
			for range rapid.IntRange(0, len(w.hub.events)).Draw(t, "events") {
				w.catchUp()
			}
		},
		"relist": func(*rapid.T) {
			for _, name := range slices.Sorted(maps.Keys(w.cached)) {
				w.Observe("Sandbox", workload.Sandboxes.Wrap(w.cached[name]), false)
			}
		},
		"reconcile": func(t *rapid.T) {
			order := rapid.Permutation(sets.List(w.enqueued)).Draw(t, "order")
			for _, name := range order[rapid.IntRange(0, len(order)).Draw(t, "left out"):] {
				w.reconcile(name)
			}
		},
		"close or open": func(t *rapid.T) { w.declare(t, rapid.SampledFrom([]string{"east", "west"}).Draw(t, "seed")) },
		"crash":         func(*rapid.T) { w.restart() },
		"":              w.checkLimits,
	}
}

func TestNoOrderOfEventsOverallocatesOrViolatesANamespaceSelector(t *testing.T) {
	bindings := 0
	rapid.Check(t, func(t *rapid.T) {
		w := &world{hub: newHub(), plain: map[string]int64{}, shared: map[string]int64{}, excluded: map[string]string{}, quota: map[string]int64{}}
		for _, name := range []string{"east", "west"} {
			w.plain[name], w.shared[name] = rapid.Int64Range(1, 4).Draw(t, "plain"), rapid.Int64Range(1, 4).Draw(t, "shared")
			w.declare(t, name)
		}
		for _, name := range namespaces {
			w.quota[name] = rapid.Int64Range(2, 12).Draw(t, "quota")
			w.setQuota(name, fmt.Sprintf(`{hard: {cpu: %d}, maxWorkloads: %d}`, w.quota[name], maxInNamespace))
		}
		w.onBind = func(sandbox *agents.Sandbox, given scheduler.Allocation) {
			bindings++
			held, bound := binding.Of(sandbox)
			if (!bound || !resources.Fits(given.Demand, held.Demand)) && given.Datacenter == "all" && w.excluded[given.Seed] == sandbox.Namespace {
				t.Fatalf("%s was let into %s", sandbox.Name, given.Slot)
			}
		}
		for range 3 {
			t.Repeat(w.events())
			w.checkSettled(t)
		}
	})
	NewWithT(t).Expect(bindings).To(BeNumerically(">", 0))
}
