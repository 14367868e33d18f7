package reconciler

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestSeedLimiterBoundsEachSeedAndLosesNoRequest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var queue []reconcile.Request
		l := &SeedLimiter{Width: 16, requeue: func(req reconcile.Request) { queue = append(queue, req) }, addWorkers: func(int) {}}
		total := rapid.IntRange(1, 4*l.Width).Draw(t, "requests")
		for i := range total {
			queue = append(queue, reconcile.Request{NamespacedName: client.ObjectKey{Name: fmt.Sprint(i)}})
		}

		busy, done := 0, 0
		for len(queue) > 0 || busy > 0 {
			// Mostly take new work, so that the Seed reaches its limit.
			if len(queue) == 0 || (busy > 0 && rapid.IntRange(0, 9).Draw(t, "finish") == 9) {
				l.Leave("slow")
				busy, done = busy-1, done+1
				continue
			}
			req := queue[0]
			queue = queue[1:]
			switch {
			case done > 0 && rapid.Bool().Draw(t, "deleted meanwhile"):
				done++
			case l.Enter("slow", req):
				busy++
			}
			if busy > l.Width || !l.Enter("other", req) {
				t.Fatalf("%d busy, or another Seed was kept out", busy)
			}
			l.Leave("other")
		}
		if done != total || len(l.seeds) != 0 {
			t.Fatalf("%d of %d done, %d lanes left", done, total, len(l.seeds))
		}
	})
}

func TestSeedLimiterKeepsAWorkerFreeUpToItsMaximum(t *testing.T) {
	workers := 4
	l := &SeedLimiter{Width: workers, addWorkers: func(more int) { workers += more }}
	for range 10 * l.Width {
		l.Enter("quick", reconcile.Request{})
		l.Leave("quick")
	}
	if workers != l.Width {
		t.Fatalf("work that came one at a time got %d workers", workers)
	}
	for busy := 1; busy <= maxBusySeeds*l.Width; busy++ {
		if workers < busy || workers > max(l.Width, 2*busy) {
			t.Fatalf("%d workers when %d are wanted", workers, busy)
		}
		l.Enter(fmt.Sprint("hung-", busy%maxBusySeeds), reconcile.Request{})
	}
	if workers != maxBusySeeds*l.Width {
		t.Fatalf("%d workers in the end", workers)
	}
}
