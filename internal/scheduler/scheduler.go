// Package scheduler picks a Seed and datacenter for a workload. It is pure.
//
// It is not part of Seedbed's public Go API.
package scheduler

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Request is what a workload asks for.
type Request struct {
	// Key identifies the workload. It only breaks ties.
	Key             string
	Kind            string
	Selector        labels.Selector
	NamespaceLabels labels.Set
	// Runtimes names the sidecars that the Seed must have.
	Runtimes []string
	// Freeze means that the Seed must be able to pause a Pod and keep its memory.
	Freeze bool
}

// Candidate is a Seed as the hub sees it now.
type Candidate struct {
	Seed *seedbed.Seed
	// Connected is false while the Seed's status is from before this hub process reached it.
	Connected bool
}

// Decision is a slot, or why there is none.
type Decision struct {
	Slot
	// Deferred means that it is too early to say: a Seed that may fit is still connecting.
	Deferred bool
	// Explanation says why no Seed fits.
	Explanation string
}

// Fits reports whether the decision holds a slot.
func (d Decision) Fits() bool { return d.Seed != "" }

// Decide picks the least loaded Seed that fits, and its least loaded datacenter that fits.
func Decide(request Request, candidates []Candidate, load Load) Decision {
	var (
		best     option
		deferred bool
		misfits  = map[misfit]int{}
	)
	for _, candidate := range candidates {
		choice, why := bestOn(candidate.Seed, request, load)
		switch {
		case why != fits:
			misfits[why]++
		case !candidate.Connected:
			deferred = true
		case best.Seed == "" || choice.better(best):
			best = choice
		}
	}
	switch {
	case best.Seed != "":
		return Decision{Slot: best.Slot}
	case deferred:
		return Decision{Deferred: true}
	}
	return Decision{Explanation: explain(request, len(candidates), misfits)}
}

// bestOn returns a Seed's best datacenter, or the misfit of the one that came closest.
func bestOn(seed *seedbed.Seed, request Request, load Load) (best option, closest misfit) {
	for name, datacenter := range seed.Spec.EffectiveDatacenters() {
		slot := Slot{Seed: seed.Name, Datacenter: name}
		why := filter(seed, slot, &datacenter, request, load)
		closest = max(closest, why)
		if why != fits {
			continue
		}
		if choice := score(seed, slot, request, load); best.Seed == "" || choice.better(best) {
			best = choice
		}
	}
	return best, closest
}

type option struct {
	Slot
	avoided  int
	seedLoad int
	slotLoad int
	lot      uint64
}

func score(seed *seedbed.Seed, slot Slot, request Request, load Load) option {
	// A hash, unlike the order of names, spreads short-lived work over idle Seeds.
	sum := sha256.Sum256([]byte(request.Key + "/" + slot.Seed + "/" + slot.Datacenter))
	o := option{Slot: slot, seedLoad: load.Seed(slot.Seed), slotLoad: load.Slot(slot), lot: binary.BigEndian.Uint64(sum[:])}
	if tainted(seed, corev1.TaintEffectPreferNoSchedule) {
		o.avoided = 1
	}
	return o
}

func (o option) better(other option) bool {
	return cmp.Or(
		cmp.Compare(o.avoided, other.avoided),
		cmp.Compare(o.seedLoad, other.seedLoad),
		cmp.Compare(o.slotLoad, other.slotLoad),
		cmp.Compare(o.lot, other.lot),
	) < 0
}

func tainted(seed *seedbed.Seed, effect corev1.TaintEffect) bool {
	return slices.ContainsFunc(seed.Spec.Taints, func(taint seedbed.Taint) bool { return taint.Effect == effect })
}
