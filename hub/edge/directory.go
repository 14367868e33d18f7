package edge

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
)

// directory holds the cache's Sandboxes in the form that the edge reads for each request, and tells requests when theirs changes.
type directory struct {
	mu       sync.RWMutex
	byPrefix map[keyring.Prefix][]*sandbox
	// prefixes lists the keys of byPrefix for each namespace.
	prefixes map[string]sets.Set[keyring.Prefix]
	// prefixOf has each Sandbox's key in byPrefix, because its label can change.
	prefixOf    map[types.UID]keyring.Prefix
	subscribers map[keyring.Prefix]sets.Set[*subscriber]
}

// subscriber is called with each new version of a prefix's Sandboxes, while the directory is locked.
type subscriber func(s *sandbox, gone bool)

func newDirectory() *directory {
	return &directory{
		byPrefix: map[keyring.Prefix][]*sandbox{}, prefixes: map[string]sets.Set[keyring.Prefix]{},
		prefixOf: map[types.UID]keyring.Prefix{}, subscribers: map[keyring.Prefix]sets.Set[*subscriber]{},
	}
}

func (d *directory) observe(obj *agents.Sandbox, gone bool) {
	s := newSandbox(obj)
	d.mu.Lock()
	defer d.mu.Unlock()
	if earlier, known := d.prefixOf[s.UID]; known {
		d.remove(earlier, s)
		if gone || earlier != s.prefix {
			d.publish(earlier, s, true)
		}
	}
	if !gone && s.prefix != "" {
		d.byPrefix[s.prefix], d.prefixOf[s.UID] = append(d.byPrefix[s.prefix], s), s.prefix
		insert(d.prefixes, s.Namespace, s.prefix)
		d.publish(s.prefix, s, false)
	}
}

func (d *directory) remove(prefix keyring.Prefix, s *sandbox) {
	delete(d.prefixOf, s.UID)
	if d.byPrefix[prefix] = slices.DeleteFunc(d.byPrefix[prefix], func(other *sandbox) bool { return other.UID == s.UID }); len(d.byPrefix[prefix]) == 0 {
		delete(d.byPrefix, prefix)
		remove(d.prefixes, s.Namespace, prefix)
	}
}

func (d *directory) publish(prefix keyring.Prefix, s *sandbox, gone bool) {
	for changed := range d.subscribers[prefix] {
		(*changed)(s, gone)
	}
}

// subscribe calls changed for the prefix's present Sandboxes, and then for each change until stop is called.
func (d *directory) subscribe(prefix keyring.Prefix, changed subscriber) (stop func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	insert(d.subscribers, prefix, &changed)
	for _, s := range d.byPrefix[prefix] {
		changed(s, false)
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		remove(d.subscribers, prefix, &changed)
	}
}

// signal returns a channel that receives a value after each change of the prefix's Sandboxes.
func (d *directory) signal(prefix keyring.Prefix) (changed <-chan struct{}, stop func()) {
	signals := make(chan struct{}, 1)
	return signals, d.subscribe(prefix, func(*sandbox, bool) {
		select {
		case signals <- struct{}{}:
		default:
		}
	})
}

// get returns nil if no Sandbox has the prefix.
func (d *directory) get(prefix keyring.Prefix) *sandbox {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return choose(d.byPrefix[prefix])
}

func (d *directory) inNamespace(namespace string) (all []*sandbox) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for prefix := range d.prefixes[namespace] {
		all = append(all, choose(d.byPrefix[prefix]))
	}
	return all
}

func insert[K, V comparable](index map[K]sets.Set[V], key K, value V) {
	if index[key] == nil {
		index[key] = sets.New[V]()
	}
	index[key].Insert(value)
}

func remove[K, V comparable](index map[K]sets.Set[V], key K, value V) {
	if index[key].Delete(value).Len() == 0 {
		delete(index, key)
	}
}
