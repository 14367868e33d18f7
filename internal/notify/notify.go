// Package notify passes events between the parts of one process.
package notify

import "sync"

// Topic calls its subscribers with each published value. The zero value is ready to use.
type Topic[T any] struct {
	mu          sync.RWMutex
	subscribers []func(T)
}

// Subscribe adds a subscriber for the life of the Topic. The subscriber must not block.
func (t *Topic[T]) Subscribe(subscriber func(T)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.subscribers = append(t.subscribers, subscriber)
}

// Publish calls every subscriber in turn.
func (t *Topic[T]) Publish(value T) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, subscriber := range t.subscribers {
		subscriber(value)
	}
}
