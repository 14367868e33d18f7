package scheduler

import (
	"cmp"
	"slices"
)

// Evaluation is how one datacenter would do for a workload.
type Evaluation struct {
	Slot
	// Finding reads like "fits" or "lacks nvidia.com/gpu".
	Finding string
	// Score is nil unless it fits.
	Score *Score
}

// Explain returns what Decide finds of each datacenter: those that fit, the best first, and then the rest, the closest first.
func Explain(r *Request, fleet *Fleet) []Evaluation {
	j := newJudge(r, fleet)
	var options []option
	for _, seed := range fleet.Seeds {
		for i := range seed.sites {
			if r.Stay == nil || r.Stay.Slot == seed.sites[i].Slot {
				options = append(options, j.weigh(seed, &seed.sites[i]))
			}
		}
	}
	slices.SortFunc(options, func(a, b option) int {
		return cmp.Or(cmp.Compare(b.misfit, a.misfit), r.Wishes.compare(&a.score, &b.score), cmp.Compare(a.site.String(), b.site.String()))
	})
	verdicts := make([]Evaluation, len(options))
	for i, o := range options {
		if verdicts[i] = (Evaluation{Slot: o.site.Slot, Finding: o.phrase(1)}); o.misfit == fits {
			verdicts[i].Score = &o.score
			if o.score.Doubtful {
				verdicts[i].Finding = "fits, but is not known to have a node that matches the Pod's own nodeSelector and affinity"
			}
		}
	}
	return verdicts
}
