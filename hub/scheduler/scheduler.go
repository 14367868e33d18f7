// Package scheduler picks a Seed and datacenter for a workload: it filters, and then scores. It is pure.
package scheduler

import (
	"cmp"
	"fmt"
	"maps"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Fleet is all that a decision goes by.
type Fleet struct {
	Seeds []*Seed
	// Quota is that of the workload's namespace.
	Quota Quota
	// Holds are those of waiting workloads of higher priority.
	Holds Reservations
	// Siblings counts, by Seed, the members of the workload's pool.
	Siblings map[string]int64
}

// Decision is a slot, or why there is none. With neither, it is too early to say.
type Decision struct {
	// Stay is what the workload is to hold.
	Allocation
	Reason, Message string
	// Hold is set if the workload only has to wait for other work to end.
	Hold *Reservation
	// wait is set with Hold.
	wait wait
}

// Fits reports whether the decision holds a slot.
func (d Decision) Fits() bool { return d.Seed != "" }

// Decide returns the best datacenter that fits.
func Decide(r *Request, fleet *Fleet) Decision {
	if why := fleet.Quota.forbids(r); why != "" {
		return Decision{Reason: seedbed.ReasonOverQuota, Message: why}
	}
	more := r.moreQuota()
	if r.Stay != nil && len(more) == 0 {
		return Decision{Allocation: *r.Stay}
	}
	found := search(r, fleet)
	if chosen := cmp.Or(found.best.site, found.nearest.site); chosen != nil && len(r.PerNode) > 0 {
		r = r.on(chosen)
		more = r.moreQuota()
	}
	hold := &Reservation{Namespace: r.Namespace, Quota: more}
	switch overQuota, waits := fleet.Quota.delays(more, fleet.Holds.quotas[r.Namespace]); {
	case found.best.site == nil && found.unsure:
		return Decision{}
	case found.best.site == nil && found.nearest.site == nil:
		return found.refusal(r, fleet, nil)
	case overQuota != "":
		if found.best.site == nil {
			room := found.wait(len(fleet.Seeds))
			waits.seeds, waits.behindPriority = room.seeds, waits.behindPriority || room.behindPriority
		}
		return Decision{Reason: seedbed.ReasonOverQuota, Message: overQuota, Hold: hold, wait: waits}
	case found.best.site == nil:
		hold.Slot, hold.Room = found.nearest.site.Slot, found.nearest.site.roomToHold(found.nearest.want, found.nearest.misfit)
		refusal := found.refusal(r, fleet, hold)
		refusal.wait = found.wait(len(fleet.Seeds))
		return refusal
	}
	return Decision{Allocation: Allocation{Slot: found.best.site.Slot, Demand: r.Needed(), Overhead: found.best.want.overhead, Storage: r.Storage}}
}

// Stands reports whether a Seed still lets the workload into a datacenter in which it has been given room.
func Stands(r *Request, seed *Seed, datacenter string) bool {
	if r.Stay != nil && len(r.moreQuota()) == 0 {
		return true
	}
	return seed != nil && seed.site(datacenter) != nil && r.bars(seed, seed.site(datacenter)).misfit == fits
}

// option is how one datacenter would do.
type option struct {
	finding
	site  *site
	want  *size
	score Score
}

// judge weighs the datacenters for one request.
type judge struct {
	*Request
	holds    *Reservations
	quota    Quota
	siblings map[string]int64
	key      uint64
	// plain is the request with no overhead, and padded with the last that a Seed added, which most Seeds share.
	plain, padded *size
}

func newJudge(r *Request, fleet *Fleet) judge {
	return judge{Request: r, holds: &fleet.Holds, quota: fleet.Quota, siblings: fleet.Siblings, key: hash(r.Key), plain: r.size(nil)}
}

// weigh applies the filters in turn, and scores what passes them.
func (j *judge) weigh(seed *Seed, s *site) option {
	o := option{finding: j.bars(seed, s), site: s, want: j.plain}
	if o.misfit != fits {
		return o
	}
	if overhead := j.overheadOn(seed.object.Status.Nodes); len(j.PerNode) > 0 {
		there := j.on(s)
		if o.want = there.size(overhead); j.quota.forbids(there) != "" {
			o.misfit = tooManyNodes
			return o
		}
	} else if overhead != nil {
		if j.padded == nil || !maps.Equal(overhead, j.padded.overhead) {
			j.padded = j.size(overhead)
		}
		o.want = j.padded
	}
	if j.Found != nil {
		return o
	}
	if o.finding = s.cramps(o.want); o.misfit != fits {
		return o
	}
	if !j.hasMatchingNodes(s, o.want, false) {
		o.misfit = nodesTooSmall
		return o
	}
	if o.finding = s.crowds(o.want, j.holds.on(s)); o.misfit >= reserved && o.want.newPods && !j.hasMatchingNodes(s, o.want, true) {
		o.misfit = nodesFull
	}
	if o.misfit == fits {
		o.score = j.score(seed, s, o.want, j.key)
		o.score.Siblings = j.siblings[s.Seed]
	}
	return o
}

type result struct {
	best option
	// nearest is the datacenter that would fit soonest.
	nearest   option
	shortfall float64
	// unsure means that a Seed that may fit has yet to report.
	unsure bool
	// closest counts the Seeds by the finding on their datacenter that came closest.
	closest map[finding]int
}

func search(r *Request, fleet *Fleet) result {
	j, found := newJudge(r, fleet), result{closest: map[finding]int{}}
	for _, seed := range fleet.Seeds {
		closest := finding{misfit: -1}
		for i := range seed.sites {
			if slot := &seed.sites[i].Slot; (r.Stay != nil && r.Stay.Slot != *slot) || (r.Found != nil && *r.Found != *slot) {
				continue
			}
			o := j.weigh(seed, &seed.sites[i])
			if o.misfit > closest.misfit {
				closest = o.finding
			}
			found.consider(r, seed, &o)
		}
		if found.best.site == nil && closest.misfit >= 0 {
			found.closest[closest]++
		}
	}
	return found
}

func (found *result) consider(r *Request, seed *Seed, o *option) {
	switch {
	case o.misfit < noNodes:
	case !seed.current && r.Stay == nil:
		found.unsure = true
	case o.misfit == fits:
		if found.best.site == nil || r.Wishes.compare(&o.score, &found.best.score) < 0 {
			found.best = *o
		}
	case o.misfit >= atMax && found.best.site == nil:
		shortfall := o.site.shortfall(o.want)
		if found.nearest.site == nil || cmp.Or(cmp.Compare(shortfall, found.shortfall), cmp.Compare(o.site.lot, found.nearest.site.lot)) < 0 {
			found.nearest, found.shortfall = *o, shortfall
		}
	}
}

func (found *result) refusal(r *Request, fleet *Fleet, hold *Reservation) Decision {
	if r.Stay == nil && r.Found == nil {
		return Decision{Reason: seedbed.ReasonNoSeedFits, Message: summarize(len(fleet.Seeds), found.closest), Hold: hold}
	}
	why := "is no longer declared: an admin must declare it again"
	for only := range found.closest {
		why = only.phrase(1)
	}
	if r.Found != nil {
		return Decision{Reason: seedbed.ReasonNoSeedFits, Message: "datacenter " + r.Found.Datacenter + " " + why}
	}
	return Decision{Reason: seedbed.ReasonNoRoom, Hold: hold, Message: fmt.Sprintf(
		"Waiting for room on Seed %s: datacenter %s %s", r.Stay.Seed, r.Stay.Datacenter, why)}
}
