package text

import (
	"context"
	"errors"
	"net"
	"net/url"
	"time"
)

// StableError describes a failed call without the details that differ between attempts, such as local ports. Those details would make
// every attempt change a status. timeout is the call's timeout.
func StableError(err error, timeout time.Duration) string {
	var (
		netErr net.Error
		opErr  *net.OpError
		urlErr *url.Error
		dnsErr *net.DNSError
	)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &netErr) && netErr.Timeout():
		return "no answer within " + timeout.String()
	case errors.As(err, &dnsErr) && dnsErr.IsNotFound:
		return "no such host: " + dnsErr.Name
	case errors.As(err, &opErr):
		return opErr.Err.Error()
	case errors.As(err, &urlErr):
		return urlErr.Err.Error()
	}
	return err.Error()
}
