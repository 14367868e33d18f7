package scheduler

import (
	"cmp"
	"fmt"
	"maps"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Fleet is the state of the fleet that one decision is based on.
type Fleet struct {
	Seeds []*Seed
	// Quota is the quota of the workload's namespace.
	Quota Quota
	// Reservations are the reservations of pending workloads that outrank this workload.
	Reservations Reservations
	// PoolMembers counts the members of the workload's pool on each Seed.
	PoolMembers map[string]int64
}

// Decision holds either an allocation, or the reason why the workload does not fit. If it holds neither, a Seed that might fit
// has not reported yet, and the workload must wait for a later decision.
type Decision struct {
	// Allocation is what the workload holds once the decision is applied.
	Allocation
	Reason, Message string
	// Reservation is set if the workload would fit once other workloads finish.
	Reservation *Reservation
	// waitCause is set together with Reservation.
	waitCause waitCause
}

// Fits reports whether the decision holds an allocation.
func (d Decision) Fits() bool { return d.Seed != "" }

// Decide allocates the best datacenter that fits the request, or explains why none does.
func Decide(r *Request, fleet *Fleet) Decision {
	if message := fleet.Quota.checkLimits(r); message != "" {
		return Decision{Reason: seedbed.ReasonOverQuota, Message: message}
	}
	additional := r.additionalQuota()
	if r.Current != nil && len(additional) == 0 {
		return Decision{Allocation: *r.Current}
	}
	res := search(r, fleet)
	if chosen := cmp.Or(res.best.datacenter, res.nearest.datacenter); chosen != nil && len(r.PerNode) > 0 {
		r = r.forDatacenter(chosen)
		additional = r.additionalQuota()
	}
	reservation := &Reservation{Namespace: r.Namespace, Quota: additional}
	overQuota, cause := fleet.Quota.checkFree(additional, fleet.Reservations.quotas[r.Namespace])
	switch {
	case res.best.datacenter == nil && res.awaitingStatus:
		return Decision{}
	case res.best.datacenter == nil && res.nearest.datacenter == nil:
		return res.unschedulable(r, fleet, nil)
	case overQuota != "":
		if res.best.datacenter == nil {
			capacityCause := res.waitCause(len(fleet.Seeds))
			cause.seeds, cause.behindReservation = capacityCause.seeds, cause.behindReservation || capacityCause.behindReservation
		}
		return Decision{Reason: seedbed.ReasonOverQuota, Message: overQuota, Reservation: reservation, waitCause: cause}
	case res.best.datacenter == nil:
		reservation.Slot, reservation.Capacity = res.nearest.datacenter.Slot, res.nearest.datacenter.capacityToReserve(res.nearest.want, res.nearest.filterCode)
		refusal := res.unschedulable(r, fleet, reservation)
		refusal.waitCause = res.waitCause(len(fleet.Seeds))
		return refusal
	}
	return Decision{Allocation: Allocation{Slot: res.best.datacenter.Slot, Demand: r.DemandToHold(), Overhead: res.best.want.overhead, Storage: r.Storage}}
}

// StillAllowed reports whether the Seed's constraints still allow the workload in a datacenter that it has been allocated.
func StillAllowed(r *Request, seed *Seed, datacenter string) bool {
	if r.Current != nil && len(r.additionalQuota()) == 0 {
		return true
	}
	return seed != nil && seed.datacenter(datacenter) != nil && r.filterConstraints(seed, seed.datacenter(datacenter)).filterCode == fits
}

// candidate is the result of evaluating one datacenter for a request.
type candidate struct {
	filterResult
	datacenter *datacenterInfo
	want       *resourceRequest
	score      Score
}

// evaluator filters and scores datacenters for one request.
type evaluator struct {
	*Request
	fleet *Fleet
	// keyHash is the hash of the request's Key.
	keyHash uint64
	// withoutOverhead is the request on a Seed that adds nothing to Pods. withOverhead caches the request with the overhead that
	// was seen last, because most Seeds add the same overhead.
	withoutOverhead, withOverhead *resourceRequest
}

func newEvaluator(r *Request, fleet *Fleet) evaluator {
	return evaluator{Request: r, fleet: fleet, keyHash: hash(r.Key), withoutOverhead: r.resourceRequest(nil)}
}

// evaluate runs the filters in order, and scores the datacenter if it passes all of them.
func (e *evaluator) evaluate(seed *Seed, dc *datacenterInfo) candidate {
	c := candidate{filterResult: e.filterConstraints(seed, dc), datacenter: dc, want: e.withoutOverhead}
	if c.filterCode != fits {
		return c
	}
	overhead := e.overheadOn(seed.object.Status.Nodes)
	if len(e.PerNode) > 0 {
		sized := e.forDatacenter(dc)
		c.want = sized.resourceRequest(overhead)
		if e.fleet.Quota.checkLimits(sized) != "" {
			c.filterCode = tooManyNodes
			return c
		}
	} else if overhead != nil {
		if e.withOverhead == nil || !maps.Equal(overhead, e.withOverhead.overhead) {
			e.withOverhead = e.resourceRequest(overhead)
		}
		c.want = e.withOverhead
	}
	if e.AdoptSlot != nil {
		return c
	}
	if c.filterResult = dc.filterCapacity(c.want); c.filterCode != fits {
		return c
	}
	if !e.hasMatchingNodes(dc, c.want, false) {
		c.filterCode = nodesTooSmall
		return c
	}
	c.filterResult = dc.filterFreeCapacity(c.want, e.fleet.Reservations.forDatacenter(dc))
	if c.filterCode >= reservedForOthers && c.want.newPods && !e.hasMatchingNodes(dc, c.want, true) {
		c.filterCode = nodesFull
	}
	if c.filterCode == fits {
		c.score = e.score(seed, dc, c.want, e.keyHash)
		c.score.PoolMembers = e.fleet.PoolMembers[dc.Seed]
	}
	return c
}

// searchResult is the outcome of evaluating every datacenter.
type searchResult struct {
	best candidate
	// nearest is the full datacenter that is closest to fitting the request, and shortfall is how far it is from fitting.
	nearest   candidate
	shortfall float64
	// awaitingStatus means that a Seed that might fit has no current status yet.
	awaitingStatus bool
	// seedsByResult counts the Seeds by the filter result of their datacenter that passed the most filters.
	seedsByResult map[filterResult]int
}

func search(r *Request, fleet *Fleet) searchResult {
	e, res := newEvaluator(r, fleet), searchResult{seedsByResult: map[filterResult]int{}}
	for _, seed := range fleet.Seeds {
		closest := filterResult{filterCode: -1}
		for i := range seed.datacenters {
			if slot := &seed.datacenters[i].Slot; (r.Current != nil && r.Current.Slot != *slot) || (r.AdoptSlot != nil && *r.AdoptSlot != *slot) {
				continue
			}
			c := e.evaluate(seed, &seed.datacenters[i])
			if c.filterCode > closest.filterCode {
				closest = c.filterResult
			}
			res.consider(r, seed, &c)
		}
		if res.best.datacenter == nil && closest.filterCode >= 0 {
			res.seedsByResult[closest]++
		}
	}
	return res
}

// consider records the candidate if it is the best or the nearest so far.
func (res *searchResult) consider(r *Request, seed *Seed, c *candidate) {
	switch {
	case c.filterCode < noReadyNodes:
	case !seed.statusCurrent && r.Current == nil:
		res.awaitingStatus = true
	case c.filterCode == fits:
		if res.best.datacenter == nil || r.Placement.compare(&c.score, &res.best.score) < 0 {
			res.best = *c
		}
	case c.filterCode >= maxWorkloadsReached && res.best.datacenter == nil:
		shortfall := c.datacenter.shortfall(c.want)
		if res.nearest.datacenter == nil || cmp.Or(cmp.Compare(shortfall, res.shortfall), cmp.Compare(c.datacenter.tieBreaker, res.nearest.datacenter.tieBreaker)) < 0 {
			res.nearest, res.shortfall = *c, shortfall
		}
	}
}

// unschedulable returns the decision for a request that no datacenter fits.
func (res *searchResult) unschedulable(r *Request, fleet *Fleet, reservation *Reservation) Decision {
	if r.Current == nil && r.AdoptSlot == nil {
		return Decision{Reason: seedbed.ReasonNoSeedFits, Message: summarize(len(fleet.Seeds), res.seedsByResult), Reservation: reservation}
	}
	message := "is no longer declared on the Seed: an admin must declare it again"
	for rejection := range res.seedsByResult {
		message = rejection.phrase(1)
	}
	if r.AdoptSlot != nil {
		return Decision{Reason: seedbed.ReasonNoSeedFits, Message: "datacenter " + r.AdoptSlot.Datacenter + " " + message}
	}
	return Decision{Reason: seedbed.ReasonNoRoom, Reservation: reservation, Message: fmt.Sprintf(
		"Waiting for capacity on Seed %s: datacenter %s %s", r.Current.Seed, r.Current.Datacenter, message)}
}
