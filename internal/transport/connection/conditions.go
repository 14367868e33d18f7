package connection

import (
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// errUndecided means that the spoke answers, but that the result of the check is not known yet. The check is repeated shortly.
var errUndecided = errors.New("the result of the check is not known yet")

// checkError is a failed check, with the Seed's condition that the failure makes False.
type checkError struct {
	condition seedbed.SeedConditionType
	cause     conditions.Cause
	// immediate means that the failure is reported at once. Other failures must occur failureThreshold times in a row, because an
	// API server that is starting rejects even valid credentials.
	immediate bool
}

func (failure *checkError) Error() string { return failure.cause.Message }

// invalidKubeconfig returns an error that makes the condition KubeconfigValid False at once.
func invalidKubeconfig(reason, format string, args ...any) error {
	return &checkError{condition: seedbed.SeedKubeconfigValid, cause: conditions.False(reason, format, args...), immediate: true}
}

// asCheckError decides which condition an error makes False, and with which cause.
func asCheckError(err error, target Target) *checkError {
	if failure, ok := errors.AsType[*checkError](err); ok {
		return failure
	}
	if errors.Is(err, link.ErrNoLink) {
		return &checkError{condition: seedbed.SeedReachable, cause: target.NoLinkCause}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		var advice string
		if target.Seed.Spec.Connection.Tunnelled() {
			advice = "; if the spoke has a new authority, delete the Secret " + credential.SecretOf(target.Seed).Name + " on the hub"
		}
		return &checkError{condition: seedbed.SeedKubeconfigValid, cause: conditions.False(seedbed.ReasonCertificateUntrusted,
			"The spoke's certificate does not match the kubeconfig's certificate-authority-data or server name%s: %s", advice, text.StableError(err, probeTimeout))}
	}
	if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) {
		return &checkError{condition: seedbed.SeedKubeconfigValid, cause: conditions.False(seedbed.ReasonCredentialRejected,
			`The spoke rejects the kubeconfig's credential; run "seedbed join" again, or grant the credential the missing permission: %v`, err)}
	}
	return &checkError{condition: seedbed.SeedReachable, cause: conditions.False(seedbed.ReasonProbeFailed,
		"%d probes in a row failed; check the spoke's API server and the network: %s", failureThreshold, text.StableError(err, probeTimeout))}
}

// addExpiry adds the credential's expiry time to a report, and says in the condition KubeconfigValid when the credential expires,
// or that it has expired.
func addExpiry(report *seedstatus.Report, lifetime credential.Lifetime, now time.Time) {
	if lifetime.Expires.IsZero() {
		return
	}
	report.Credential.Expires = &metav1.Time{Time: lifetime.Expires}
	cause, when := report.Conditions[seedbed.SeedKubeconfigValid], lifetime.Expires.UTC().Format(time.RFC3339)
	const hint = `run "seedbed join" again, or replace the kubeconfig`
	switch accepted := cause.Status == metav1.ConditionTrue; {
	case accepted && lifetime.Expiring(now):
		cause.Reason, cause.Message = seedbed.ReasonCredentialExpiring, fmt.Sprintf("The credential expires at %s, and has not been renewed: %s", when, hint)
	case accepted:
		cause.Message = "The credential expires at " + when
	case cause.Reason == seedbed.ReasonCredentialRejected && lifetime.Expired(now):
		cause = conditions.False(seedbed.ReasonCredentialExpired, "The credential expired at %s: %s", when, hint)
	default:
		return
	}
	report.Conditions[seedbed.SeedKubeconfigValid] = cause
}
