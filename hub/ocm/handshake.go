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

// maxPages limits how many works a spoke can make the hub create by listing copies.
const maxPages = 50

// exchangeHandshake sends the Seedlet's spec, and reads its status.
func (t *Transport) exchangeHandshake(ctx context.Context, p *probe) (bool, error) {
	d, err := readDelivery(ctx, t.client, p.cluster, parcel.OfSeedlet)
	if err != nil {
		return false, err
	}
	sent := parcel.Handshake{}
	if d.Action != seedbed.ParcelUpdate || json.Unmarshal([]byte(d.Content), &sent) != nil || sent.Spec.HubID != t.options.HubID {
		// The works are new, were lost, or come from a backup, so the spoke may have copies that have no work.
		sent.Survey, d.Receipt.Done = &parcel.Survey{}, false
	}
	if !p.paused {
		sent.ClusterID, sent.Spec = p.clusterID, handshake.Spec(p.seed, t.options.FleetID, t.options.HubID)
		if sent.Survey != nil && d.Action == seedbed.ParcelUpdate && d.Done() {
			sent.Survey, err = t.survey(ctx, p.cluster, *sent.Survey, d.Receipt.Inventory)
		}
		if err == nil {
			err = t.instruct(ctx, d, seedbed.ParcelUpdate, sent)
		}
	}
	if err != nil {
		return false, err
	}
	return t.evaluateHandshake(p, d, sent.Survey == nil)
}

// evaluateHandshake fills in the report from the Seedlet in the receipt.
func (t *Transport) evaluateHandshake(p *probe, d *Delivery, surveyed bool) (bool, error) {
	seedlet, now := d.Receipt.Seedlet, t.options.Clock.Now()
	if seedlet == nil {
		p.report.Conditions[seedbed.SeedClusterInitialized] = conditions.False(seedbed.ReasonCRDsMissing, "%s", p.missingSeedletMessage)
		return p.fail(seedbed.SeedResourcesReconciled, conditions.False(seedbed.ReasonSeedletMissing, "%s", p.missingSeedletMessage))
	}
	if cause, other := handshake.CheckOtherFleet(seedlet, t.options.FleetID); other {
		return p.fail(seedbed.SeedKubeconfigValid, cause)
	}
	p.surveyed = surveyed
	p.heartbeat.Observe(seedlet.Status.LastHeartbeatTime, now)
	kinds := handshake.FillReport(seedlet, t.options.Kinds, p.report)
	p.report.Capabilities.Fence = false // Fencing leases could not be renewed in time through OCM.
	p.report.ClusterID, p.report.Inherited = p.clusterID, len(seedlet.Spec.FormerHubs) > 0

	alive := p.heartbeat.Alive(now, t.options.HeartbeatTimeout)
	cause := handshake.SeedletCondition(seedlet, len(kinds), alive)
	pendingCause, pending := errors.AsType[*conditions.Cause](d.outcome())
	switch {
	case !alive:
		cause.Message = "The seedlet's heartbeat has stopped: check its Pod, and the work agent, on the spoke"
	case pending && pendingCause.Reason != seedbed.ReasonInTransit:
		cause = conditions.False(seedbed.ReasonSpecPending, "%s", pendingCause.Message)
	case !surveyed:
		cause = conditions.False(seedbed.ReasonSpecPending, "Waiting for the seedlet to list the copies on the spoke")
	case (pending || !handshake.SpecObserved(seedlet)) && p.connected && p.lastReport.Conditions[seedbed.SeedResourcesReconciled].Reason == seedbed.ReasonSeedletReady:
		// The Seed was edited, which is not a fault. Keep the last report: placement waits for the new generation anyway.
		p.report = p.lastReport
		return false, nil
	case pending && p.seed.Status.ObservedGeneration != p.seed.Generation:
		cause = conditions.False(seedbed.ReasonSpecPending, "%s", pendingCause.Message)
	}
	p.report.Conditions[seedbed.SeedResourcesReconciled] = cause
	return true, nil
}

// survey makes sure that each copy on one page of the seedlet's inventory has a work. It returns the page to request next: the
// same page until each of the works has a receipt, and nil after the last page.
func (t *Transport) survey(ctx context.Context, cluster string, page parcel.Survey, inventory []seedbed.ParcelSubject) (*parcel.Survey, error) {
	inventory, allAnswered := inventory[:min(len(inventory), parcel.PageSize)], true
	for _, subject := range inventory {
		if !wellFormed(subject) {
			continue
		}
		d, err := readDelivery(ctx, t.client, cluster, subject)
		if err == nil && d.Order == "" {
			err = t.instruct(ctx, d, seedbed.ParcelReport, nil)
		}
		if err != nil {
			return nil, err
		}
		allAnswered = allAnswered && d.Receipt.Order != ""
	}
	switch {
	case !allAnswered:
		return &page, nil
	case len(inventory) < parcel.PageSize, page.Page+1 >= maxPages:
		return nil, nil
	}
	return &parcel.Survey{After: inventory[len(inventory)-1].BindingID, Page: page.Page + 1}, nil
}

func wellFormed(subject seedbed.ParcelSubject) bool {
	kind := workload.KindNamed(subject.Kind)
	return kind != nil && kind.Name() == subject.Kind &&
		len(validation.IsDNS1123Label(subject.Namespace))+len(validation.IsDNS1123Subdomain(subject.Name))+len(validation.IsDNS1123Label(subject.BindingID)) == 0
}
