package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// misfit is why a datacenter is ruled out. The later in this list, the closer it came.
type misfit int

const (
	unselected misfit = iota
	unwanted
	unchosen
	misdeclared
	closed
	terminating
	paused
	unreachable
	unhealthy
	cordoned
	tried
	tainted
	kindNotServed
	cannotFreeze
	cannotFence
	untrusting
	shut
	noNodes
	lacks
	unconfirmed
	tooSmall
	nodesTooSmall
	tooManyNodes
	// From here on, the workload fits once other work ends.
	atMax
	short
	nodesFull
	reserved
	fits
)

// wording has a verb in each number, and what follows it.
var wording = map[misfit]struct{ one, many, rest string }{
	unselected:    {"does", "do", "not match the seed selector"},
	unwanted:      {"does", "do", "not match the PlacementPolicy"},
	unchosen:      {"is", "are", "in no decision of the OCM Placement"},
	misdeclared:   {"has", "have", "a malformed selector"},
	closed:        {"is", "are", "closed to this namespace"},
	terminating:   {"is", "are", "being deleted"},
	paused:        {"is", "are", "paused"},
	unreachable:   {"is", "are", "unreachable"},
	unhealthy:     {"is", "are", "not healthy"},
	cordoned:      {"is", "are", "cordoned"},
	tried:         {"has", "have", "been tried"},
	tainted:       {"is", "are", "tainted"},
	kindNotServed: {"does", "do", "not run this kind"},
	cannotFreeze:  {"cannot", "cannot", "keep spec.persistentContents"},
	cannotFence:   {"has", "have", "no warden for the failover mode Fenced"},
	untrusting:    {"does", "do", "not trust this namespace with CRDs, custom resources, webhooks or RBAC (see applications.trustedNamespaces in the seedlet's chart)"},
	tooManyNodes:  {"has", "have", "more nodes than the FleetQuota allows Pods for"},
	shut:          {"has", "have", "a maxWorkloads of 0"},
	noNodes:       {"has", "have", "no ready node"},
	lacks:         {"lacks", "lack", ""},
	unconfirmed:   {"is", "are", "not known to have"},
	tooSmall:      {"has", "have", "too little"},
	nodesTooSmall: {"has", "have", "no node that is big enough"},
	atMax:         {"is", "are", "at maxWorkloads"},
	short:         {"has", "have", "too little free"},
	nodesFull:     {"has", "have", "no node with enough left"},
	reserved:      {"is", "are", "keeping room for a higher priority"},
	fits:          {"fits", "fit", ""},
}

// phrase says the finding of that many. It holds no figure that would change as work comes and goes.
func (f finding) phrase(count int) string {
	words := wording[f.misfit]
	if count != 1 {
		words.one = words.many
	}
	return strings.Join(slices.DeleteFunc([]string{words.one, words.rest, f.what}, func(word string) bool { return word == "" }), " ")
}

// summarize counts the Seeds by what rules them out, the commonest first.
func summarize(seeds int, counts map[finding]int) string {
	if seeds == 0 {
		return "0/0 seeds fit: an admin must register a Seed"
	}
	var parts []string
	for _, f := range slices.SortedFunc(maps.Keys(counts), func(a, b finding) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(b.misfit, a.misfit), cmp.Compare(a.what, b.what))
	}) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[f], f.phrase(counts[f])))
	}
	return fmt.Sprintf("0/%d seeds fit: %s", seeds, strings.Join(parts, ", "))
}
