package ocm

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
)

// seedState is what the Transport remembers about one Seed.
type seedState struct {
	uid     types.UID
	cluster string
	// connected means that every copy on the spoke has a work. The Transport's lock guards it.
	connected bool

	// The remaining fields are used only by the Seed's own reconcile, and need no lock. ownsCluster means that the Registry has
	// assigned the cluster to this Seed.
	paused, ownsCluster bool
	heartbeat           handshake.HeartbeatMonitor
	lastReport          *seedstatus.Report
}

// probe holds the state of one call to Ensure. Each step adds to the report, and returns whether the next step should run.
type probe struct {
	*seedState
	seed   *seedbed.Seed
	report *seedstatus.Report
	// clusterID is the spoke's cluster id. foreignSeedlet means that the spoke has a seedlet which this fleet did not install.
	clusterID      string
	foreignSeedlet bool
	// missingSeedletMessage is reported if the seedlet has not answered.
	missingSeedletMessage string
	// surveyed means that every copy that the seedlet has listed has a work.
	surveyed bool
}

func (p *probe) fail(condition seedbed.SeedConditionType, cause conditions.Cause) (proceed bool, err error) {
	p.report.Conditions[condition] = cause
	return false, nil
}

// Ensure creates or updates the works that identify the cluster, install the seedlet and carry the handshake. It returns a report
// that is based on their status, or nil if nothing is known yet.
//
// Ensure must not be called concurrently for one Seed, and must be called again within Options.HeartbeatTimeout.
func (t *Transport) Ensure(ctx context.Context, seed *seedbed.Seed) (*seedstatus.Report, error) {
	p := &probe{seedState: t.stateOf(seed), seed: seed, report: &seedstatus.Report{Generation: seed.Generation, Conditions: map[seedbed.SeedConditionType]conditions.Cause{}}}
	p.paused = seedstatus.Paused(seed)
	for _, step := range []func(context.Context, *probe) (bool, error){t.findCluster, t.identify, t.install, t.exchangeHandshake} {
		proceed, err := step(ctx, p)
		if refused, ok := errors.AsType[*conditions.Cause](err); ok {
			proceed, err = p.fail(seedbed.SeedReachable, conditions.False(seedbed.ReasonWorkRefused, "%s", refused.Message))
		}
		switch {
		case errors.Is(err, transport.ErrOutdated):
			return p.lastReport, nil // The conflicting change triggers another call.
		case err != nil:
			return nil, err
		}
		if !proceed {
			break
		}
	}

	t.mu.Lock()
	newlyConnected := p.surveyed && !p.connected
	p.connected, p.lastReport = p.surveyed, p.report
	t.mu.Unlock()
	if newlyConnected {
		t.events.Publish(transport.Event{Seed: seed.Name})
	}
	return p.report, nil
}

func (t *Transport) stateOf(seed *seedbed.Seed) *seedState {
	t.mu.Lock()
	defer t.mu.Unlock()
	cluster := seed.Spec.Connection.ManagedCluster.Name
	if state := t.seeds[seed.Name]; state == nil || state.uid != seed.UID || state.cluster != cluster {
		t.seeds[seed.Name] = &seedState{uid: seed.UID, cluster: cluster, heartbeat: handshake.NewHeartbeatMonitor(seed)}
	}
	return t.seeds[seed.Name]
}

func (t *Transport) findCluster(ctx context.Context, p *probe) (bool, error) {
	cluster := &clusterv1.ManagedCluster{}
	err := t.client.Get(ctx, client.ObjectKey{Name: p.cluster}, cluster)
	switch {
	case apierrors.IsNotFound(err), err == nil && !Accepted(cluster):
		return p.fail(seedbed.SeedReachable, conditions.False(seedbed.ReasonManagedClusterMissing,
			`ManagedCluster %s does not exist, or is not accepted. Its workloads are left running: register the cluster again, or run "seedbed leave %s"`, p.cluster, p.seed.Name))
	case err != nil:
		return false, err
	}
	p.report.Versions.Cluster = text.Clip(cluster.Status.Version.Kubernetes, handshake.MaxValueLength)
	p.report.Conditions[seedbed.SeedKubeconfigValid] = conditions.True(seedbed.ReasonManagedClusterAccepted)
	if !meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable) {
		return p.fail(seedbed.SeedReachable, conditions.False(seedbed.ReasonManagedClusterUnavailable, "ManagedCluster %s is not available: check its klusterlet", p.cluster))
	}
	return true, nil
}

// identify reads the cluster's id, and makes sure that the cluster belongs to no other Seed before anything is installed on it.
func (t *Transport) identify(ctx context.Context, p *probe) (bool, error) {
	work, err := t.ensureWork(ctx, p.seedState, identifyWork, identifySpec())
	if err != nil {
		return false, err
	}
	id, _ := feedback(work, clusterOrdinal)
	installer, exists := feedback(work, seedletOrdinal)
	if id == "" || exists == metav1.ConditionUnknown {
		return p.fail(seedbed.SeedReachable, conditions.False(seedbed.ReasonAwaitingWorkAgent, "%s",
			text.Join("Waiting for the work agent to answer ManifestWork "+p.cluster+"/"+identifyWork, applyFailure(work))))
	}
	p.clusterID, p.foreignSeedlet = text.Clip(id, handshake.MaxValueLength), exists == metav1.ConditionTrue && installer != t.options.FleetID

	conflict, err := t.options.Registry.Acquire(ctx, p.seed, p.clusterID, seedstatus.ClusterID(p.seed), "ManagedCluster")
	p.ownsCluster = err == nil && conflict.Reason == ""
	if conflict.Reason != "" {
		return p.fail(seedbed.SeedKubeconfigValid, conflict)
	}
	p.report.Conditions[seedbed.SeedReachable] = conditions.True(seedbed.ReasonManagedClusterAvailable)
	return p.ownsCluster, err
}

func (t *Transport) install(ctx context.Context, p *probe) (bool, error) {
	if p.foreignSeedlet {
		p.missingSeedletMessage = "The spoke has a seedlet that this hub did not install, and will not change: set ocm=true in the seedlet's chart, or uninstall the seedlet"
		return true, nil
	}
	work, err := t.ensureWork(ctx, p.seedState, installWork, t.installSpec)
	if p.missingSeedletMessage = applyFailure(work); p.missingSeedletMessage == "" {
		p.missingSeedletMessage = "Waiting for the seedlet of ManifestWork " + p.cluster + "/" + installWork + " to start: if it does not, check the seedlet's Pod on the spoke"
	}
	return true, err
}

// Leave tells the spoke that it is free to join another fleet, and forgets the Seed. It does not wait for the spoke's answer.
func (t *Transport) Leave(ctx context.Context, seed *seedbed.Seed) error {
	state := t.stateOf(seed)
	defer t.Remove(seed.Name)
	d, err := readDelivery(ctx, t.live, state.cluster, parcel.OfSeedlet)
	if err != nil || d.Order == "" || !state.ownsCluster || seedstatus.Paused(seed) {
		return err
	}
	return t.instruct(ctx, d, seedbed.ParcelWithdraw, nil)
}

// Remove forgets a Seed. It does nothing if the Seed uses another transport.
func (t *Transport) Remove(seed string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.seeds[seed] != nil {
		delete(t.seeds, seed)
		t.options.Registry.Release(seed)
	}
}
