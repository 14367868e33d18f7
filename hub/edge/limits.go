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

	// Requests to ports have no API key, and a browser may go on asking for a sandbox long after it has ended. These limit the reads from the
	// API server that such requests cause, for one sandbox and for all together.
	rereadInterval, rereadBurst = 10 * time.Second, 10
	rereadsPerSecond            = 20
)

// rateLimiters holds a token bucket for each name that was used lately.
type rateLimiters struct {
	mu      sync.Mutex
	buckets *utilcache.Expiring
}

func newRateLimiters() *rateLimiters { return &rateLimiters{buckets: utilcache.NewExpiring()} }

// check counts a call. It returns an error if the key, or its namespace, has made too many.
func (l *rateLimiters) check(key *seedbed.APIKey, perSecond int, now time.Time) error {
	switch {
	case !l.allow(key.Namespace+"/"+key.Spec.SHA256, rate.Limit(perSecond), burstSeconds*perSecond, now):
		return failure(http.StatusTooManyRequests, "An API key may make %d calls a second", perSecond)
	case !l.allow(key.Namespace, rate.Limit(keysPerNamespace*perSecond), burstSeconds*keysPerNamespace*perSecond, now):
		return failure(http.StatusTooManyRequests, "The API keys of one namespace may together make %d calls a second", keysPerNamespace*perSecond)
	}
	return nil
}

// allowReread counts a read of a prefix's Sandbox from the API server, and reports whether it is allowed.
func (l *rateLimiters) allowReread(prefix keyring.Prefix, now time.Time) bool {
	return l.allow(string(prefix), rate.Every(rereadInterval), rereadBurst, now) && l.allow("", rereadsPerSecond, burstSeconds*rereadsPerSecond, now)
}

func (l *rateLimiters) allow(name string, perSecond rate.Limit, burst int, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, found := l.buckets.Get(name)
	if !found {
		bucket = rate.NewLimiter(perSecond, burst)
	}
	untilFull := time.Duration(float64(burst) / float64(perSecond) * float64(time.Second))
	l.buckets.Set(name, bucket, untilFull) // A full bucket is the same as a new one.
	return bucket.(*rate.Limiter).AllowN(now, 1)
}

// requestKey names what maxOpenRequests limits.
type requestKey struct {
	prefix  keyring.Prefix
	toAgent bool
}
