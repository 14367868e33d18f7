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
	// startFailureTTL is how long a failure is remembered.
	startFailureTTL = 10 * time.Minute
	// maxFailureCount caps the count for one Seed. Requests with different counts need separate decisions, so the cap limits the
	// number of groups in the queue.
	maxFailureCount = 3
)

// pullErrors are the reasons that a kubelet reports when it cannot get a container's image.
var pullErrors = []string{"ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "RegistryUnavailable", "ImageInspectError"}

// CannotPull reports whether a workload's status quotes a kubelet's failure to pull an image. It works for every workload kind
// and container runtime.
func CannotPull(status workload.Status) bool {
	ready := status.Condition(seedbed.WorkloadReady)
	return ready != nil && ready.Status == metav1.ConditionFalse &&
		slices.ContainsFunc(pullErrors, func(reason string) bool { return ready.Reason == reason || strings.Contains(ready.Message, reason) })
}

// StartFailureKey identifies the workloads that a failure affects. It includes the namespace, so that one tenant's mistake cannot
// influence where another tenant's workloads are placed.
type StartFailureKey struct {
	Namespace string
	// Images identifies the workload's images.
	Images string
}

// StartFailure records that one workload failed to start on a Seed.
type StartFailure struct {
	StartFailureKey
	Seed, Reason string
	Time         time.Time
}

// StartFailures remembers the Seeds on which workloads recently failed to start, so that the next workload with the same images
// prefers other Seeds. It is kept only in memory. It is safe for concurrent use, and the zero value is ready to use.
type StartFailures struct {
	// Changed publishes each Seed for which a failure is added or removed.
	Changed notify.Topic[string]

	mu       sync.Mutex
	failures map[types.UID]StartFailure
	// counts holds the number of failures by key and then by Seed.
	counts map[StartFailureKey]map[string]int
	pruned time.Time
}

// Has reports whether a failure of the workload on the Seed is remembered.
func (f *StartFailures) Has(uid types.UID, seed string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failures[uid].Seed == seed
}

// Record remembers a workload's failure. Each workload counts only once.
func (f *StartFailures) Record(uid types.UID, failure StartFailure) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.prune(failure.Time)
	if f.failures[uid].Seed == failure.Seed {
		return
	}
	f.remove(uid)
	if f.failures == nil {
		f.failures, f.counts = map[types.UID]StartFailure{}, map[StartFailureKey]map[string]int{}
	}
	if f.counts[failure.StartFailureKey] == nil {
		f.counts[failure.StartFailureKey] = map[string]int{}
	}
	f.failures[uid] = failure
	f.counts[failure.StartFailureKey][failure.Seed]++
	f.Changed.Publish(failure.Seed)
}

// Started forgets a workload's failure on a Seed, because the workload has become ready there after all.
func (f *StartFailures) Started(uid types.UID, seed string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failures[uid].Seed == seed {
		f.remove(uid)
	}
}

// BySeed counts the failures with the given key on each Seed, up to maxFailureCount. It returns nil if there are none.
func (f *StartFailures) BySeed(key StartFailureKey, now time.Time) map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.prune(now)
	counts := maps.Clone(f.counts[key])
	for seed, count := range counts {
		counts[seed] = min(count, maxFailureCount)
	}
	return counts
}

// ForSeed summarizes a Seed's failures for its status. The summary names no namespace or image, because tenants may be allowed to read
// Seeds.
func (f *StartFailures) ForSeed(seed string, now time.Time) []seedbed.StartFailures {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.prune(now)
	byReason := map[string]seedbed.StartFailures{}
	for _, failure := range f.failures {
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

// prune forgets expired failures. It scans at most once per second, because every placement calls it.
func (f *StartFailures) prune(now time.Time) {
	if now.Sub(f.pruned) < time.Second {
		return
	}
	f.pruned = now
	for uid, failure := range f.failures {
		if now.Sub(failure.Time) >= startFailureTTL {
			f.remove(uid)
		}
	}
}

func (f *StartFailures) remove(uid types.UID) {
	failure, known := f.failures[uid]
	if !known {
		return
	}
	delete(f.failures, uid)
	counts := f.counts[failure.StartFailureKey]
	if counts[failure.Seed]--; counts[failure.Seed] == 0 {
		delete(counts, failure.Seed)
	}
	if len(counts) == 0 {
		delete(f.counts, failure.StartFailureKey)
	}
	f.Changed.Publish(failure.Seed)
}
