package soak

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// world is the fleet, with a record of what the soak has done to it. The watcher relies on that record, and never on what
// Seedbed reports.
type world struct {
	*devfleet.Fleet
	binary string
	// current is the hub, which a restore replaces.
	current atomic.Pointer[devfleet.Cluster]
	// epoch is incremented before and after the hub goes back in time.
	epoch atomic.Int32
	// faultOn has a lock for each of the fleet's first clusters, which is held while the cluster has a fault or must not get one.
	faultOn map[*devfleet.Cluster]*sync.Mutex
	// spareAtRollback maps a pool member's name to the epoch of the last etcd rollback at which its copy was still unclaimed.
	spareAtRollback sync.Map
	// deleted has the name of each workload that its owner has deleted.
	deleted sync.Map
	// saved has the Sandboxes that were running when the snapshot or backup was taken, while the hub is about to go back to it.
	// Otherwise it is nil.
	saved atomic.Pointer[sets.Set[string]]
	// cleaningUp means that the owners are sending their specs again, after the last fault.
	cleaningUp atomic.Bool
	// stopAgent stops the work agent of the current hub.
	stopAgent context.CancelFunc
}

func newWorld(fleet *devfleet.Fleet, binary string) *world {
	w := &world{Fleet: fleet, binary: binary, faultOn: map[*devfleet.Cluster]*sync.Mutex{}}
	for _, cluster := range fleet.Clusters() {
		w.faultOn[cluster] = &sync.Mutex{}
	}
	w.current.Store(fleet.Hub())
	return w
}

func (w *world) hub() *devfleet.Cluster { return w.current.Load() }

// drainable is the one spoke that is ever drained.
func (w *world) drainable() *devfleet.Cluster { return w.Spokes()[len(w.Spokes())-1] }

// inNewEpoch runs a function that takes the hub back to a snapshot or a backup.
func (w *world) inNewEpoch(goBack func() error) error {
	defer w.saved.Store(nil)
	w.epoch.Add(1)
	defer w.epoch.Add(1)
	return goBack()
}

func (w *world) wasDeleted(name string) bool {
	_, deleted := w.deleted.Load(name)
	return deleted
}

// running names the Sandboxes that the hub shows as running. It is empty while the hub's API server is down.
func (w *world) running() sets.Set[string] {
	names, sandboxes := sets.New[string](), &agents.SandboxList{}
	_ = w.hub().Client.List(ctx, sandboxes)
	for i := range sandboxes.Items {
		if sandbox := &sandboxes.Items[i]; sandbox.Status.Phase == agents.SandboxRunning {
			names.Insert(sandbox.Name)
		}
	}
	return names
}

// knownToHaveRun names the Sandboxes that the hub knows to have run, and will still know after it has gone back in time.
func (w *world) knownToHaveRun() sets.Set[string] {
	saved, names := w.saved.Load(), w.running()
	if saved = cmp.Or(w.saved.Load(), saved); saved != nil {
		return names.Intersection(*saved)
	}
	return names
}

func (w *world) cli(args ...string) (string, error) { return w.cliOn(w.hub(), args...) }

func (w *world) cliOn(hub *devfleet.Cluster, args ...string) (string, error) {
	return harness.Run(ctx, w.binary, append(args, "--kubeconfig", hub.Kubeconfig)...)
}

// persist retries a write while the hub's API server is down. It gives up on an object that the hub has forgotten.
func (w *world) persist(write func(hub client.Client) error) {
	Eventually(func() error {
		return client.IgnoreNotFound(client.IgnoreAlreadyExists(write(w.hub().Client)))
	}, 2*time.Minute, 200*time.Millisecond).Should(Succeed())
}

func (w *world) patch(obj client.Object, format string, args ...any) {
	w.persist(func(hub client.Client) error {
		return hub.Patch(ctx, obj.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
	})
}

func (w *world) wake(sandbox *agents.Sandbox) {
	w.patch(sandbox, `{"metadata":{"annotations":{%q:""}}}`, seedbed.WakeAnnotation)
}

func (w *world) remove(obj client.Object) {
	w.deleted.Store(obj.GetName(), true)
	w.persist(func(hub client.Client) error { return hub.Delete(ctx, obj) })
}

// noteSpareCopies fills spareAtRollback. It waits for a spoke whose API server is restarting.
func (w *world) noteSpareCopies() {
	for _, spoke := range w.Spokes() {
		copies := &agents.SandboxList{}
		Eventually(func() error { return spoke.Client.List(ctx, copies) }, time.Minute, 100*time.Millisecond).Should(Succeed())
		for i := range copies.Items {
			if c := &copies.Items[i]; c.Annotations[seedbed.SpareAnnotation] != "" {
				w.spareAtRollback.Store(c.Name, w.epoch.Load())
			}
		}
	}
}
