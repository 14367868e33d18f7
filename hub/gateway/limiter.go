package gateway

import "sync"

// maxOpenCalls limits the open calls from one namespace to one Seed, so that neither a tenant nor a hung spoke can use up the
// calls of others.
const maxOpenCalls = 500

// callLimiter counts open calls by Seed and namespace. The zero value is ready to use.
type callLimiter struct {
	mu   sync.Mutex
	open map[[2]string]int
}

func (l *callLimiter) acquire(seed, namespace string) (release func(), ok bool) {
	key := [2]string{seed, namespace}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[key] >= maxOpenCalls {
		return nil, false
	}
	if l.open == nil {
		l.open = map[[2]string]int{}
	}
	l.open[key]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.open[key]--; l.open[key] == 0 {
			delete(l.open, key)
		}
	}, true
}
