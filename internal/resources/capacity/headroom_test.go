package capacity

import (
	"math"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// By Hall's theorem, all usage fits if no set of datacenters uses more than the capacity of the groups that it can run in.
func TestHeadroomAgreesWithTryingEverySetOfDatacenters(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	rapid.Check(t, func(t *rapid.T) {
		var groups []Group
		used := map[string]int64{}
		for range rapid.IntRange(0, 6).Draw(t, "groups") {
			group := Group{Datacenters: rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 4, rapid.ID).Draw(t, "in"), Capacity: rapid.Int64Range(0, 20).Draw(t, "capacity")}
			left := group.Capacity
			for _, name := range group.Datacenters {
				taken := rapid.Int64Range(0, left).Draw(t, "taken")
				used[name], left = used[name]+taken, left-taken
			}
			groups = append(groups, group)
		}

		want := int64(math.MaxInt64)
		for set := 1; set < 1<<len(names); set += 2 { // The odd numbers are the sets that contain "a".
			in := func(name string) bool { return set>>slices.Index(names, name)&1 == 1 }
			var slack int64
			for _, group := range groups {
				if slices.ContainsFunc(group.Datacenters, in) {
					slack += group.Capacity
				}
			}
			for name, amount := range used {
				if in(name) {
					slack -= amount
				}
			}
			want = min(want, slack)
		}
		NewWithT(t).Expect(Headroom(groups, used, "a")).To(Equal(want))
	})
}

func TestOverfullDatacenterAffectsOnlyDatacentersThatShareItsNodes(t *testing.T) {
	g, used := NewWithT(t), map[string]int64{"over": 50}
	groups := []Group{{Datacenters: []string{"over", "beside"}, Capacity: 10}, {Datacenters: []string{"apart"}, Capacity: 10}}
	g.Expect(Headroom(groups, used, "over")).To(BeZero())
	g.Expect(Headroom(groups, used, "beside")).To(BeZero())
	g.Expect(Headroom(groups, used, "apart")).To(BeEquivalentTo(10))
}
