package connection

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

func TestExpiryShowsInTheCondition(t *testing.T) {
	issued := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	accepted, rejected := conditions.True("Accepted"), conditions.False("CredentialRejected", "401")
	for _, tc := range []struct {
		hours           time.Duration
		cause           conditions.Cause
		reason, message string
	}{
		{13, accepted, "Accepted", "expires at 2030-01-02T00:00:00Z"},
		{19, accepted, "CredentialExpiring", "has not been renewed"},
		{23, rejected, "CredentialRejected", "401"},
		{25, rejected, "CredentialExpired", "seedbed join"},
	} {
		report := &seedstatus.Report{Conditions: map[seedbed.SeedConditionType]conditions.Cause{seedbed.SeedKubeconfigValid: tc.cause}}
		addExpiry(report, credential.Lifetime{Issued: issued, Expires: issued.Add(24 * time.Hour)}, issued.Add(tc.hours*time.Hour))
		NewWithT(t).Expect(report.Conditions[seedbed.SeedKubeconfigValid]).To(And(
			HaveField("Status", tc.cause.Status), HaveField("Reason", tc.reason), HaveField("Message", ContainSubstring(tc.message))))
	}
}
