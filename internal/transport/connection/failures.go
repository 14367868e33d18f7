package connection

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	"k8s.io/utils/ptr"
)

// causes are the ways in which a call to a spoke fails. NotFound and Conflict are answers, and no failures.
var causes = [...]string{"unanswered", "denied", "invalid", "throttled", "server"}

// failures counts one Seed's, by cause.
type failures [len(causes)]atomic.Uint64

type counting struct {
	next   http.RoundTripper
	counts *failures
}

func (c counting) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(req)
	code := ptr.Deref(response, http.Response{}).StatusCode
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

// Failures returns how many calls to a Seed have failed, by cause, since this process connected to it.
func (p *Provider) Failures(seed string) map[string]uint64 {
	counts := map[string]uint64{}
	if l := p.link(seed); l != nil {
		for i, cause := range causes {
			counts[cause] = l.failed[i].Load()
		}
	}
	return counts
}
