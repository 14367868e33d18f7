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

// link is what the hub remembers of one Seed.
type link struct {
	uid     types.UID
	cluster string
	// connected, which the Transport's lock guards, means that each copy on the spoke has a work.
	connected bool

	// The rest belongs to the Seed's reconcile.
	paused, holds bool
	pulse         handshake.HeartbeatMonitor
	last          *seedstatus.Report
}

// check is one look at a Seed. Each step adds to the report, and says whether to go on.
type check struct {
	*link
	seed   *seedbed.Seed
	report *seedstatus.Report
	// clusterID is that of the spoke, and foreign means that its seedlet is not from this fleet's work.
	clusterID string
	foreign   bool
	// absence says what the seedlet may be missing for.
	absence  string
	surveyed bool
}

func (c *check) fail(condition seedbed.SeedConditionType, finding conditions.Cause) (goOn bool, err error) {
	c.report.Findings[condition] = finding
	return false, nil
}

// Ensure keeps a Seed's own works, and returns what their answers say, or nil if there is no verdict yet.
// It must not be called twice at once for one Seed, and must be called again within the patience.
func (t *Transport) Ensure(ctx context.Context, seed *seedbed.Seed) (*seedstatus.Report, error) {
	c := &check{link: t.link(seed), seed: seed, report: &seedstatus.Report{Generation: seed.Generation, Findings: map[seedbed.SeedConditionType]conditions.Cause{}}}
	c.paused = seedstatus.Paused(seed)
	for _, step := range []func(context.Context, *check) (bool, error){t.findCluster, t.identify, t.install, t.meet} {
		goOn, err := step(ctx, c)
		if obstacle, ok := errors.AsType[*conditions.Cause](err); ok {
			goOn, err = c.fail(seedbed.SeedReachable, conditions.False(seedbed.ReasonWorkRefused, "%s", obstacle.Message))
		}
		switch {
		case errors.Is(err, transport.ErrOutdated):
			return c.last, nil // the change that outdated it brings another look
		case err != nil:
			return nil, err
		}
		if !goOn {
			break
		}
	}

	t.mu.Lock()
	news := c.surveyed && !c.connected
	c.connected, c.last = c.surveyed, c.report
	t.mu.Unlock()
	if news {
		t.events.Publish(transport.Event{Seed: seed.Name})
	}
	return c.report, nil
}

func (t *Transport) link(seed *seedbed.Seed) *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	cluster := seed.Spec.Connection.ManagedCluster.Name
	if l := t.links[seed.Name]; l == nil || l.uid != seed.UID || l.cluster != cluster {
		t.links[seed.Name] = &link{uid: seed.UID, cluster: cluster, pulse: handshake.NewHeartbeatMonitor(seed)}
	}
	return t.links[seed.Name]
}

func (t *Transport) findCluster(ctx context.Context, c *check) (bool, error) {
	cluster := &clusterv1.ManagedCluster{}
	err := t.client.Get(ctx, client.ObjectKey{Name: c.cluster}, cluster)
	switch {
	case apierrors.IsNotFound(err), err == nil && !Accepted(cluster):
		return c.fail(seedbed.SeedReachable, conditions.False(seedbed.ReasonManagedClusterMissing,
			`ManagedCluster %s is gone, or not accepted. What runs there is left alone: register it again, or run "seedbed leave %s"`, c.cluster, c.seed.Name))
	case err != nil:
		return false, err
	}
	c.report.Versions.Cluster = text.Clip(cluster.Status.Version.Kubernetes, handshake.MaxWord)
	c.report.Findings[seedbed.SeedKubeconfigValid] = conditions.True(seedbed.ReasonManagedClusterAccepted)
	if !meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable) {
		return c.fail(seedbed.SeedReachable, conditions.False(seedbed.ReasonManagedClusterUnavailable, "ManagedCluster %s is not available: check its klusterlet", c.cluster))
	}
	return true, nil
}

// identify makes sure, before anything is installed, that the cluster is this Seed's and no other's.
func (t *Transport) identify(ctx context.Context, c *check) (bool, error) {
	work, err := t.keepWork(ctx, c.link, lookWork, look())
	if err != nil {
		return false, err
	}
	id, _ := feedback(work, lookAtCluster)
	installer, exists := feedback(work, lookAtSeedlet)
	if id == "" || exists == metav1.ConditionUnknown {
		return c.fail(seedbed.SeedReachable, conditions.False(seedbed.ReasonAwaitingWorkAgent, "%s",
			text.Join("Waiting for the work agent to answer ManifestWork "+c.cluster+"/"+lookWork, notApplied(work))))
	}
	c.clusterID, c.foreign = text.Clip(id, handshake.MaxWord), exists == metav1.ConditionTrue && installer != t.options.FleetID

	refusal, err := t.options.Registry.Claim(ctx, c.seed, c.clusterID, seedstatus.ClusterID(c.seed), "ManagedCluster")
	if c.holds = err == nil && refusal.Reason == ""; refusal.Reason != "" {
		return c.fail(seedbed.SeedKubeconfigValid, refusal)
	}
	c.report.Findings[seedbed.SeedReachable] = conditions.True(seedbed.ReasonManagedClusterAvailable)
	return c.holds, err
}

func (t *Transport) install(ctx context.Context, c *check) (bool, error) {
	if c.foreign {
		c.absence = "The spoke has a seedlet that this hub did not install, and leaves alone: give its chart the value ocm=true, or uninstall it"
		return true, nil
	}
	work, err := t.keepWork(ctx, c.link, installWork, t.seedlet)
	if c.absence = notApplied(work); c.absence == "" {
		c.absence = "Waiting for the seedlet of ManifestWork " + c.cluster + "/" + installWork + " to start: if this lasts, check its Pod on the spoke"
	}
	return true, err
}

// Leave tells the spoke that it is free to join another fleet, and forgets the Seed. It does not wait.
func (t *Transport) Leave(ctx context.Context, seed *seedbed.Seed) error {
	l := t.link(seed)
	defer t.Remove(seed.Name)
	s, err := read(ctx, t.live, l.cluster, parcel.OfSeedlet)
	if err != nil || s.Order == "" || !l.holds || seedstatus.Paused(seed) {
		return err
	}
	return t.order(ctx, s, seedbed.ParcelWithdraw, nil)
}

// Remove forgets a Seed, if it is one of this transport's.
func (t *Transport) Remove(seed string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.links[seed] != nil {
		delete(t.links, seed)
		t.options.Registry.Release(seed)
	}
}
