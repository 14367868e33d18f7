package connection

import (
	"context"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// linkCheckInterval is how often a working data link is tried. One that does not work is tried every probeInterval.
const linkCheckInterval = 10 * time.Second

// watchLink keeps the condition Linked current for as long as the Spoke is engaged. It has a goroutine of its own, because users'
// traffic can delay the data link, and must not delay a probe.
func (m *monitor) watchLink(ctx context.Context) {
	options := m.provider.options
	for failures := 0; ; {
		cause, interval := m.provider.Links.Check(ctx, m.currentTarget().Seed), linkCheckInterval
		if cause.Status == metav1.ConditionTrue {
			failures = 0
		} else {
			failures, interval = failures+1, probeInterval
		}
		// A single failure may only mean that the seedlet is dialling again.
		if failures != 1 {
			m.setLinked(ctx, cause)
		}
		select {
		case <-ctx.Done():
			return
		case <-options.Clock.After(interval):
		}
	}
}

// setLinked adds the cause to the current report and to the later ones, unless the Spoke whose context is ctx has been disengaged.
func (m *monitor) setLinked(ctx context.Context, cause conditions.Cause) {
	m.mu.Lock()
	changed := ctx.Err() == nil && m.linked != cause
	if changed {
		m.linked = cause
	}
	m.mu.Unlock()
	if changed {
		m.provider.Changed.Publish(m.name)
	}
}

// reportLocked returns the latest report, with the condition Linked. It requires m.mu.
func (m *monitor) reportLocked() *seedstatus.Report {
	if m.report == nil {
		return nil
	}
	report := *m.report
	report.Conditions = maps.Clone(report.Conditions)
	if reachable := report.Conditions[seedbed.SeedReachable]; reachable.Status == metav1.ConditionTrue && m.linked.Reason != "" {
		report.Conditions[seedbed.SeedLinked] = m.linked
	} else if reachable.Reason != "" && reachable == m.target.NoLinkCause {
		report.Conditions[seedbed.SeedLinked] = conditions.Cause{Status: metav1.ConditionFalse, Reason: seedbed.ReasonLinkDown, Message: reachable.Message}
	}
	return &report
}
