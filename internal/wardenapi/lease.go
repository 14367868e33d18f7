package wardenapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

// Lease is the fencing lease of a Fenced Pod: its permission to run.
type Lease struct {
	// URL is where the seedlet says how long ago the hub renewed the lease.
	URL    string
	Length time.Duration
}

// leaseClient reuses its connection, so that renewing a lease does not depend on DNS each time.
var leaseClient = &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{}}

// Left asks the seedlet how much of the lease remains. The result was true at some moment during the call.
func (l Lease) Left(ctx context.Context) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.URL, nil)
	if err != nil {
		return 0, err
	}
	response, err := leaseClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	said, err := io.ReadAll(io.LimitReader(response.Body, 100))
	if err != nil || response.StatusCode != http.StatusOK {
		return 0, cmp.Or(err, errors.New(strings.TrimSpace(string(said))))
	}
	age, err := time.ParseDuration(string(said))
	return l.Length - age, err
}
