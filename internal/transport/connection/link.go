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

// A spoke that falls silent is reported within probeInterval + failureThreshold × probeTimeout.
const (
	probeInterval    = 2 * time.Second
	probeTimeout     = 3 * time.Second
	failureThreshold = 3
	// recheckInterval applies while a verdict is moments away.
	recheckInterval = 200 * time.Millisecond
)

// link is one Seed's connection, from its first probe until it is removed.
type link struct {
	provider *Provider
	name     string
	uid      types.UID
	stop     context.CancelFunc
	done     chan struct{}
	wake     chan struct{}
	failed   failures

	mu     sync.Mutex
	target Target
	report *seedstatus.Report
	live   *Spoke

	// The rest belongs to the link's goroutine.
	endpoint *endpoint
	identity identity
	pinned   string
	pulse    handshake.HeartbeatMonitor
	spec     sentSpec
	answered string
	syncing  *Spoke
	failures int
	// tried is the last kubeconfig dialled, and lifetime is its own.
	tried    []byte
	lifetime credential.Lifetime
}

func newLink(provider *Provider, target Target, stop context.CancelFunc) *link {
	seed := target.Seed
	return &link{
		provider: provider, name: seed.Name, uid: seed.UID, target: target, stop: stop,
		done: make(chan struct{}), wake: make(chan struct{}, 1),
		pinned: seedstatus.ClusterID(seed),
		pulse:  handshake.NewHeartbeatMonitor(seed),
	}
}

func (l *link) run(ctx context.Context) {
	defer close(l.done)
	defer l.disconnect()
	clock := l.provider.options.Clock
	for {
		began := clock.Now()
		target := l.currentTarget()
		report, err := l.check(ctx, target)
		if ctx.Err() != nil {
			return
		}
		interval := l.conclude(ctx, target, report, err)
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		case <-clock.After(interval - clock.Since(began)):
		}
	}
}

// conclude publishes the verdict that a check allows, and returns the time until the next.
func (l *link) conclude(ctx context.Context, target Target, report *seedstatus.Report, err error) time.Duration {
	if err == nil || errors.Is(err, errUndecided) {
		l.failures = 0
		if err != nil {
			return recheckInterval
		}
		l.publish(target, report)
		return probeInterval
	}

	log.FromContext(ctx).V(1).Info("Check failed", "error", err)
	l.identity = identity{} // whatever answers next may be another cluster
	l.failures++
	if f := asFault(err); f.certain || l.failures >= failureThreshold {
		// Informers would come back by themselves, but only after a long backoff
		// spent serving stale data. A new connection starts from a full list.
		l.disconnect()
		l.publish(target, &seedstatus.Report{Findings: map[seedbed.SeedConditionType]conditions.Cause{f.condition: f.finding}})
	}
	return probeInterval
}

func (l *link) publish(target Target, report *seedstatus.Report) {
	report.Generation, report.Credential.SecretVersion = target.Seed.Generation, target.SecretVersion
	noteExpiry(report, l.lifetime, l.provider.options.Clock.Now())
	l.mu.Lock()
	changed := !equality.Semantic.DeepEqual(l.report, report)
	l.report = report
	l.mu.Unlock()
	if changed {
		l.provider.Changed.Publish(l.name)
	}
}

// retarget hands the link a new target, and returns its latest report.
func (l *link) retarget(target Target) *seedstatus.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.target
	l.target = target
	if old.Seed.Generation != target.Seed.Generation || seedstatus.Paused(old.Seed) != seedstatus.Paused(target.Seed) ||
		old.Unusable != target.Unusable || old.SecretVersion != target.SecretVersion {
		select {
		case l.wake <- struct{}{}:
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

// swap makes next the engaged Spoke, and returns the one before.
func (l *link) swap(next *Spoke) *Spoke {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.live
	l.live = next
	return old
}

func (l *link) disconnect() {
	for _, spoke := range []*Spoke{l.swap(nil), l.syncing} {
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
