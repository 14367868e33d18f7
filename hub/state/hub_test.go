package state

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// hub simulates the API server, the cache and the placement controller around an Allocator. The cache lags until catchUp is
// called, and a workload is reconciled only after it has been enqueued.
type hub struct {
	*Allocator
	seeds  map[string]*seedbed.Seed
	quotas map[string]*seedbed.FleetQuota
	// stored is what the API server has, and cached is what the controller reads.
	stored, cached map[string]*agents.Sandbox
	events         []event
	enqueued       sets.Set[string]
	version        int
	// messages holds the latest pending message of each workload.
	messages map[string]string
	// onBind is called with each allocation before its binding is stored.
	onBind func(*agents.Sandbox, scheduler.Allocation)
}

type event struct {
	sandbox *agents.Sandbox
	gone    bool
}

func newHub(seeds ...*seedbed.Seed) *hub {
	h := &hub{
		seeds: map[string]*seedbed.Seed{}, quotas: map[string]*seedbed.FleetQuota{}, stored: map[string]*agents.Sandbox{},
		messages: map[string]string{}, onBind: func(*agents.Sandbox, scheduler.Allocation) {},
	}
	h.restart()
	for _, seed := range seeds {
		h.setSeed(seed)
	}
	return h
}

// restart discards all state that the API server does not store.
func (h *hub) restart() {
	h.Allocator, h.cached, h.events, h.enqueued = NewAllocator(func(string) bool { return true }), map[string]*agents.Sandbox{}, nil, sets.New[string]()
	h.Requeue.Subscribe(func(name WorkloadKey) { h.enqueued.Insert(name.Name) })
	for _, name := range slices.Sorted(maps.Keys(h.stored)) {
		h.events = append(h.events, event{sandbox: h.stored[name]})
		h.catchUp()
	}
	for _, seed := range h.seeds {
		h.ObserveSeed(seed, false)
	}
	for _, quota := range h.quotas {
		h.ObserveQuota(quota, false)
	}
}

func (h *hub) setSeed(seed *seedbed.Seed) {
	h.seeds[seed.Name] = seed
	h.ObserveSeed(seed, false)
}

func (h *hub) setQuota(namespace, spec string) {
	h.quotas[namespace] = seedtest.Quota(namespace, spec)
	h.ObserveQuota(h.quotas[namespace], false)
}

func (h *hub) store(sandbox *agents.Sandbox) {
	h.version++
	sandbox.ResourceVersion = fmt.Sprint(h.version)
	h.stored[sandbox.Name], h.events = sandbox, append(h.events, event{sandbox: sandbox})
}

// create stores a Sandbox that is at least a second younger than all others.
func (h *hub) create(namespace, name string, priority, cpus int) {
	sandbox := sandboxtest.New(name)
	sandbox.Namespace, sandbox.CreationTimestamp = namespace, metav1.Unix(int64(h.version), 0)
	sandbox.Annotations = map[string]string{agents.PriorityAnnotation: fmt.Sprint(priority)}
	sandbox.Spec.Template.Raw = template(cpus)
	h.store(sandbox)
}

func template(cpus int) []byte {
	return fmt.Appendf(nil, `{"spec":{"containers":[{"name":"main","image":"busybox","resources":{"requests":{"cpu":%d}}}]}}`, cpus)
}

func (h *hub) edit(name string, change func(*agents.Sandbox)) {
	sandbox := h.stored[name].DeepCopy()
	change(sandbox)
	h.store(sandbox)
}

func (h *hub) delete(name string) {
	h.events = append(h.events, event{sandbox: h.stored[name], gone: true})
	delete(h.stored, name)
}

// catchUp delivers one event to the cache.
func (h *hub) catchUp() {
	e := h.events[0]
	h.events, h.cached[e.sandbox.Name] = h.events[1:], e.sandbox
	if e.gone {
		delete(h.cached, e.sandbox.Name)
	}
	h.Observe("Sandbox", workload.Sandboxes.Wrap(e.sandbox), e.gone)
	h.enqueued.Insert(e.sandbox.Name)
}

func requestOf(sandbox *agents.Sandbox) *scheduler.Request {
	needs, err := workload.Sandboxes.Wrap(sandbox).Requirements()
	if err != nil {
		panic(err)
	}
	request := &scheduler.Request{
		Kind: "Sandbox", Namespace: sandbox.Namespace, NamespaceLabels: labels.Set{"name": sandbox.Namespace}, Demand: needs.Demand, Paused: sandbox.Spec.Paused,
		Pool: workload.UnclaimedMemberOf(sandbox),
	}
	if b, bound := binding.Of(sandbox); bound {
		request.Current = scheduler.AllocationOf(b)
	}
	return request
}

func needsDecision(sandbox *agents.Sandbox) bool {
	b, bound := binding.Of(sandbox)
	return sandbox.Status.Phase != agents.SandboxFailed && (!bound || b.Generation != sandbox.Generation)
}

func (h *hub) reconcile(name string) {
	h.enqueued.Delete(name)
	sandbox := h.cached[name]
	if sandbox == nil {
		return
	}
	b, _ := binding.Of(sandbox)
	seen := ViewOf(sandbox, h.seeds[b.Seed])
	if !needsDecision(sandbox) {
		h.Withdraw(seen)
		return
	}
	decision := h.Allocate(seen, requestOf(sandbox))
	h.messages[name] = decision.Message
	// The real patch is conditional on the resource version.
	if !decision.Fits() || h.stored[name] != sandbox {
		return
	}
	h.onBind(sandbox, decision.Allocation)
	h.edit(name, func(sandbox *agents.Sandbox) {
		b := binding.New(decision.Seed, decision.Datacenter)
		b.Generation, b.Demand = sandbox.Generation, decision.Demand
		b.Attach(sandbox)
	})
}

// settle reconciles until nothing is left to do. It goes in reverse order of names, which differs from the order of rank in every
// test.
func (h *hub) settle() {
	for len(h.events)+len(h.enqueued) > 0 {
		if len(h.events) > 0 {
			h.catchUp()
		} else {
			h.reconcile(slices.Max(h.enqueued.UnsortedList()))
		}
	}
}

func (h *hub) placed() (names []string) {
	h.settle()
	for name, sandbox := range h.stored {
		if _, bound := binding.Of(sandbox); bound {
			names = append(names, name)
		}
	}
	return names
}
