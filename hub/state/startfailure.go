// Package startfailure remembers on which Seeds workloads have lately failed to start, so that
// the next with the same images goes elsewhere first. A new hub process learns this anew.
package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// Memory is how long a failure counts.
	Memory = 10 * time.Minute
	// maxCount is the count past which Seeds are ranked alike. Requests with different counts are decided apart.
	maxCount = 3
)

// pullErrors are the reasons with which a kubelet says that it has no image for a container.
var pullErrors = []string{"ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "RegistryUnavailable", "ImageInspectError"}

// CannotPull reports whether a workload's status, of any kind and runtime, quotes a kubelet that cannot get one of its images.
func CannotPull(status workload.Status) bool {
	ready := status.Condition(seedbed.WorkloadReady)
	return ready != nil && ready.Status == metav1.ConditionFalse &&
		slices.ContainsFunc(pullErrors, func(reason string) bool { return ready.Reason == reason || strings.Contains(ready.Message, reason) })
}

// StartSubject is what a failure counts for. It has a namespace, so that one tenant's mistake steers no other tenant's work.
type StartSubject struct {
	Namespace string
	// Images identifies the workload's images.
	Images string
}

// StartFailure is that of one workload.
type StartFailure struct {
	StartSubject
	Seed, Reason string
	Time         time.Time
}

// StartFailures is safe for concurrent use. The zero value is ready.
type StartFailures struct {
	// Changed tells of each Seed that has a new failure, or one less.
	Changed notify.Topic[string]

	mu       sync.Mutex
	failures map[types.UID]StartFailure
	// counts has the number of those failures by subject and Seed.
	counts map[StartSubject]map[string]int
	pruned time.Time
}

// Has reports whether a failure of that workload on that Seed is remembered.
func (t *StartFailures) Has(uid types.UID, seed string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failures[uid].Seed == seed
}

// Record notes a workload's failure. Each workload counts once.
func (t *StartFailures) Record(uid types.UID, failure StartFailure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.prune(failure.Time); t.failures[uid].Seed == failure.Seed {
		return
	}
	if t.remove(uid); t.failures == nil {
		t.failures, t.counts = map[types.UID]StartFailure{}, map[StartSubject]map[string]int{}
	}
	if t.counts[failure.StartSubject] == nil {
		t.counts[failure.StartSubject] = map[string]int{}
	}
	t.failures[uid] = failure
	t.counts[failure.StartSubject][failure.Seed]++
	t.Changed.Publish(failure.Seed)
}

// Started forgets the failure of a workload that has become ready on that Seed after all.
func (t *StartFailures) Started(uid types.UID, seed string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failures[uid].Seed == seed {
		t.remove(uid)
	}
}

// BySeed counts a subject's failures, up to maxCount for each Seed. It returns nil if there are none.
func (t *StartFailures) BySeed(subject StartSubject, now time.Time) map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prune(now)
	counts := maps.Clone(t.counts[subject])
	for seed, count := range counts {
		counts[seed] = min(count, maxCount)
	}
	return counts
}

// On sums up a Seed's failures for its status. That names no namespace and no image, since tenants may be allowed to read it.
func (t *StartFailures) On(seed string, now time.Time) []seedbed.StartFailures {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prune(now)
	byReason := map[string]seedbed.StartFailures{}
	for _, failure := range t.failures {
		if failure.Seed != seed {
			continue
		}
		sum := byReason[failure.Reason]
		sum.Reason, sum.Count = failure.Reason, sum.Count+1
		if failure.Time.After(sum.LastTime.Time) {
			sum.LastTime = metav1.NewTime(failure.Time).Rfc3339Copy()
		}
		byReason[failure.Reason] = sum
	}
	return slices.SortedFunc(maps.Values(byReason), func(a, b seedbed.StartFailures) int { return cmp.Compare(a.Reason, b.Reason) })
}

// prune forgets old failures. It looks at most once a second, since every placement calls it.
func (t *StartFailures) prune(now time.Time) {
	if now.Sub(t.pruned) < time.Second {
		return
	}
	t.pruned = now
	for uid, failure := range t.failures {
		if now.Sub(failure.Time) >= Memory {
			t.remove(uid)
		}
	}
}

func (t *StartFailures) remove(uid types.UID) {
	failure, known := t.failures[uid]
	if !known {
		return
	}
	delete(t.failures, uid)
	counts := t.counts[failure.StartSubject]
	if counts[failure.Seed]--; counts[failure.Seed] == 0 {
		delete(counts, failure.Seed)
	}
	if len(counts) == 0 {
		delete(t.counts, failure.StartSubject)
	}
	t.Changed.Publish(failure.Seed)
}
