package relay

import (
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
)

// heldLink is a link that ends in this process.
type heldLink struct {
	*link.Client
	seed    string
	seedUID types.UID
	kind    link.Kind
	// tokenDigest and clusterID are what the seedlet presented. They are empty if the relay has opened the link.
	tokenDigest, clusterID string
}

func (l *heldLink) dialledBySeedlet() bool { return l.tokenDigest != "" }

// registry holds the open links by Seed, with the newest first. An older link may be one that its seedlet has already given up. The
// zero value is ready to use.
type registry struct {
	mu     sync.RWMutex
	bySeed map[string][]*heldLink
}

// maxLinksPerSeed limits the links of one kind that a relay holds for one Seed. Each replica of a seedlet needs one, and a link that it has
// replaced lasts as long as its streams.
const maxLinksPerSeed = 16

// add holds the link until it is closed. Beyond the limit it closes the oldest link, because a refusal could lock the seedlet out.
func (r *registry) add(held *heldLink) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bySeed == nil {
		r.bySeed = map[string][]*heldLink{}
	}
	r.bySeed[held.seed] = slices.Insert(r.bySeed[held.seed], 0, held)
	sameKind := slices.DeleteFunc(slices.Clone(r.bySeed[held.seed]), func(other *heldLink) bool { return other.kind != held.kind })
	for _, oldest := range sameKind[min(len(sameKind), maxLinksPerSeed):] {
		go oldest.Close()
	}
	go func() {
		<-held.Closed()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.bySeed[held.seed] = slices.DeleteFunc(r.bySeed[held.seed], func(other *heldLink) bool { return other == held }); len(r.bySeed[held.seed]) == 0 {
			delete(r.bySeed, held.seed)
		}
	}()
}

func (r *registry) matching(seed string, match func(*heldLink) bool) (found []*heldLink) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, held := range r.bySeed[seed] {
		if match(held) {
			found = append(found, held)
		}
	}
	return found
}

// dialledBy returns the links of one kind that a Seed's seedlets have dialled.
func (r *registry) dialledBy(seed string, kind link.Kind) []*heldLink {
	return r.matching(seed, func(held *heldLink) bool { return held.dialledBySeedlet() && held.kind == kind })
}

func (r *registry) all() (found []*heldLink) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, links := range r.bySeed {
		found = append(found, links...)
	}
	return found
}

type counters struct {
	streams, badCredential, otherCluster atomic.Uint64
	// forPeers is the number of streams that this relay carries for other relays now.
	forPeers atomic.Int64
}

// Stats describes one relay, for its metrics.
type Stats struct {
	// Links and OpenStreams are by the kind of link.
	Links, OpenStreams map[link.Kind]int
	// StreamsOpened and Refused count from the start of the process. Refused is by reason.
	StreamsOpened uint64
	Refused       map[string]uint64
}

// Stats returns the relay's current figures.
func (r *Relay) Stats() Stats {
	stats := Stats{
		Links: map[link.Kind]int{link.Control: 0, link.Data: 0}, OpenStreams: map[link.Kind]int{link.Control: 0, link.Data: 0},
		StreamsOpened: r.counts.streams.Load(),
		Refused:       map[string]uint64{seedbed.ReasonLinkCredentialRejected: r.counts.badCredential.Load(), seedbed.ReasonOtherCluster: r.counts.otherCluster.Load()},
	}
	for _, held := range r.links.all() {
		stats.Links[held.kind]++
		stats.OpenStreams[held.kind] += held.Streams()
	}
	return stats
}

// StreamsForPeers returns the number of users' streams that this relay carries for other relays. A relay that is stopping waits for
// them.
func (r *Relay) StreamsForPeers() int64 { return r.counts.forPeers.Load() }
