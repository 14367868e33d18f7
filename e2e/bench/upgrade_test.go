package bench

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

const upgradesInSequence, upgradesAtOnce = 50, 200

// BenchmarkUpgrade times a change of env under the upgrade policy Recreate. One baseline deletes the Sandbox and creates another.
// The other has no hub and no Sandbox: a client of the spoke deletes a Pod and creates it again.
func BenchmarkUpgrade(b *testing.B) {
	r := newRigWithPods(b, 1)
	pods, sandboxes := newBarePods(b, r.Spokes()[0].Client), r.burst(upgradesAtOnce)
	ways := []struct {
		name    string
		replace func(i int)
	}{
		{"bare Pod", pods.replace},
		{"new Sandbox", func(i int) { sandboxes[i] = r.replace(sandboxes[i]) }},
		{"upgrade", func(i int) { r.upgrade(sandboxes[i]) }},
	}
	for range *rounds {
		for _, way := range ways {
			record := func(figure string, value float64) { r.compare(way.name, ways[0].name, figure, value) }
			var times []float64
			for i := range upgradesInSequence {
				<-time.After(gap)
				times = append(times, timed(func() { way.replace(i) }))
			}
			record("median ms", percentile(times, 50))
			before := r.costs()
			record("a second", upgradesAtOnce*1000/timed(func() {
				each(upgradesAtOnce, func(i int) error { way.replace(i); return nil })
			}))
			after := r.costs()
			for _, cost := range slices.Sorted(maps.Keys(after)) {
				r.record(way.name+": "+cost, (after[cost]-before[cost])/upgradesAtOnce)
			}
		}
	}
}

// costs returns counters that only grow, by their names in the table.
func (r *rig) costs() map[string]float64 {
	spoke := r.Spokes()[0]
	return map[string]float64{
		"writes to the hub": settledWrites(r.hub), "writes to the spoke": countWrites(spoke, isWorkload),
		"CPU ms, the hub's API server": 1000 * cpu(r.hub), "CPU ms, the spoke's API server": 1000 * cpu(spoke), "CPU ms, the hub": 1000 * r.gauge(cpuMetric),
	}
}

// upgrade changes a Sandbox's env, and waits until the hub shows a new Pod as Running.
func (d *driver) upgrade(t *trip) {
	sandbox := lookup(d.store, client.ObjectKeyFromObject(t)).DeepCopy()
	patch, oldPod := client.MergeFrom(sandbox.DeepCopy()), sandbox.Status.PodInfo.PodUID
	template, err := sandbox.Spec.PodTemplate()
	Expect(err).NotTo(HaveOccurred())
	template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "VERSION", Value: rand.String(10)}}
	sandbox.Spec.Blueprint, err = agents.NewBlueprint(*template)
	Expect(err).NotTo(HaveOccurred())
	sandbox.Spec.UpgradePolicy = &agents.UpgradePolicy{Type: agents.UpgradeRecreate}
	upgraded := d.expect(t.Sandbox, func(now *agents.Sandbox) bool {
		return now.Status.Phase == agents.SandboxRunning && now.Status.PodInfo.PodUID != oldPod
	})
	Expect(d.hub.Patch(ctx, sandbox, patch)).To(Succeed())
	d.await(upgraded)
}

// replace deletes a Sandbox, and creates another once it is gone.
func (d *driver) replace(t *trip) *trip {
	gone := d.expect(t.Sandbox, func(now *agents.Sandbox) bool { return lookup(d.store, client.ObjectKeyFromObject(now)) == nil })
	Expect(d.hub.Delete(ctx, t.Sandbox)).To(Succeed())
	d.await(gone)
	return d.burst(1)[0]
}

func (d *driver) expect(sandbox *agents.Sandbox, until func(*agents.Sandbox) bool) *trip {
	t := &trip{Sandbox: sandbox, until: until, arrived: make(chan struct{})}
	d.awaited.Store(t.Name, t)
	return t
}

// barePods are Pods on a spoke that belong to no Sandbox. Each is named after its index.
type barePods struct {
	spoke   client.Client
	store   cache.Store
	changed map[string]chan struct{}
}

func newBarePods(b *testing.B, spoke client.WithWatch) *barePods {
	p := &barePods{spoke: spoke, changed: map[string]chan struct{}{}}
	for i := range upgradesAtOnce {
		p.changed[strconv.Itoa(i)] = make(chan struct{}, 1)
	}
	var err error
	p.store, err = follow(b.Context(), spoke, metav1.NamespaceDefault, &corev1.Pod{}, &corev1.PodList{}, func(pod *corev1.Pod) {
		select {
		case p.changed[pod.Name] <- struct{}{}:
		default:
		}
	})
	Expect(err).NotTo(HaveOccurred())
	each(upgradesAtOnce, func(i int) error { p.create(i); return nil })
	return p
}

func (p *barePods) replace(i int) {
	pod := barePod(i)
	Expect(p.spoke.Delete(ctx, pod)).To(Succeed())
	p.await(pod, func(now *corev1.Pod) bool { return now == nil })
	p.create(i)
}

func (p *barePods) create(i int) {
	pod := barePod(i)
	Expect(p.spoke.Create(ctx, pod)).To(Succeed())
	p.await(pod, func(now *corev1.Pod) bool { return now != nil && now.Status.Phase == corev1.PodRunning })
}

// await waits until the cached Pod, which is nil if there is none, meets a condition.
func (p *barePods) await(pod *corev1.Pod, until func(*corev1.Pod) bool) {
	for limit := time.After(waitTimeout); ; {
		obj, _, _ := p.store.Get(pod)
		if now, _ := obj.(*corev1.Pod); until(now) {
			return
		}
		select {
		case <-p.changed[pod.Name]:
		case <-limit:
			panic(fmt.Sprintf("Pod %s has not reached its state: %v", pod.Name, obj))
		}
	}
}

func barePod(i int) *corev1.Pod {
	template, err := blueprint.PodTemplate()
	Expect(err).NotTo(HaveOccurred())
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: strconv.Itoa(i)}, Spec: template.Spec}
}
