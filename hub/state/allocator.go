package state

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Allocator tracks what is allocated where, and allocates capacity and quota to pending workloads. Namespaces take turns, and
// within a namespace the highest priority goes first. An allocation counts from the moment it is decided, under the same lock, so
// no two decisions can use the same free capacity.
//
// The Allocator stores nothing: it is rebuilt from the hub's cache at every start. It is safe for concurrent use.
type Allocator struct {
	// Requeue publishes each workload that should be reconciled, so that it calls Allocate for the first time or again.
	Requeue notify.Topic[WorkloadKey]
	// SeedChanged and NamespaceChanged publish each Seed and each namespace whose usage has changed.
	SeedChanged, NamespaceChanged notify.Topic[string]

	// StartFailures is read to build a request, before Allocate is called. It lives here so that the controllers that place
	// workloads and the controller that writes Seed status share it.
	StartFailures StartFailures

	connected func(seed string) bool

	mu      sync.Mutex
	entries map[types.UID]*entry
	seeds   map[string]*scheduler.Seed
	// seedList caches the values of seeds. It is reset to nil whenever a Seed is replaced.
	seedList []*scheduler.Seed
	quotas   map[string][]*seedbed.FleetQuota
	usage    usage
	queue    queue
}

// WorkloadKey identifies a workload by kind, namespace and name.
type WorkloadKey struct {
	Kind string
	client.ObjectKey
}

// entry is what the Allocator knows about one workload.
type entry struct {
	name WorkloadKey
	// resourceVersion and bindingAnnotation are those of the object that was observed last.
	resourceVersion, bindingAnnotation string
	// allocations holds the allocation that the binding records and, during a move, the allocation at the destination.
	allocations []scheduler.Allocation
	// finished means that the workload has finished and its Pod has stopped, so that it holds only storage quota.
	finished bool
	priority int32
	// pool names the SandboxSet, if the workload is an unclaimed member of one.
	pool string
	// assumed is an allocation that has been decided, but whose binding the hub's cache does not show yet.
	assumed *assumedAllocation
	queueState
}

// NewAllocator returns an empty Allocator. Subscribers to its topics are called while it holds its lock.
func NewAllocator(connected func(seed string) bool) *Allocator {
	a := &Allocator{
		connected: connected, entries: map[types.UID]*entry{}, seeds: map[string]*scheduler.Seed{}, quotas: map[string][]*seedbed.FleetQuota{},
		usage: newUsage(), queue: queue{groups: map[string]*requestGroup{}, namespaces: map[string]*namespaceQueue{}},
	}
	a.StartFailures.Changed.Subscribe(a.SeedChanged.Publish)
	return a
}

// Observe records a workload as the hub's cache shows it.
func (a *Allocator) Observe(kind string, w workload.Workload, gone bool) {
	obj := w.Object()
	b, bound := binding.Of(obj)
	ended := gone || b.Left || w.Finished() || obj.GetDeletionTimestamp() != nil

	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.schedule()
	e := a.entry(kind, obj)
	annotation := obj.GetAnnotations()[seedbed.BindingAnnotation]
	a.update(e, func() {
		// The assumed allocation has now been written to the binding, or can no longer be written.
		if ended || annotation != e.bindingAnnotation {
			e.assumed = nil
		}
		e.resourceVersion, e.bindingAnnotation = obj.GetResourceVersion(), annotation
		e.priority, e.pool = workload.Priority(w), workload.UnclaimedMemberOf(obj)
		e.finished, e.allocations = workload.FinishedAndStopped(w), nil
		if bound && !gone && !b.Left {
			e.allocations = append(e.allocations, *scheduler.AllocationOf(b))
			if b.Next != nil {
				e.allocations = append(e.allocations, *scheduler.AllocationOf(b.AfterMove()))
			}
		}
	})
	a.queue.setWaking(e, obj, bound && sleep.WakeRequested(obj))
	if ended {
		a.queue.remove(e)
	}
	if gone {
		delete(a.entries, obj.GetUID())
	}
	needsDecision := !ended && (!bound || b.Generation != obj.GetGeneration() || a.draining(b.Seed))
	if a.queue.expect(e, obj.GetGeneration(), needsDecision) || (e.viewMismatch && !gone) {
		e.viewMismatch = false
		a.Requeue.Publish(e.name)
	}
}

func (a *Allocator) entry(kind string, obj client.Object) *entry {
	e := a.entries[obj.GetUID()]
	if e == nil {
		e = &entry{name: WorkloadKey{Kind: kind, ObjectKey: client.ObjectKeyFromObject(obj)}, queueState: a.queue.newState(obj)}
		a.entries[obj.GetUID()] = e
	}
	return e
}

// ObserveSeed records a Seed as the hub's cache shows it.
func (a *Allocator) ObserveSeed(seed *seedbed.Seed, gone bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before, wasDraining := a.seeds[seed.Name], a.draining(seed.Name)
	if gone {
		delete(a.seeds, seed.Name)
	} else {
		a.seeds[seed.Name] = scheduler.NewSeed(seed, a.connected(seed.Name), a.usage.seeds[seed.Name])
	}
	if seed.DeletionTimestamp != nil {
		a.SeedChanged.Publish(seed.Name)
	}
	if wasDraining != a.draining(seed.Name) {
		a.requeueWorkloadsOn(seed.Name)
	}
	a.seedList = nil
	if gone || before == nil || !before.Equivalent(a.seeds[seed.Name]) {
		a.queue.invalidateDecisions()
		a.schedule()
	}
}

func (a *Allocator) draining(seed string) bool {
	return a.seeds[seed] != nil && a.seeds[seed].Object().Spec.Drain != ""
}

// requeueWorkloadsOn requeues a Seed's workloads when a drain starts or stops. At the start it also marks them as expected, so
// that they move in order of priority, rather than in the order in which they are reconciled.
func (a *Allocator) requeueWorkloadsOn(seed string) {
	for _, e := range a.entries {
		if len(e.allocations) == 0 || e.allocations[0].Seed != seed {
			continue
		}
		if a.draining(seed) && len(e.allocations) == 1 && !e.finished {
			e.checkedInGeneration = -1
			a.queue.expect(e, 0, true)
		}
		a.Requeue.Publish(e.name)
	}
}

// Reconnected records that the hub has a new connection to a Seed.
func (a *Allocator) Reconnected(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if seed := a.seeds[name]; seed != nil {
		a.seeds[name], a.seedList = scheduler.NewSeed(seed.Object(), true, a.usage.seeds[name]), nil
		a.queue.invalidateDecisions()
		a.schedule()
	}
}

// ObserveQuota records a FleetQuota as the hub's cache shows it.
func (a *Allocator) ObserveQuota(quota *seedbed.FleetQuota, gone bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	quotas := slices.DeleteFunc(a.quotas[quota.Namespace], func(other *seedbed.FleetQuota) bool { return other.Name == quota.Name })
	if !gone {
		quotas = append(quotas, quota)
	}
	slices.SortFunc(quotas, func(x, y *seedbed.FleetQuota) int { return cmp.Compare(x.Name, y.Name) })
	a.quotas[quota.Namespace] = quotas
	if len(quotas) == 0 {
		delete(a.quotas, quota.Namespace)
	}
	a.queue.invalidateDecisions()
	a.schedule()
}

// SeedVacated reports whether a Seed is being deleted and has no workloads left, not even finished ones. Such a Seed can get no new
// workloads either.
func (a *Allocator) SeedVacated(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	seed := a.seeds[name]
	return seed != nil && seed.Object().DeletionTimestamp != nil && a.usage.bound[name] == 0
}

// SeedUsage returns what is allocated in each of a Seed's datacenters.
func (a *Allocator) SeedUsage(name string) map[string]seedbed.Amounts {
	a.mu.Lock()
	defer a.mu.Unlock()
	used := map[string]seedbed.Amounts{}
	for datacenter, amounts := range a.usage.seeds[name] {
		used[datacenter] = maps.Clone(amounts)
	}
	return used
}

// NamespaceUsage returns what counts against a namespace's quotas.
func (a *Allocator) NamespaceUsage(name string) seedbed.Amounts {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.usage.namespaces[name])
}

// assumedAllocation is an allocation together with the digest of the request that it was decided for.
type assumedAllocation struct {
	scheduler.Allocation
	requestDigest string
}

// View is what one reconcile has read about a workload and its Seed. The Allocator observes both objects independently of the
// reconcilers, so either side may have the newer version.
type View struct {
	uid             types.UID
	resourceVersion string
	generation      int64
	draining        bool
}

// ViewOf returns the view of a workload and of the Seed that it is bound to. seed may be nil.
func ViewOf(obj client.Object, seed *seedbed.Seed) View {
	return View{uid: obj.GetUID(), resourceVersion: obj.GetResourceVersion(), generation: obj.GetGeneration(), draining: seed != nil && seed.Spec.Drain != ""}
}

// Allocate adds a workload to the queue, unless it is already there, and returns the current decision. An allocation is kept for the
// workload until the Allocator observes its binding, or until Withdraw is called.
func (a *Allocator) Allocate(view View, request *scheduler.Request) scheduler.Decision {
	requestDigest := digest.Of(request)
	a.mu.Lock()
	defer a.mu.Unlock()
	e := a.checkIn(view)
	if e == nil {
		return scheduler.Decision{}
	}
	if assumed := e.assumed; assumed != nil && (assumed.requestDigest != requestDigest || !scheduler.StillAllowed(request, a.seeds[assumed.Seed], assumed.Datacenter)) {
		a.update(e, func() { e.assumed = nil })
	}
	if e.assumed == nil {
		a.queue.add(e, requestDigest, request)
	}
	a.scheduleFor(e)
	if e.assumed != nil {
		return scheduler.Decision{Allocation: e.assumed.Allocation}
	}
	if e.group.decision.Reason == "" {
		return scheduler.Decision{}
	}
	return e.group.reported
}

// Withdraw removes a workload from the queue, and frees any allocation that it has not written to its binding.
func (a *Allocator) Withdraw(view View) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e := a.checkIn(view); e != nil {
		a.queue.remove(e)
		if e.assumed != nil {
			a.update(e, func() { e.assumed = nil })
		}
		a.schedule()
	}
}

// Skip lets other workloads go ahead of a workload whose request cannot be built right now.
func (a *Allocator) Skip(view View) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.checkIn(view)
	a.schedule()
}

// checkIn records that the workload is no longer expected, and returns its entry. If the view differs from what the Allocator has
// observed, one of the two is stale: checkIn then returns nil, and the workload is requeued once the stale side has caught up.
func (a *Allocator) checkIn(view View) *entry {
	e := a.entries[view.uid]
	if e == nil {
		return nil
	}
	if e.viewMismatch = e.resourceVersion != view.resourceVersion || (len(e.allocations) > 0 && a.draining(e.allocations[0].Seed) != view.draining); e.viewMismatch {
		return nil
	}
	e.checkedInGeneration = view.generation
	a.queue.unexpect(e)
	return e
}

func (a *Allocator) schedule() { a.scheduleFor(nil) }

// scheduleFor runs scheduling cycles until no decision can change. It requeues each workload whose decision changes, except for
// the caller, which reads its decision directly.
func (a *Allocator) scheduleFor(caller *entry) {
	q := &a.queue
	for q.dirty && len(q.groups) > 0 {
		q.dirty = false
		a.runCycle(func(e *entry) {
			if e != caller {
				a.Requeue.Publish(e.name)
			}
		})
	}
}
