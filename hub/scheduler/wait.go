package scheduler

import (
	"maps"
	"slices"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// wait is what a workload waits for, less the details that change whenever other work starts or ends.
type wait struct {
	// seeds says what rules each Seed out, with all that are only full counted together. It is empty if one has room.
	seeds string
	// quota names the FleetQuota that is full, with its caps. It is empty if none is.
	quota string
	// behindPriority means that the message blames a waiting workload of higher priority.
	behindPriority bool
}

// Explains reports whether d's reason still holds for a later decision on the same request. Rewording
// it would then cost a write for each workload that waits, and tell their owners nothing that they can act on.
func (d Decision) Explains(later Decision) bool {
	switch {
	case d.Hold == nil || later.Hold == nil:
		return d.Reason == later.Reason && d.Message == later.Message
	case d.wait.behindPriority && !later.wait.behindPriority:
		return false
	case d.Reason == seedbed.ReasonOverQuota:
		return d.wait.quota == later.wait.quota
	}
	return d.wait.seeds == later.wait.seeds
}

// wait sums up a search that found no room.
func (found *result) wait(seeds int) wait {
	lasting := map[finding]int{}
	for f, count := range found.closest {
		if f.misfit >= atMax {
			f = finding{misfit: short}
		}
		lasting[f] += count
	}
	return wait{
		seeds:          summarize(seeds, lasting),
		behindPriority: slices.ContainsFunc(slices.Collect(maps.Keys(found.closest)), func(f finding) bool { return f.misfit == reserved }),
	}
}
