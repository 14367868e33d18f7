package state

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// maxKeys limits the number of phases, and of condition types, in a summary, because spokes can report arbitrary values.
const maxKeys = 32

type dimension int

const (
	byKind dimension = iota
	byPhase
	byCondition
	byDatacenter
	byWaitingReason
)

// counter identifies one count that a workload contributes to.
type counter struct {
	dimension dimension
	kind      string
	name      string
	status    metav1.ConditionStatus
}

// contribution lists the counts that one workload adds to.
type contribution struct {
	seed string
	// The counters are interned to save memory, because most workloads have the same counters.
	counters []unique.Handle[counter]
}

type counts map[counter]int64

// Totals keeps running counts of the hub's workloads, for the status of the Seeds and the Fleet. It is safe for concurrent use.
type Totals struct {
	// Changed publishes each Seed whose totals change. For workloads that have no Seed, it publishes workload.NoSeed.
	Changed notify.Topic[string]

	mu            sync.Mutex
	contributions map[types.UID]contribution
	seeds         map[string]counts
	fleet         counts
}

// NewTotals returns empty Totals.
func NewTotals() *Totals {
	return &Totals{contributions: map[types.UID]contribution{}, seeds: map[string]counts{}, fleet: counts{}}
}

// Observe records a workload as the hub's cache shows it.
func (t *Totals) Observe(kind string, w workload.Workload, gone bool) {
	var next contribution
	if !gone {
		next = contributionOf(kind, w)
	}
	uid := w.Object().GetUID()

	t.mu.Lock()
	old := t.contributions[uid]
	t.add(old, -1)
	t.add(next, 1)
	if gone {
		delete(t.contributions, uid)
	} else {
		t.contributions[uid] = next
	}
	t.mu.Unlock()

	if old.seed != next.seed {
		t.Changed.Publish(old.seed)
	}
	if old.seed != next.seed || !slices.Equal(old.counters, next.counters) {
		t.Changed.Publish(next.seed)
	}
}

// Seed returns a Seed's totals, and its number of workloads in each datacenter.
func (t *Totals) Seed(name string) (seedbed.Totals, map[string]int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seeds[name].totals(), t.seeds[name].byName(byDatacenter)
}

// Fleet returns the totals of all workloads, and the number of waiting workloads for each reason.
func (t *Totals) Fleet() (seedbed.Totals, map[string]int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fleet.totals(), t.fleet.byName(byWaitingReason)
}

func contributionOf(kind string, w workload.Workload) contribution {
	b, _ := binding.Of(w.Object())
	if b.Left {
		b.Seed = workload.NoSeed
	}
	status := w.Status()
	counters := []unique.Handle[counter]{
		unique.Make(counter{dimension: byKind, kind: kind}),
		unique.Make(counter{dimension: byPhase, kind: kind, name: workload.KnownPhase(w)}),
		unique.Make(counter{dimension: byDatacenter, name: b.Datacenter}),
	}
	for _, c := range status.Conditions {
		counters = append(counters, unique.Make(counter{dimension: byCondition, kind: kind, name: c.Type, status: c.Status}))
	}
	if cause := status.BlockingCondition(); cause != nil && !w.Finished() {
		counters = append(counters, unique.Make(counter{dimension: byWaitingReason, name: cause.Reason}))
	}
	return contribution{seed: b.Seed, counters: counters}
}

func (t *Totals) add(c contribution, delta int64) {
	if t.seeds[c.seed] == nil {
		t.seeds[c.seed] = counts{}
	}
	for _, table := range []counts{t.seeds[c.seed], t.fleet} {
		for _, handle := range c.counters {
			key := handle.Value()
			if table[key] += delta; table[key] == 0 {
				delete(table, key)
			}
		}
	}
	if len(t.seeds[c.seed]) == 0 {
		delete(t.seeds, c.seed)
	}
}

func (c counts) byName(d dimension) map[string]int64 {
	result := map[string]int64{}
	for key, n := range c {
		if key.dimension == d {
			result[key.name] = n
		}
	}
	return result
}

func (c counts) totals() seedbed.Totals {
	totals := seedbed.Totals{Summary: map[string]seedbed.KindSummary{}}
	// Kinds sort first, so that each summary exists before it is filled. The most common keys follow, so that maxKeys keeps them.
	for _, key := range slices.SortedFunc(maps.Keys(c), func(a, b counter) int {
		return cmp.Or(cmp.Compare(a.dimension, b.dimension), cmp.Compare(c[b], c[a]), cmp.Compare(a.name, b.name))
	}) {
		n, summary := c[key], totals.Summary[key.kind]
		switch key.dimension {
		case byKind:
			totals.Workloads += n
			totals.Summary[key.kind] = seedbed.KindSummary{
				Total: n, Phases: map[string]int64{}, Conditions: map[string]seedbed.ConditionCounts{},
			}
		case byPhase:
			summary.Phases[boundedKey(summary.Phases, key.name)] += n
		case byCondition:
			name := boundedKey(summary.Conditions, key.name)
			summary.Conditions[name] = plus(summary.Conditions[name], key.status, n)
		}
	}
	return totals
}

func boundedKey[V any](m map[string]V, key string) string {
	if _, known := m[key]; known || len(m) < maxKeys {
		return key
	}
	return "Other"
}

func plus(sum seedbed.ConditionCounts, status metav1.ConditionStatus, n int64) seedbed.ConditionCounts {
	switch status {
	case metav1.ConditionTrue:
		sum.True += n
	case metav1.ConditionFalse:
		sum.False += n
	default:
		sum.Unknown += n
	}
	return sum
}
