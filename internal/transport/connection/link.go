package connection

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
)

// A spoke that stops answering is reported as unreachable within probeInterval + failureThreshold × probeTimeout.
const (
	probeInterval    = 2 * time.Second
	probeTimeout     = 3 * time.Second
	failureThreshold = 3
	// recheckInterval replaces probeInterval after a check that returned errUndecided.
	recheckInterval = 200 * time.Millisecond
)

// link maintains one Seed's connection, from the first probe until the Provider removes the link.
type link struct {
	provider *Provider
	name     string
	uid      types.UID
	stop     context.CancelFunc
	done     chan struct{}
	// checkNow starts the next check without waiting for the interval.
	checkNow    chan struct{}
	failedCalls failureCounts

	mu     sync.Mutex
	target Target
	report *seedstatus.Report
	// live is the engaged Spoke, or nil. Only the link's goroutine writes it, so that goroutine reads it without the lock.
	live *Spoke

	// Only the link's goroutine uses the remaining fields.
	endpoint *endpoint
	identity identity
	// pinnedClusterID is the cluster that the Seed is known to be, if any. The kubeconfig must not lead to any other.
	pinnedClusterID string
	heartbeat       handshake.HeartbeatMonitor
	lastSpecWrite   specWrite
	// answeredChallenge is the last fencing lease challenge that the hub answered.
	answeredChallenge string
	// syncing is the Spoke that replaces live once its cache has synced.
	syncing             *Spoke
	consecutiveFailures int
	// lastKubeconfig is the last kubeconfig that the link tried, and lifetime is the lifetime of its credential.
	lastKubeconfig []byte
	lifetime       credential.Lifetime
}

func newLink(provider *Provider, target Target, stop context.CancelFunc) *link {
	seed := target.Seed
	return &link{
		provider: provider, name: seed.Name, uid: seed.UID, target: target, stop: stop,
		done: make(chan struct{}), checkNow: make(chan struct{}, 1),
		pinnedClusterID: seedstatus.ClusterID(seed),
		heartbeat:       handshake.NewHeartbeatMonitor(seed),
	}
}

func (l *link) run(ctx context.Context) {
	defer close(l.done)
	defer l.disconnect()
	clock := l.provider.options.Clock
	for {
		started := clock.Now()
		target := l.currentTarget()
		report, err := l.check(ctx, target)
		if ctx.Err() != nil {
			return
		}
		interval := l.handleResult(ctx, target, report, err)
		select {
		case <-ctx.Done():
			return
		case <-l.checkNow:
		case <-clock.After(interval - clock.Since(started)):
		}
	}
}

// handleResult publishes a report if the result of a check is conclusive, and returns the time until the next check.
func (l *link) handleResult(ctx context.Context, target Target, report *seedstatus.Report, err error) time.Duration {
	if err == nil || errors.Is(err, errUndecided) {
		l.consecutiveFailures = 0
		if err != nil {
			return recheckInterval
		}
		l.publish(target, report)
		return probeInterval
	}

	log.FromContext(ctx).V(1).Info("The check of the spoke failed", "error", err)
	// The server that answers next may be another cluster, so the identity must be read again.
	l.identity = identity{}
	l.consecutiveFailures++
	if failure := asCheckError(err); failure.immediate || l.consecutiveFailures >= failureThreshold {
		// The informers would recover by themselves, but only after a long backoff, during which they would serve stale data. A
		// new connection starts from a full list.
		l.disconnect()
		l.publish(target, &seedstatus.Report{Conditions: map[seedbed.SeedConditionType]conditions.Cause{failure.condition: failure.cause}})
	}
	return probeInterval
}

func (l *link) publish(target Target, report *seedstatus.Report) {
	report.Generation, report.Credential.SecretVersion = target.Seed.Generation, target.SecretVersion
	addExpiry(report, l.lifetime, l.provider.options.Clock.Now())
	l.mu.Lock()
	changed := !equality.Semantic.DeepEqual(l.report, report)
	l.report = report
	l.mu.Unlock()
	if changed {
		l.provider.Changed.Publish(l.name)
	}
}

// setTarget replaces the link's target, and returns the latest report. A relevant change triggers a check at once.
func (l *link) setTarget(target Target) *seedstatus.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.target
	l.target = target
	if old.Seed.Generation != target.Seed.Generation || seedstatus.Paused(old.Seed) != seedstatus.Paused(target.Seed) ||
		old.UnusableCause != target.UnusableCause || old.SecretVersion != target.SecretVersion {
		select {
		case l.checkNow <- struct{}{}:
		default:
		}
	}
	return l.report
}

func (l *link) currentTarget() Target {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.target
}

func (l *link) engaged() *Spoke {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.live
}

// swapLive makes next the engaged Spoke, and returns the previous one.
func (l *link) swapLive(next *Spoke) *Spoke {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.live
	l.live = next
	return old
}

func (l *link) disconnect() {
	for _, spoke := range []*Spoke{l.swapLive(nil), l.syncing} {
		if spoke != nil {
			spoke.stop()
			spoke.endpoint.close()
		}
	}
	if l.endpoint != nil {
		l.endpoint.close()
	}
	l.endpoint, l.syncing = nil, nil
}
