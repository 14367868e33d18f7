package connection

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// noteExpiry adds to a report when its credential lapses, or that it has.
func noteExpiry(report *seedstatus.Report, lifetime credential.Lifetime, now time.Time) {
	if lifetime.Expires.IsZero() {
		return
	}
	report.Credential.Expires = &metav1.Time{Time: lifetime.Expires}
	finding, when := report.Findings[seedbed.SeedKubeconfigValid], lifetime.Expires.UTC().Format(time.RFC3339)
	const cure = `run "seedbed join" again, or replace the kubeconfig`
	switch accepted := finding.Status == metav1.ConditionTrue; {
	case accepted && lifetime.Expiring(now):
		finding.Reason, finding.Message = seedbed.ReasonCredentialExpiring, fmt.Sprintf("The credential expires at %s, and has not been renewed: %s", when, cure)
	case accepted:
		finding.Message = "The credential expires at " + when
	case finding.Reason == seedbed.ReasonCredentialRejected && lifetime.Expired(now):
		finding = conditions.False(seedbed.ReasonCredentialExpired, "The credential expired at %s: %s", when, cure)
	default:
		return
	}
	report.Findings[seedbed.SeedKubeconfigValid] = finding
}
