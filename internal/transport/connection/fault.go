package connection

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// errUndecided means that the spoke answers, but a verdict must wait a moment.
var errUndecided = errors.New("no verdict yet")

// fault is a failed check, and the condition that it makes False.
type fault struct {
	condition seedbed.SeedConditionType
	finding   conditions.Cause
	// certain faults count at once. Others must repeat, since a starting API
	// server refuses even good credentials.
	certain bool
}

func (f *fault) Error() string { return f.finding.Message }

func invalid(reason, format string, args ...any) error {
	return &fault{condition: seedbed.SeedKubeconfigValid, finding: conditions.False(reason, format, args...), certain: true}
}

func asFault(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &fault{condition: seedbed.SeedKubeconfigValid, finding: conditions.False(seedbed.ReasonCertificateUntrusted,
			"The spoke's certificate does not fit the kubeconfig's certificate-authority-data or server name: %s", cause(err))}
	}
	if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) {
		return &fault{condition: seedbed.SeedKubeconfigValid, finding: conditions.False(seedbed.ReasonCredentialRejected,
			`The spoke rejects the kubeconfig's credential; run "seedbed join" again, or grant it the missing right: %v`, err)}
	}
	return &fault{condition: seedbed.SeedReachable, finding: conditions.False(seedbed.ReasonProbeFailed,
		"%d probes in a row failed; check the spoke's API server and the network: %s", failureThreshold, cause(err))}
}

// cause words an error the same way each time. Local ports and the like would
// make every probe a change of status.
func cause(err error) string {
	var (
		netErr net.Error
		opErr  *net.OpError
		urlErr *url.Error
	)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &netErr) && netErr.Timeout():
		return "no answer within " + probeTimeout.String()
	case errors.As(err, &opErr):
		return opErr.Err.Error()
	case errors.As(err, &urlErr):
		return urlErr.Err.Error()
	}
	return err.Error()
}
