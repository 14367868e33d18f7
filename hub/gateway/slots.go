package gateway

import "sync"

// maxOpen is for each namespace and Seed, so that neither a tenant nor a hung spoke uses up another's.
const maxOpen = 500

// slots counts open calls. The zero value is ready.
type slots struct {
	mu    sync.Mutex
	taken map[[2]string]int
}

func (s *slots) take(seed, namespace string) (release func(), free bool) {
	key := [2]string{seed, namespace}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[key] >= maxOpen {
		return nil, false
	}
	if s.taken == nil {
		s.taken = map[[2]string]int{}
	}
	s.taken[key]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.taken[key]--; s.taken[key] == 0 {
			delete(s.taken, key)
		}
	}, true
}
