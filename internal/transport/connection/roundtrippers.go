package connection

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	"golang.org/x/time/rate"
	"k8s.io/utils/ptr"
)

// failureCauses are the values of the metric label for the ways in which a call to a spoke can fail. NotFound and Conflict are
// normal answers, and do not count as failures.
var failureCauses = [...]string{"unanswered", "denied", "invalid", "throttled", "server"}

// failureCounts counts the failed calls to one Seed. It is indexed like failureCauses.
type failureCounts [len(failureCauses)]atomic.Uint64

// failureCounter is an http.RoundTripper that counts failed calls.
type failureCounter struct {
	next   http.RoundTripper
	counts *failureCounts
}

func (c failureCounter) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(req)
	code := ptr.Deref(response, http.Response{}).StatusCode
	// The conditions are in the order of failureCauses.
	cause := slices.Index([]bool{
		err != nil && !errors.Is(req.Context().Err(), context.Canceled),
		code == http.StatusUnauthorized || code == http.StatusForbidden,
		code == http.StatusBadRequest || code == http.StatusUnprocessableEntity,
		code == http.StatusTooManyRequests,
		code >= http.StatusInternalServerError,
	}, true)
	if cause >= 0 {
		c.counts[cause].Add(1)
	}
	return response, err
}

// Failures returns how many calls to a Seed have failed, by cause, since this process started the Seed's connection.
func (p *Provider) Failures(seed string) map[string]uint64 {
	counts := map[string]uint64{}
	if m := p.monitor(seed); m != nil {
		for i, cause := range failureCauses {
			counts[cause] = m.failedCalls[i].Load()
		}
	}
	return counts
}

// These constants limit how much data one spoke can make the hub read.
const (
	readBurstBytes     = 64 << 20
	readBytesPerSecond = 8 << 20
)

// throttle is an http.RoundTripper that limits the rate at which responses are read, so that a response's deadline also limits
// its size.
type throttle struct {
	next    http.RoundTripper
	limiter *rate.Limiter
}

func newThrottle(next http.RoundTripper) throttle {
	return throttle{next, rate.NewLimiter(readBytesPerSecond, readBurstBytes)}
}

func (t throttle) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(req)
	if err == nil {
		response.Body = throttledBody{response.Body, req.Context(), t.limiter}
	}
	return response, err
}

// throttleEach is like throttle, but limits each response separately.
type throttleEach struct{ next http.RoundTripper }

func (t throttleEach) RoundTrip(req *http.Request) (*http.Response, error) {
	return newThrottle(t.next).RoundTrip(req)
}

type throttledBody struct {
	io.ReadCloser
	ctx     context.Context
	limiter *rate.Limiter
}

func (b throttledBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer[:min(len(buffer), 1<<20)])
	return n, cmp.Or(b.limiter.WaitN(b.ctx, n), err)
}
