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

// monitor maintains one Seed's connection, from the first probe until the Provider removes the monitor.
type monitor struct {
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
	// linked is the cause of the condition Linked, or the zero value if the link has not been tried since the Spoke was engaged.
	linked conditions.Cause
	// live is the engaged Spoke, or nil. Only the monitor's goroutine writes it, so that goroutine reads it without the lock.
	live *Spoke

	// Only the monitor's goroutine uses the remaining fields.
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
	// lastKubeconfig is the last kubeconfig that the monitor tried, and lifetime is the lifetime of its credential.
	lastKubeconfig []byte
	lifetime       credential.Lifetime
}

func newMonitor(provider *Provider, target Target, stop context.CancelFunc) *monitor {
	seed := target.Seed
	return &monitor{
		provider: provider, name: seed.Name, uid: seed.UID, target: target, stop: stop,
		done: make(chan struct{}), checkNow: make(chan struct{}, 1),
		pinnedClusterID: seedstatus.ClusterID(seed),
		heartbeat:       handshake.NewHeartbeatMonitor(seed),
	}
}

func (m *monitor) run(ctx context.Context) {
	defer close(m.done)
	defer m.disconnect()
	clock := m.provider.options.Clock
	for {
		started := clock.Now()
		target := m.currentTarget()
		report, err := m.check(ctx, target)
		if ctx.Err() != nil {
			return
		}
		interval := m.handleResult(ctx, target, report, err)
		select {
		case <-ctx.Done():
			return
		case <-m.checkNow:
		case <-clock.After(interval - clock.Since(started)):
		}
	}
}

// handleResult publishes a report if the result of a check is conclusive, and returns the time until the next check.
func (m *monitor) handleResult(ctx context.Context, target Target, report *seedstatus.Report, err error) time.Duration {
	if err == nil || errors.Is(err, errUndecided) {
		m.consecutiveFailures = 0
		if err != nil {
			return recheckInterval
		}
		m.publish(target, report)
		return probeInterval
	}

	log.FromContext(ctx).V(1).Info("The check of the spoke failed", "error", err)
	// The server that answers next may be another cluster, so the identity must be read again.
	m.identity = identity{}
	m.consecutiveFailures++
	if failure := asCheckError(err, target); failure.immediate || m.consecutiveFailures >= failureThreshold {
		// The informers would recover by themselves, but only after a long backoff, during which they would serve stale data. A
		// new connection starts from a full list.
		m.disconnect()
		m.publish(target, &seedstatus.Report{Conditions: map[seedbed.SeedConditionType]conditions.Cause{failure.condition: failure.cause}})
	}
	return probeInterval
}

func (m *monitor) publish(target Target, report *seedstatus.Report) {
	report.Generation, report.Credential.SecretVersion = target.Seed.Generation, target.SecretVersion
	addExpiry(report, m.lifetime, m.provider.options.Clock.Now())
	m.mu.Lock()
	changed := !equality.Semantic.DeepEqual(m.report, report)
	m.report = report
	m.mu.Unlock()
	if changed {
		m.provider.Changed.Publish(m.name)
	}
}

// setTarget replaces the monitor's target, and returns the latest report. A relevant change triggers a check at once.
func (m *monitor) setTarget(target Target) *seedstatus.Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.target
	m.target = target
	if old.Seed.Generation != target.Seed.Generation || seedstatus.Paused(old.Seed) != seedstatus.Paused(target.Seed) ||
		old.Blocked != target.Blocked || old.NoLinkCause != target.NoLinkCause || old.SecretVersion != target.SecretVersion {
		select {
		case m.checkNow <- struct{}{}:
		default:
		}
	}
	return m.reportLocked()
}

func (m *monitor) currentTarget() Target {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.target
}

func (m *monitor) engaged() *Spoke {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.live
}

// swapLive makes next the engaged Spoke, and returns the previous one.
func (m *monitor) swapLive(next *Spoke) *Spoke {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.live
	m.live = next
	return old
}

func (m *monitor) disconnect() {
	for _, spoke := range []*Spoke{m.swapLive(nil), m.syncing} {
		if spoke != nil {
			spoke.stop()
			spoke.endpoint.close()
		}
	}
	if m.endpoint != nil {
		m.endpoint.close()
	}
	m.mu.Lock()
	m.linked = conditions.Cause{}
	m.mu.Unlock()
	m.endpoint, m.syncing = nil, nil
}
