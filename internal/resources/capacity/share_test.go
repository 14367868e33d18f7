package capacity

import (
	"math"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// By Hall's theorem, all fits if no set of datacenters uses more than the pools that it touches.
func TestHeadroomAgreesWithTryingEverySetOfDatacenters(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	rapid.Check(t, func(t *rapid.T) {
		var pools []Pool
		used := map[string]int64{}
		for range rapid.IntRange(0, 6).Draw(t, "pools") {
			pool := Pool{Datacenters: rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 4, rapid.ID).Draw(t, "in"), Room: rapid.Int64Range(0, 20).Draw(t, "room")}
			left := pool.Room
			for _, name := range pool.Datacenters {
				taken := rapid.Int64Range(0, left).Draw(t, "taken")
				used[name], left = used[name]+taken, left-taken
			}
			pools = append(pools, pool)
		}

		want := int64(math.MaxInt64)
		for set := 1; set < 1<<len(names); set += 2 { // each set with "a"
			in := func(name string) bool { return set>>slices.Index(names, name)&1 == 1 }
			var slack int64
			for _, pool := range pools {
				if slices.ContainsFunc(pool.Datacenters, in) {
					slack += pool.Room
				}
			}
			for name, amount := range used {
				if in(name) {
					slack -= amount
				}
			}
			want = min(want, slack)
		}
		NewWithT(t).Expect(Headroom(pools, used, "a")).To(Equal(want))
	})
}

func TestAnOverfullDatacenterCostsOnlyThoseOnItsNodes(t *testing.T) {
	g, used := NewWithT(t), map[string]int64{"over": 50}
	pools := []Pool{{Datacenters: []string{"over", "beside"}, Room: 10}, {Datacenters: []string{"apart"}, Room: 10}}
	g.Expect(Headroom(pools, used, "over")).To(BeZero())
	g.Expect(Headroom(pools, used, "beside")).To(BeZero())
	g.Expect(Headroom(pools, used, "apart")).To(BeEquivalentTo(10))
}
