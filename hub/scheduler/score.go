package scheduler

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// Score ranks the datacenters that fit. The fields are compared in the order in which they are declared.
type Score struct {
	// NodeMatchUncertain means that the datacenter may have no node that matches a Pod's own nodeSelector and affinity. False is
	// better.
	NodeMatchUncertain bool
	// StartFailures counts the workloads with the same namespace and images that recently failed to start on the Seed. Fewer is
	// better.
	StartFailures int
	// Avoided counts the PreferNoSchedule taints that are not tolerated. Fewer is better.
	Avoided int
	// Preference is the sum of the weights of the policy's preferred selectors that match. More is better.
	Preference int32
	// PoolMembers counts the members of the workload's pool on the Seed.
	PoolMembers int64
	// Fullness is the used fraction of the fullest resource that the workload requests, with the workload included. For Fullness,
	// PoolMembers and the two workload counts, lower is better under Spread, and higher is better under Pack.
	Fullness                           float64
	SeedWorkloads, DatacenterWorkloads int64

	tieBreaker uint64
}

func (r *Request) score(seed *Seed, dc *datacenterInfo, want *resourceRequest, keyHash uint64) Score {
	score := Score{
		NodeMatchUncertain: r.nodeMatchUncertain(dc), StartFailures: r.StartFailures[dc.Seed],
		Avoided: r.Placement.countUntolerated(seed.object.Spec.Taints, corev1.TaintEffectPreferNoSchedule), Preference: r.Placement.preference(dc.labels),
		SeedWorkloads: seed.workloads, DatacenterWorkloads: dc.workloads,
		// Breaking ties by a hash, rather than by name, spreads short-lived workloads over idle Seeds.
		tieBreaker: mix(keyHash ^ dc.tieBreaker),
	}
	for _, p := range want.additional {
		if total := dc.total[p.name]; total > 0 && total < resources.Limit {
			score.Fullness = max(score.Fullness, float64(total-dc.free[p.name]+p.amount)/float64(total))
		}
	}
	return score
}

// compare returns a negative number if a is the better score.
func (c *Constraints) compare(a, b *Score) int {
	load := cmp.Or(cmp.Compare(a.PoolMembers, b.PoolMembers), cmp.Compare(a.Fullness, b.Fullness),
		cmp.Compare(a.SeedWorkloads, b.SeedWorkloads), cmp.Compare(a.DatacenterWorkloads, b.DatacenterWorkloads))
	if c.Policy.Strategy == seedbed.Pack {
		load = -load
	}
	if a.NodeMatchUncertain != b.NodeMatchUncertain {
		if a.NodeMatchUncertain {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.StartFailures, b.StartFailures), cmp.Compare(a.Avoided, b.Avoided), cmp.Compare(b.Preference, a.Preference), load, cmp.Compare(a.tieBreaker, b.tieBreaker))
}

func hash(s string) uint64 {
	sum := sha256.Sum256([]byte(s))
	return binary.BigEndian.Uint64(sum[:])
}

// mix is the finalizer of SplitMix64. Each bit of the result depends on every bit of x.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
