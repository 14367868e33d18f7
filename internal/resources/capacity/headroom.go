package capacity

import (
	"math"
	"slices"
)

// Group is the capacity of one node group for one resource, with the datacenters that share the group.
type Group struct {
	Datacenters []string
	Capacity    int64
}

// Headroom returns how much more of one resource a datacenter can use, given what each datacenter already uses. A datacenter's
// Pods may run in any of its groups, so this is a maximum flow problem.
func Headroom(groups []Group, used map[string]int64, datacenter string) int64 {
	f := flow{groups: slices.Clone(groups), taken: make([]map[string]int64, len(groups))}
	for i := range f.taken {
		f.taken[i] = map[string]int64{}
	}
	for name, amount := range used {
		if name != datacenter {
			f.fill(name, amount)
		}
	}
	return max(0, f.fill(datacenter, math.MaxInt64)-used[datacenter])
}

// flow is a partial assignment of the datacenters' usage to groups.
type flow struct {
	// groups holds the unassigned capacity of each group.
	groups []Group
	// taken holds, for each group, how much is assigned to each datacenter.
	taken []map[string]int64
}

// fill assigns as much of amount to a datacenter as possible, and returns how much it assigned.
func (f *flow) fill(datacenter string, amount int64) (given int64) {
	for given < amount {
		more := f.take(datacenter, amount-given, make([]bool, len(f.groups)))
		if more == 0 {
			break
		}
		given += more
	}
	return given
}

// take finds one augmenting path. It assigns part of amount from a group that has capacity left, or else frees capacity in a full
// group by moving another datacenter's usage to a different group. It returns how much it assigned.
func (f *flow) take(datacenter string, amount int64, seen []bool) int64 {
	var full []int
	for i := range f.groups {
		group := &f.groups[i]
		if seen[i] || !slices.Contains(group.Datacenters, datacenter) {
			continue
		}
		if got := min(amount, group.Capacity); got > 0 {
			group.Capacity -= got
			f.taken[i][datacenter] += got
			return got
		}
		seen[i], full = true, append(full, i)
	}
	for _, i := range full {
		for other, has := range f.taken[i] {
			if has == 0 || other == datacenter {
				continue
			}
			if got := f.take(other, min(amount, has), seen); got > 0 {
				f.taken[i][other] -= got
				f.taken[i][datacenter] += got
				return got
			}
		}
	}
	return 0
}
