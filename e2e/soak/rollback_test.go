package soak

import (
	"context"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// detectableRollback rolls the hub's etcd back, in a way that the hub can detect. The manual says that a workload may run twice if only
// unreachable Seeds have changed since the snapshot. So the direct spoke has no fault meanwhile, and one of its copies gets a later spec.
// The faults of the other spokes go on.
type detectableRollback struct {
	*world
	rollBack func(context.Context) error
	// bindingInSnapshot is the binding that the changed Sandbox has in the snapshot.
	bindingInSnapshot string
}

// changedAfterSnapshot returns the Sandbox whose copy proves each rollback.
func changedAfterSnapshot(w *world) *agents.Sandbox {
	sandbox := newSandbox("never-runs-changed-after-snapshot")
	sandbox.Annotations = map[string]string{seedbed.SeedSelectorAnnotation: seedbed.SeedLabel + "=" + w.direct().Name}
	return sandbox
}

func (r *detectableRollback) takeSnapshot() (err error) {
	r.faultOn[r.direct()].Lock()
	// The hub does not wait for a Seed that the snapshot shows as unreachable. A Sandbox on such a Seed is not Ready.
	ready := r.awaitSandbox(r.hub(), func(sandbox *agents.Sandbox) bool { return reasonOf(sandbox, "Ready") == agents.ReasonPodReady })
	r.bindingInSnapshot = ready.Annotations[seedbed.BindingAnnotation]
	r.saved.Store(new(r.running()))
	r.rollBack, err = r.hub().Snapshot(ctx)
	return err
}

func (r *detectableRollback) restoreSnapshot() error {
	defer r.faultOn[r.direct()].Unlock()
	deadline := time.Now().Add(24 * time.Hour).Truncate(time.Second)
	r.patch(changedAfterSnapshot(r.world), `{"spec":{"shutdownTime":%q}}`, deadline.UTC().Format(time.RFC3339))
	r.awaitSandbox(r.direct(), func(c *agents.Sandbox) bool {
		return c.Spec.ShutdownTime != nil && c.Spec.ShutdownTime.Time.Equal(deadline)
	})
	if err := r.inNewEpoch(func() error { r.noteSpareCopies(); return r.rollBack(ctx) }); err != nil {
		return err
	}
	// The hub changes the binding once it has seen that the copy is newer.
	r.awaitSandbox(r.hub(), func(sandbox *agents.Sandbox) bool {
		return sandbox.Annotations[seedbed.BindingAnnotation] != r.bindingInSnapshot
	})
	return nil
}

func (r *detectableRollback) awaitSandbox(cluster *devfleet.Cluster, done func(*agents.Sandbox) bool) (latest *agents.Sandbox) {
	Eventually(func() (*agents.Sandbox, error) {
		latest = &agents.Sandbox{}
		return latest, cluster.Client.Get(ctx, client.ObjectKeyFromObject(changedAfterSnapshot(r.world)), latest)
	}).WithOffset(1).WithTimeout(2 * time.Minute).WithPolling(200 * time.Millisecond).Should(Satisfy(done))
	return latest
}
