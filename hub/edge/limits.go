package edge

import (
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
)

const (
	// maxBodyBytes limits the body of a call to the control API.
	maxBodyBytes = 1 << 20
	// maxMetadataBytes limits the keys and values of a sandbox's metadata together.
	maxMetadataBytes = 16 << 10
	// maxTimeout limits how far ahead a deadline may be.
	maxTimeout = 30 * 24 * time.Hour
	// maxOpenRequests limits the requests to one sandbox's ports that one replica has open. The agent's port has as many again, so that
	// visitors of a public port cannot lock the sandbox's owner out.
	maxOpenRequests = 200

	// burstSeconds is for how many seconds of its rate a caller may make calls at once.
	burstSeconds = 10
	// keysPerNamespace is how many keys at their full rate a namespace may have. Without this, a tenant could make more keys to get more calls.
	keysPerNamespace = 3
)

// rateLimiters holds a token bucket for each API key and each namespace that has made a call lately.
type rateLimiters struct {
	mu      sync.Mutex
	buckets *utilcache.Expiring
}

func newRateLimiters() *rateLimiters { return &rateLimiters{buckets: utilcache.NewExpiring()} }

// check counts a call. It returns an error if the key, or its namespace, has made too many.
func (l *rateLimiters) check(key *seedbed.APIKey, perSecond int, now time.Time) error {
	switch {
	case !l.bucket(key.Namespace+"/"+key.Spec.SHA256, perSecond).AllowN(now, 1):
		return failure(http.StatusTooManyRequests, "An API key may make %d calls a second", perSecond)
	case !l.bucket(key.Namespace, keysPerNamespace*perSecond).AllowN(now, 1):
		return failure(http.StatusTooManyRequests, "The API keys of one namespace may together make %d calls a second", keysPerNamespace*perSecond)
	}
	return nil
}

func (l *rateLimiters) bucket(name string, perSecond int) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, found := l.buckets.Get(name)
	if !found {
		bucket = rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
	}
	l.buckets.Set(name, bucket, burstSeconds*time.Second) // By then an unused bucket is full, and so is the same as a new one.
	return bucket.(*rate.Limiter)
}

// requestKey names what maxOpenRequests limits.
type requestKey struct {
	prefix  keyring.Prefix
	toAgent bool
}
