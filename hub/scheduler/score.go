package scheduler

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// Score ranks the datacenters that fit. Its fields count in their order.
type Score struct {
	// Doubtful means that a Pod may find no node there that matches its own nodeSelector and affinity. False is better.
	Doubtful bool
	// Failures counts the workloads like it that have lately failed to start on the Seed. Fewer is better.
	Failures int
	// Avoided counts the PreferNoSchedule taints that are not tolerated. Fewer is better.
	Avoided int
	// Preference is the sum of the policy's matching weights. More is better.
	Preference int32
	// Siblings counts the members of its pool on the Seed.
	Siblings int64
	// Fullness is the share, with the workload there, of whichever of its resources is then
	// the most used. This and the counts are better low for Spread, and high for Pack.
	Fullness                           float64
	SeedWorkloads, DatacenterWorkloads int64

	lot uint64
}

func (r *Request) score(seed *Seed, s *site, want *size, key uint64) Score {
	score := Score{
		Doubtful: r.doubts(s), Failures: r.Failures[s.Seed],
		Avoided: r.Wishes.repelled(seed.object.Spec.Taints, corev1.TaintEffectPreferNoSchedule), Preference: r.Wishes.preference(s.labels),
		SeedWorkloads: seed.workloads, DatacenterWorkloads: s.workloads,
		// A hash, unlike the order of names, spreads short-lived work over idle Seeds.
		lot: mix(key ^ s.lot),
	}
	for _, p := range want.more {
		if total := s.total[p.name]; total > 0 && total < resources.Limit {
			score.Fullness = max(score.Fullness, float64(total-s.free[p.name]+p.amount)/float64(total))
		}
	}
	return score
}

// compare is negative if a is the better.
func (w *Constraints) compare(a, b *Score) int {
	load := cmp.Or(cmp.Compare(a.Siblings, b.Siblings), cmp.Compare(a.Fullness, b.Fullness),
		cmp.Compare(a.SeedWorkloads, b.SeedWorkloads), cmp.Compare(a.DatacenterWorkloads, b.DatacenterWorkloads))
	if w.Policy.Strategy == seedbed.Pack {
		load = -load
	}
	if a.Doubtful != b.Doubtful {
		if a.Doubtful {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.Failures, b.Failures), cmp.Compare(a.Avoided, b.Avoided), cmp.Compare(b.Preference, a.Preference), load, cmp.Compare(a.lot, b.lot))
}

func hash(s string) uint64 {
	sum := sha256.Sum256([]byte(s))
	return binary.BigEndian.Uint64(sum[:])
}

// mix makes each bit of its result depend on all of x, as SplitMix64 does.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
