package edge

import (
	"math"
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

	// burstTime is for how much time at its rate a caller may make calls at once.
	burstTime = 10 * time.Second
	// keysPerNamespace is how many keys at their full rate a namespace may have. Without this, a tenant could make more keys to get more calls.
	keysPerNamespace = 3

	// Requests to ports have no API key, and a browser may go on asking for a sandbox long after it has ended. These limit the reads from the
	// API server that such requests cause, for one sandbox and for all together.
	rereadInterval, rereadBurst = 10 * time.Second, 10
	rereadsPerSecond            = 20

	// A namespace's lists may read this many Sandboxes from the API server in a second. Each list counts as listOverhead more.
	listedPerSecond, listOverhead = 500, 25
)

// rateLimiters holds a token bucket for each name that was used lately.
type rateLimiters struct {
	mu      sync.Mutex
	buckets *utilcache.Expiring
}

func newRateLimiters() *rateLimiters { return &rateLimiters{buckets: utilcache.NewExpiring()} }

// checkCall counts a call. It returns an error if the key, or its namespace, has made too many.
func (l *rateLimiters) checkCall(key *seedbed.APIKey, perSecond int, now time.Time) error {
	switch {
	case !l.bucket("key/"+key.Namespace+"/"+key.Spec.SHA256, rate.Limit(perSecond), burstTime).AllowN(now, 1):
		return failure(http.StatusTooManyRequests, "An API key may make %d calls a second", perSecond)
	case !l.bucket("keys/"+key.Namespace, rate.Limit(keysPerNamespace*perSecond), burstTime).AllowN(now, 1):
		return failure(http.StatusTooManyRequests, "The API keys of one namespace may together make %d calls a second", keysPerNamespace*perSecond)
	}
	return nil
}

// allowReread counts a read of a prefix's Sandbox from the API server, and reports whether it is allowed.
func (l *rateLimiters) allowReread(prefix keyring.Prefix, now time.Time) bool {
	return l.bucket("rereads/"+string(prefix), rate.Every(rereadInterval), rereadBurst*rereadInterval).AllowN(now, 1) &&
		l.bucket("rereads", rereadsPerSecond, burstTime).AllowN(now, 1)
}

// allowLiveList counts a read of a namespace's Sandboxes from the API server, and reports whether it is allowed.
func (l *rateLimiters) allowLiveList(namespace string, sandboxes int, now time.Time) bool {
	return l.bucket("lists/"+namespace, listedPerSecond, burstTime).AllowN(now, sandboxes+listOverhead)
}

// bucket returns a name's token bucket. fill is how long an empty one takes to become full.
func (l *rateLimiters) bucket(name string, perSecond rate.Limit, fill time.Duration) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, found := l.buckets.Get(name)
	if !found {
		bucket = rate.NewLimiter(perSecond, int(math.Round(float64(perSecond)*fill.Seconds())))
	}
	l.buckets.Set(name, bucket, fill) // By then an unused bucket is full, and so is the same as a new one.
	return bucket.(*rate.Limiter)
}

// requestKey names what maxOpenRequests limits.
type requestKey struct {
	prefix  keyring.Prefix
	toAgent bool
}
