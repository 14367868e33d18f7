package ocm

import (
	"context"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/util/validation"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// maxPages bounds the works that a spoke can have the hub make.
const maxPages = 50

// meet sends the Seedlet's spec, and reads its status.
func (t *Transport) meet(ctx context.Context, c *check) (bool, error) {
	s, err := read(ctx, t.client, c.cluster, parcel.OfSeedlet)
	if err != nil {
		return false, err
	}
	sent := parcel.Handshake{}
	if s.Action != seedbed.ParcelUpdate || json.Unmarshal([]byte(s.Content), &sent) != nil || sent.Spec.HubID != t.options.HubID {
		sent.Survey, s.Receipt.Done = &parcel.Survey{}, false // the works are new, were lost, or are from a backup
	}
	if !c.paused {
		sent.ClusterID, sent.Spec = c.clusterID, handshake.Spec(c.seed, t.options.FleetID, t.options.HubID)
		if sent.Survey != nil && s.Action == seedbed.ParcelUpdate && s.Done() {
			sent.Survey, err = t.survey(ctx, c.cluster, *sent.Survey, s.Receipt.Inventory)
		}
		if err == nil {
			err = t.order(ctx, s, seedbed.ParcelUpdate, sent)
		}
	}
	if err != nil {
		return false, err
	}
	return t.judge(c, s, sent.Survey == nil)
}

func (t *Transport) judge(c *check, s *Delivery, surveyed bool) (bool, error) {
	seedlet, now := s.Receipt.Seedlet, t.options.Clock.Now()
	if seedlet == nil {
		c.report.Findings[seedbed.SeedClusterInitialized] = conditions.False(seedbed.ReasonCRDsMissing, "%s", c.absence)
		return c.fail(seedbed.SeedResourcesReconciled, conditions.False(seedbed.ReasonSeedletMissing, "%s", c.absence))
	}
	if finding, other := handshake.OtherFleet(seedlet, t.options.FleetID); other {
		return c.fail(seedbed.SeedKubeconfigValid, finding)
	}
	c.surveyed = surveyed
	c.pulse.Observe(seedlet.Status.LastHeartbeatTime, now)
	kinds := handshake.Describe(seedlet, t.options.Kinds, c.report)
	c.report.Capabilities.Fence = false // no lease could be renewed in time
	c.report.ClusterID, c.report.Inherited = c.clusterID, len(seedlet.Spec.FormerHubs) > 0

	alive := c.pulse.Alive(now, t.options.Patience)
	finding := handshake.Judge(seedlet, len(kinds), alive)
	obstacle, waits := errors.AsType[*conditions.Cause](s.outcome())
	switch {
	case !alive:
		finding.Message = "The seedlet's heartbeat has stopped: check its Pod, and the work agent, on the spoke"
	case waits && obstacle.Reason != seedbed.ReasonInTransit:
		finding = conditions.False(seedbed.ReasonSpecPending, "%s", obstacle.Message)
	case !surveyed:
		finding = conditions.False(seedbed.ReasonSpecPending, "Waiting for the seedlet to list the copies that the spoke has")
	case (waits || !handshake.TookSpec(seedlet)) && c.connected && c.last.Findings[seedbed.SeedResourcesReconciled].Reason == seedbed.ReasonSeedletReady:
		c.report = c.last // an edit of the Seed is no fault, and placement waits for its generation
		return false, nil
	case waits && c.seed.Status.ObservedGeneration != c.seed.Generation:
		finding = conditions.False(seedbed.ReasonSpecPending, "%s", obstacle.Message)
	}
	c.report.Findings[seedbed.SeedResourcesReconciled] = finding
	return true, nil
}

// survey gives each copy of a page a work. It returns the page to ask for next, which is nil after the last.
func (t *Transport) survey(ctx context.Context, cluster string, page parcel.Survey, inventory []seedbed.ParcelSubject) (*parcel.Survey, error) {
	inventory, known := inventory[:min(len(inventory), parcel.PageSize)], true
	for _, subject := range inventory {
		if !wellFormed(subject) {
			continue
		}
		s, err := read(ctx, t.client, cluster, subject)
		if err == nil && s.Order == "" {
			err = t.order(ctx, s, seedbed.ParcelReport, nil)
		}
		if err != nil {
			return nil, err
		}
		known = known && s.Receipt.Order != ""
	}
	switch {
	case !known:
		return &page, nil
	case len(inventory) < parcel.PageSize, page.Page+1 >= maxPages:
		return nil, nil
	}
	return &parcel.Survey{After: inventory[len(inventory)-1].BindingID, Page: page.Page + 1}, nil
}

func wellFormed(s seedbed.ParcelSubject) bool {
	kind := workload.KindNamed(s.Kind)
	return kind != nil && kind.Name() == s.Kind &&
		len(validation.IsDNS1123Label(s.Namespace))+len(validation.IsDNS1123Subdomain(s.Name))+len(validation.IsDNS1123Label(s.BindingID)) == 0
}
