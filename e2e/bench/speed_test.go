package bench

import (
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

const (
	sequenceSize = 300
	burstSize    = 1000
)

// BenchmarkSpeed has the baseline and the hub take turns on the same API servers. Each round has a new process.
func BenchmarkSpeed(b *testing.B) {
	r := newRig(b, 3)
	r.remove(r.burst(burstSize / 4)) // This warms up the API servers for the first round.
	for range *rounds {
		r.withBaseline(func(ownCPU func() float64) { r.measureRound("baseline", ownCPU) })
		r.restartHub()
		r.measureRound("hub", func() float64 { return r.gauge(cpuMetric) })
	}
}

func (r *rig) measureRound(who string, ownCPU func() float64) {
	record := func(figure string, value float64) {
		if row := r.record(who+": "+figure, value); who != "baseline" {
			row.base = r.row("baseline: " + figure)
		}
	}
	before := settledWrites(r.hub)
	trips := r.sequence(sequenceSize)
	created := settledWrites(r.hub)
	r.remove(trips)
	deleted := settledWrites(r.hub)
	record("median ms", percentile(latencies(trips), 50))
	record("p99 ms", percentile(latencies(trips), 99))
	record("writes to create", (created-before)/sequenceSize)
	record("writes to delete", (deleted-created)/sequenceSize)

	cpuUsed := func() map[string]float64 {
		return map[string]float64{"the hub's API server": cpu(r.hub), "the spokes' API servers": cpu(r.Spokes()...), "itself": ownCPU()}
	}
	metered := func(step string, work func()) {
		before := cpuUsed()
		work()
		after := cpuUsed()
		for _, process := range slices.Sorted(maps.Keys(after)) {
			record("CPU ms to "+step+", "+process, (after[process]-before[process])*1000/burstSize)
		}
	}
	metered("create", func() { trips = r.burst(burstSize) })
	record("burst a second", rate(trips))
	created = settledWrites(r.hub)
	record("writes in a burst", (created-deleted)/burstSize)
	if who != "baseline" {
		r.recordMemory("hub at 1,000")
	}
	metered("delete", func() { record("deletes a second", burstSize*1000/timed(func() { r.remove(trips) })) })
	record("writes in a burst of deletes", (settledWrites(r.hub)-created)/burstSize)
}

// timed returns the milliseconds that work takes.
func timed(work func()) float64 {
	began := time.Now()
	work()
	return milliseconds(time.Since(began))
}

// BenchmarkBadSpoke times Sandboxes on two spokes, while a third spoke, which has work of its own, is healthy, distant or hung.
func BenchmarkBadSpoke(b *testing.B) {
	r := newRig(b, 3)
	bad := r.Spokes()[2]
	states := []struct {
		name  string
		begin func() error
	}{{"sound", bad.Heal}, {"300 ms away", func() error { return bad.Delay(300 * time.Millisecond) }}, {"hung", bad.Cut}}
	for range *rounds {
		for _, state := range states {
			Expect(state.begin()).To(Succeed())
			var others, its []*trip
			for range sequenceSize / 2 {
				others = append(others, r.sequence(2, selecting(seedbed.SeedLabel+"!="+bad.Name))...)
				its = append(its, r.sequence(1, selecting(seedbed.SeedLabel+"="+bad.Name), untilDecided)...)
			}
			if row := r.record(state.name+": p99 ms", percentile(latencies(others), 99)); state.name != "sound" {
				row.base = r.row("sound: p99 ms")
			}
			Expect(bad.Heal()).To(Succeed())
			r.awaitHealthy(bad)
			r.remove(append(others, its...))
		}
	}
}
