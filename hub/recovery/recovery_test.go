package recovery

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestDecide(t *testing.T) {
	// A binding is written as its Seed, its attempt, and an "f" if it can fail over.
	parse := func(word string) binding.Binding {
		b := binding.Binding{Seed: word[:1], Binding: seedbed.Binding{ID: word[1:2], Attempt: int32(word[1] - '0')}}
		if strings.HasSuffix(word, "f") {
			b.Failover.Mode = seedbed.FailoverFenced
		}
		return b
	}
	for _, tc := range []struct{ own, found, unlisted, wanted string }{
		{"a1", "a1", "b", "adopt a1"},
		{"a1", "b2", "c", "adopt b2, stale a1"},
		{"a1", "", "b", "wait"},
		{"a1", "", "", ""},
		{"a1f", "a1", "b", "wait"},
		{"a1f", "b2f a1f c3f", "", "adopt c3, stale b2, stale a1"},
		{"b2f", "a1f", "", ", stale a1"},
		{"a1", "b1", "", ""},
		{"", "", "a", "wait"},
		{"", "b1", "a", "adopt b1"},
	} {
		var own *binding.Binding
		var found []binding.Binding
		if tc.own != "" {
			own = new(parse(tc.own))
		}
		for word := range strings.FieldsSeq(tc.found) {
			found = append(found, parse(word))
		}
		v, got := Decide(own, found, strings.Fields(tc.unlisted)), ""
		if v.Wait != nil {
			got = "wait"
		} else if v.Adopt != nil {
			got = "adopt " + v.Adopt.Seed + v.Adopt.ID
		}
		for _, b := range v.Stale {
			got += ", stale " + b.Seed + b.ID
		}
		NewWithT(t).Expect(got).To(Equal(tc.wanted), "%+v", tc)
	}
}

func TestACopyWithAnotherOriginMakesNoCopyStale(t *testing.T) {
	found := []binding.Binding{{Seed: "a", Binding: seedbed.Binding{ID: "live", Attempt: 1, Origin: "new"}}, {Seed: "b", Binding: seedbed.Binding{ID: "left", Attempt: 2, Origin: "old"}}}
	NewWithT(t).Expect(Decide(nil, found, nil).Stale).To(BeEmpty())
}

func TestWhichWorkloadsAndSeedsARestoreAffects(t *testing.T) {
	g, f := NewWithT(t), &Finder{}
	observe := func(document string) { f.ObserveSeed(sandboxtest.Decode[seedbed.Seed](document), false) }
	due := func(metadata string) bool {
		return f.NeedsRecovery(sandboxtest.Decode[agents.Sandbox](`metadata: {` + metadata + `}`))
	}
	const early, late = `creationTimestamp: "2030-01-01T00:05:00Z"`, `creationTimestamp: "2030-01-01T01:00:00Z"`

	observe(`metadata: {name: unjoined, ` + early + `}`)
	observe(`metadata: {name: later, ` + late + `}`)
	observe(`metadata: {name: by-command, annotations: {seedbed.dev/cluster-id: x, seedbed.dev/restored: x}}`)
	g.Expect([]bool{due(early), due(`annotations: {seedbed.dev/restored: x}`)}).To(Equal([]bool{false, true}))
	g.Expect(f.candidateSeeds()).To(ConsistOf("by-command"))

	observe(`{metadata: {name: from-git}, status: {clusterID: w, inheritedTime: "2030-01-01T00:00:00Z"}}`)
	g.Expect([]bool{due(early), due(late)}).To(Equal([]bool{true, false}))
	g.Expect(f.candidateSeeds()).To(ConsistOf("by-command", "from-git", "unjoined"))

	observe(`metadata: {name: by-velero, annotations: {seedbed.dev/cluster-id: z}}`)
	g.Expect(due(late)).To(BeTrue())
	observe(`metadata: {name: by-velero, annotations: {seedbed.dev/cluster-id: z, seedbed.dev/failover: release}}`)
	g.Expect(due(late)).To(BeFalse())
}
