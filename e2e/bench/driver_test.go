package bench

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// gap lets the remaining writes for one Sandbox of a sequence finish before the next is created.
const gap = 30 * time.Millisecond

var blueprint = agents.Blueprint{Template: &runtime.RawExtension{Raw: []byte(
	`{"spec":{"containers":[{"name":"main","image":"sandbox:1","command":["sleep","3600"],"resources":{"requests":{"cpu":"100m","memory":"128Mi"}}}]}}`,
)}}

// driver creates Sandboxes in one namespace, and watches for the moment at which each reaches the wanted state.
type driver struct {
	hub       client.Client
	namespace string
	store     cache.Store
	// awaited holds a *trip by name.
	awaited sync.Map
}

// trip times one Sandbox from its creation to the wanted state.
type trip struct {
	*agents.Sandbox
	until      func(*agents.Sandbox) bool
	sent, seen time.Time
	arrived    chan struct{}
}

type option func(*trip)

func selecting(selector string) option {
	return func(t *trip) { t.Annotations = map[string]string{seedbed.SeedSelectorAnnotation: selector} }
}

// untilDecided ends a trip when the Sandbox is placed, or is reported as unplaceable.
func untilDecided(t *trip) {
	t.until = func(sandbox *agents.Sandbox) bool { return len(sandbox.Finalizers)+len(sandbox.Status.Conditions) > 0 }
}

func newDriver(ctx context.Context, hub client.WithWatch, namespace string) *driver {
	d := &driver{hub: hub, namespace: namespace}
	var err error
	d.store, err = followSandboxes(ctx, hub, namespace, func(sandbox *agents.Sandbox) {
		if entry, ok := d.awaited.Load(sandbox.Name); ok && entry.(*trip).until(sandbox) {
			d.awaited.Delete(sandbox.Name)
			entry.(*trip).seen = time.Now()
			close(entry.(*trip).arrived)
		}
	})
	Expect(err).NotTo(HaveOccurred())
	return d
}

func (d *driver) send(options ...option) (*trip, error) {
	t := &trip{
		Sandbox: named(client.ObjectKey{Namespace: d.namespace, Name: "box-" + rand.String(10)}), arrived: make(chan struct{}),
		until: func(sandbox *agents.Sandbox) bool { return sandbox.Status.Phase == agents.SandboxRunning },
	}
	for _, apply := range options {
		apply(t)
	}
	sandbox := t.DeepCopy()
	sandbox.Spec.Blueprint = *blueprint.DeepCopy()
	d.awaited.Store(t.Name, t)
	t.sent = time.Now()
	return t, d.hub.Create(ctx, sandbox)
}

func (d *driver) await(trips ...*trip) {
	limit := time.After(waitTimeout)
	for _, t := range trips {
		select {
		case <-t.arrived:
		case <-limit:
			Expect(lookup(d.store, client.ObjectKeyFromObject(t))).To(Satisfy(t.until))
		}
	}
}

// sequence creates n Sandboxes, each after the previous one has reached the wanted state.
func (d *driver) sequence(n int, options ...option) (trips []*trip) {
	for range n {
		trips = append(trips, d.burst(1, options...)...)
		<-time.After(gap)
	}
	return trips
}

// burst creates n Sandboxes as fast as the API server accepts them, and waits for all.
func (d *driver) burst(n int, options ...option) []*trip {
	trips := make([]*trip, n)
	each(n, func(i int) (err error) {
		trips[i], err = d.send(options...)
		return err
	})
	d.await(trips...)
	return trips
}

// remove deletes the Sandboxes, and waits until they are gone from the hub.
func (d *driver) remove(trips []*trip) {
	each(len(trips), func(i int) error { return d.hub.Delete(ctx, trips[i].Sandbox) })
	d.awaitGone(trips)
}

func (d *driver) awaitGone(trips []*trip) {
	Eventually(func() bool {
		return slices.ContainsFunc(trips, func(t *trip) bool { return lookup(d.store, client.ObjectKeyFromObject(t)) != nil })
	}).Should(BeFalse())
}

func each(n int, do func(i int) error) {
	errs := make([]error, n)
	workqueue.ParallelizeUntil(ctx, inFlight, n, func(i int) { errs[i] = do(i) })
	Expect(cmp.Or(errs...)).To(Succeed())
}

// latencies returns each trip's duration in milliseconds.
func latencies(trips []*trip) (ms []float64) {
	for _, t := range trips {
		ms = append(ms, milliseconds(t.seen.Sub(t.sent)))
	}
	return ms
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// rate returns Sandboxes per second, from the first create until the last Sandbox has reached its state.
func rate(trips []*trip) float64 {
	first := slices.MinFunc(trips, func(a, b *trip) int { return a.sent.Compare(b.sent) })
	last := slices.MaxFunc(trips, func(a, b *trip) int { return a.seen.Compare(b.seen) })
	return float64(len(trips)) / last.seen.Sub(first.sent).Seconds()
}
