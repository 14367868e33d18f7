package bench

import (
	"flag"
	"fmt"
	"maps"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

var (
	steadyFor   = flag.Duration("steady", 10*time.Minute, "how long BenchmarkSteady goes on")
	steadyShare = flag.Float64("share", 0.5, "its pace, as a share of the burst rate")
)

// BenchmarkSteady creates Sandboxes at a fraction of the burst rate, and deletes each once it runs.
func BenchmarkSteady(b *testing.B) {
	r := newRig(b, 3)
	r.remove(r.burst(burstSize / 4))
	pace := percentile(r.bursts("empty").values, 50) * *steadyShare
	r.record("creates a second", pace)

	const parts = 5
	var lives errgroup.Group
	for part := range parts {
		began, n := time.Now(), int(pace*steadyFor.Seconds()/parts)
		for i := range n {
			<-time.After(time.Until(began.Add(time.Duration(float64(i) / pace * float64(time.Second)))))
			lives.Go(func() error {
				t, err := r.send()
				if err != nil {
					return err
				}
				r.await(t)
				return r.hub.Client.Delete(ctx, t.Sandbox)
			})
		}
		at := fmt.Sprint("after ", *steadyFor/parts*time.Duration(part+1))
		r.record(at+": Sandboxes on the hub", float64(len(r.store.ListKeys())))
		r.recordMemory(at)
	}
	Expect(lives.Wait()).To(Succeed())
}

// BenchmarkScale measures one hub under several loads. It measures the empty hub before and after each, because a machine's
// speed drifts.
func BenchmarkScale(b *testing.B) {
	r := newRig(b, 3)
	r.remove(r.burst(burstSize / 4))
	empty := r.bursts("empty")

	waiting := r.burst(5000, selecting("no=such"), untilDecided)
	r.bursts("5,000 waiting").base = empty
	r.remove(waiting)
	r.bursts("empty")

	settled := r.fill(10_000)
	r.bursts("10,000 settled").base = empty
	r.recordMemory("10,000 settled")
	for range *rounds {
		r.measureRestart()
	}
	r.remove(settled)
	r.bursts("empty")

	r.fill(30_000)
	r.recordMemory("30,000 settled")
}

// bursts measures one burst in each round, and deletes its Sandboxes again.
func (r *rig) bursts(name string) (rates *row) {
	for range *rounds {
		settledWrites(r.hub)
		trips := r.burst(burstSize)
		rates = r.record(name+": burst a second", rate(trips))
		r.remove(trips)
	}
	return rates
}

func (r *rig) fill(total int) (trips []*trip) {
	for len(trips) < total {
		trips = append(trips, r.burst(burstSize)...)
	}
	return trips
}

// measureRestart measures the time from the start of the hub's process.
func (r *rig) measureRestart() {
	versions := func() map[string]string {
		versions := map[string]string{}
		for _, obj := range r.store.List() {
			versions[obj.(*agents.Sandbox).Name] = obj.(*agents.Sandbox).ResourceVersion
		}
		return versions
	}
	settledWrites(r.hub)
	Expect(r.hub.Kill(ctx)).To(Succeed())
	before := versions()
	listing := r.record("list: ms", timed(func() { Expect(r.hub.Client.List(ctx, &agents.SandboxList{})).To(Succeed()) }))
	fresh, err := r.send(untilDecided)
	Expect(err).NotTo(HaveOccurred())

	began := time.Now()
	r.restartHub()
	r.await(fresh)
	r.record("restart: ms until a new one is placed", milliseconds(fresh.seen.Sub(began))).base = listing
	r.remove([]*trip{fresh})
	Eventually(func() float64 {
		metrics, err := r.hub.Metrics(ctx)
		Expect(err).NotTo(HaveOccurred())
		return sum(metrics, "workqueue_depth", nil)
	}).WithPolling(time.Second).Should(BeZero())
	settledWrites(r.hub)
	after := versions()
	maps.DeleteFunc(before, func(name, version string) bool { return after[name] == version })
	r.record("restart: settled ones written", float64(len(before)))
}
