package connection

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"

	"golang.org/x/time/rate"
	toolscache "k8s.io/client-go/tools/cache"
)

// What one spoke can make the hub read and keep. Ten thousand Sandboxes take about a tenth of maxHeld.
const (
	readBurst = 64 << 20
	readRate  = 8 << 20 // a second
	maxHeld   = 256 << 20
)

// throttle slows the reading of answers, so that their deadlines also bound their size.
type throttle struct {
	next    http.RoundTripper
	limiter *rate.Limiter
}

func newThrottle(next http.RoundTripper) throttle {
	return throttle{next, rate.NewLimiter(readRate, readBurst)}
}

func (t throttle) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(req)
	if err == nil {
		response.Body = throttledBody{response.Body, req.Context(), t.limiter}
	}
	return response, err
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

// weigh keeps held at the size, as JSON, of what an informer has.
func weigh(held *atomic.Int64) toolscache.ResourceEventHandler {
	sizes := map[string]int{} // one informer's events come one at a time
	set := func(obj any, size int) {
		key, _ := toolscache.DeletionHandlingMetaNamespaceKeyFunc(obj) // the informer has done the same
		held.Add(int64(size - sizes[key]))
		if sizes[key] = size; size == 0 {
			delete(sizes, key)
		}
	}
	put := func(obj any) {
		data, _ := json.Marshal(obj) // it was decoded
		set(obj, len(data))
	}
	return toolscache.ResourceEventHandlerFuncs{AddFunc: put, UpdateFunc: func(_, obj any) { put(obj) }, DeleteFunc: func(obj any) { set(obj, 0) }}
}
