package state

import (
	"fmt"
	"testing"
)

// BenchmarkBesideManyDifferentRequests measures creating and deleting one tenant's workload while another tenant has many pending
// workloads, each with a different request.
func BenchmarkBesideManyDifferentRequests(b *testing.B) {
	for _, waiting := range []int{50, 500} {
		b.Run(fmt.Sprint(waiting), func(b *testing.B) {
			h := newHub(east(4))
			h.create("bulk", "first", 0, 1)
			h.settle()
			for i := range waiting {
				h.create("bulk", fmt.Sprint(i), i, 4)
				h.settle()
			}
			for b.Loop() {
				h.create("single", "box", 0, 1)
				h.settle()
				h.delete("box")
				h.settle()
			}
		})
	}
}
