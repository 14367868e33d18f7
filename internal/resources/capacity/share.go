package capacity

import (
	"math"
	"slices"
)

// Pool is a group's room for one resource.
type Pool struct {
	Datacenters []string
	Room        int64
}

// Headroom returns how much more of one resource a datacenter can take, given what each
// uses. A datacenter's Pods may be in any of its pools, so this is a maximum flow.
func Headroom(pools []Pool, used map[string]int64, datacenter string) int64 {
	f := flow{pools: slices.Clone(pools), taken: make([]map[string]int64, len(pools))}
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

type flow struct {
	// pools holds what is left of each.
	pools []Pool
	// taken holds, for each pool, what each datacenter has of it.
	taken []map[string]int64
}

// fill gives a datacenter as much of an amount as can be had, and returns that.
func (f *flow) fill(datacenter string, amount int64) (given int64) {
	for given < amount {
		more := f.take(datacenter, amount-given, make([]bool, len(f.pools)))
		if more == 0 {
			break
		}
		given += more
	}
	return given
}

// take finds some of an amount in one pool: what is left there, or else what another can take elsewhere instead.
func (f *flow) take(datacenter string, amount int64, seen []bool) int64 {
	var full []int
	for i := range f.pools {
		pool := &f.pools[i]
		if seen[i] || !slices.Contains(pool.Datacenters, datacenter) {
			continue
		}
		if got := min(amount, pool.Room); got > 0 {
			pool.Room -= got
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
