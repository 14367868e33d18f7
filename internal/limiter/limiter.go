// Package limiter limits how many calls are open at once.
package limiter

import "sync"

// Counter counts open calls by key. The zero value is ready to use.
type Counter[K comparable] struct {
	mu   sync.Mutex
	open map[K]int
}

// Acquire counts a call until release is called. It returns false if the key has reached the limit.
func (c *Counter[K]) Acquire(key K, limit int) (release func(), ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[key] >= limit {
		return nil, false
	}
	if c.open == nil {
		c.open = map[K]int{}
	}
	c.open[key]++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.open[key]--; c.open[key] == 0 {
			delete(c.open, key)
		}
	}, true
}
