package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Evaluation is the scheduler's verdict on one datacenter for one workload.
type Evaluation struct {
	Slot
	// Verdict is a phrase such as "fits" or "lacks nvidia.com/gpu".
	Verdict string
	// Score is nil unless the datacenter fits.
	Score *Score
}

// Explain evaluates each datacenter as Decide does. The datacenters that fit come first, best first. The others follow, starting
// with the closest to fitting.
func Explain(r *Request, fleet *Fleet) []Evaluation {
	e := newEvaluator(r, fleet)
	var candidates []candidate
	for _, seed := range fleet.Seeds {
		for i := range seed.datacenters {
			if r.Current == nil || r.Current.Slot == seed.datacenters[i].Slot {
				candidates = append(candidates, e.evaluate(seed, &seed.datacenters[i]))
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.filterCode, a.filterCode), r.Placement.compare(&a.score, &b.score), cmp.Compare(a.datacenter.String(), b.datacenter.String()))
	})
	evaluations := make([]Evaluation, len(candidates))
	for i, c := range candidates {
		evaluations[i] = Evaluation{Slot: c.datacenter.Slot, Verdict: c.phrase(1)}
		if c.filterCode == fits {
			evaluations[i].Score = &c.score
			if c.score.NodeMatchUncertain {
				evaluations[i].Verdict = "fits, but is not known to have a node that matches the Pod's own nodeSelector and affinity"
			}
		}
	}
	return evaluations
}

// filterCode says why a datacenter was rejected. The order matters: a later code means that the datacenter is closer to fitting.
type filterCode int

const (
	selectorMismatch filterCode = iota
	policyMismatch
	notInOCMPlacement
	malformedSelector
	namespaceNotAllowed
	terminating
	paused
	unreachable
	unhealthy
	cordoned
	alreadyTried
	untoleratedTaint
	kindNotSupported
	cannotFreeze
	cannotSleep
	cannotEnforceRules
	cannotFence
	namespaceNotTrusted
	maxWorkloadsZero
	noReadyNodes
	missingRequirement
	unconfirmedRequirement
	insufficientTotal
	nodesTooSmall
	tooManyNodes
	// With any of the following codes, the workload fits once other workloads finish.
	maxWorkloadsReached
	insufficientFree
	nodesFull
	reservedForOthers
	fits
)

// phrases holds the text of each code: a verb in the singular and in the plural, and the words that follow the verb.
var phrases = map[filterCode]struct{ singular, plural, rest string }{
	selectorMismatch:       {"does", "do", "not match the seed selector"},
	policyMismatch:         {"does", "do", "not match the PlacementPolicy"},
	notInOCMPlacement:      {"is", "are", "not selected by the OCM Placement"},
	malformedSelector:      {"has", "have", "a malformed nodeSelector or namespaceSelector"},
	namespaceNotAllowed:    {"has", "have", "a namespaceSelector that excludes this namespace"},
	terminating:            {"is", "are", "being deleted"},
	paused:                 {"is", "are", "paused"},
	unreachable:            {"is", "are", "unreachable"},
	unhealthy:              {"is", "are", "not healthy"},
	cordoned:               {"is", "are", "cordoned"},
	alreadyTried:           {"has", "have", "already been tried"},
	untoleratedTaint:       {"has", "have", "an untolerated taint"},
	kindNotSupported:       {"does", "do", "not support this kind of workload"},
	cannotFreeze:           {"cannot", "cannot", "freeze Pods to keep spec.persistentContents"},
	cannotSleep:            {"cannot", "cannot", "put Sandboxes to sleep or run their probes, which needs the seedlet's own runtime"},
	cannotEnforceRules:     {"is", "are", "not known to enforce NetworkPolicy, which an egress rule needs, as does a closed Sandbox (see seedbed.dev/closed)"},
	cannotFence:            {"has", "have", "no warden for the failover mode Fenced"},
	namespaceNotTrusted:    {"does", "do", "not trust this namespace with CRDs, custom resources, webhooks or RBAC (see applications.trustedNamespaces in the seedlet's chart)"},
	tooManyNodes:           {"has", "have", "too many nodes for the FleetQuota to allow a Pod on each"},
	maxWorkloadsZero:       {"has", "have", "a maxWorkloads of 0"},
	noReadyNodes:           {"has", "have", "no ready node"},
	missingRequirement:     {"lacks", "lack", ""},
	unconfirmedRequirement: {"is", "are", "not known to have"},
	insufficientTotal:      {"has", "have", "insufficient total"},
	nodesTooSmall:          {"has", "have", "no node that is big enough"},
	maxWorkloadsReached:    {"has", "have", "reached maxWorkloads"},
	insufficientFree:       {"has", "have", "insufficient free"},
	nodesFull:              {"has", "have", "no node with enough free resources"},
	reservedForOthers:      {"has", "have", "capacity reserved for a higher-priority workload"},
	fits:                   {"fits", "fit", ""},
}

// phrase describes the result for count Seeds, such as "is cordoned" or "are cordoned". It includes no amounts, because they
// would change whenever a workload starts or finishes.
func (f filterResult) phrase(count int) string {
	words := phrases[f.filterCode]
	verb := words.plural
	if count == 1 {
		verb = words.singular
	}
	return strings.Join(slices.DeleteFunc([]string{verb, words.rest, f.detail}, func(word string) bool { return word == "" }), " ")
}

// summarize counts the Seeds by the reason for their rejection, most common reason first, in the style of kube-scheduler:
// "0/3 Seeds are available: 2 have insufficient free cpu, 1 is cordoned".
func summarize(seeds int, counts map[filterResult]int) string {
	if seeds == 0 {
		return "0/0 Seeds are available: an admin must register a Seed"
	}
	var parts []string
	for _, f := range slices.SortedFunc(maps.Keys(counts), func(a, b filterResult) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(b.filterCode, a.filterCode), cmp.Compare(a.detail, b.detail))
	}) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[f], f.phrase(counts[f])))
	}
	return fmt.Sprintf("0/%d Seeds are available: %s", seeds, strings.Join(parts, ", "))
}

// waitCause is what a pending workload waits for, without the details that change whenever other workloads start or finish.
type waitCause struct {
	// seeds summarizes why each Seed was rejected, and counts all Seeds that are merely full together. It is empty if a Seed has
	// free capacity.
	seeds string
	// quota holds the name and the limits of the FleetQuota that is exhausted. It is empty if none is.
	quota string
	// behindReservation means that the message mentions the reservation of a higher-priority workload.
	behindReservation bool
}

// StillExplains reports whether d's message is still an accurate explanation of a later decision on the same request. If so, the
// message is kept: rewording it would cost a write for every pending workload, and tell its owner nothing that they can act on.
func (d Decision) StillExplains(later Decision) bool {
	switch {
	case d.Reservation == nil || later.Reservation == nil:
		return d.Reason == later.Reason && d.Message == later.Message
	case d.waitCause.behindReservation && !later.waitCause.behindReservation:
		return false
	case d.Reason == seedbed.ReasonOverQuota:
		return d.waitCause.quota == later.waitCause.quota
	}
	return d.waitCause.seeds == later.waitCause.seeds
}

// waitCause summarizes a search that found no free capacity.
func (res *searchResult) waitCause(seeds int) waitCause {
	stable := map[filterResult]int{}
	for f, count := range res.seedsByResult {
		if f.filterCode >= maxWorkloadsReached {
			f = filterResult{filterCode: insufficientFree}
		}
		stable[f] += count
	}
	return waitCause{seeds: summarize(seeds, stable), behindReservation: res.seedsByResult[filterResult{filterCode: reservedForOthers}] > 0}
}
