// Package activity keeps track of which Sandboxes are in use, in the memory of the leading seedlet. The gateway opens a keep-awake stream
// for as long as it has a call to a Sandbox that may sleep. So a busy Sandbox costs no write, and one that has a call open never sleeps.
//
// spoke/linkserver serves those streams, and controllers/spoke/sandbox decides what their callers are told.
package activity

import (
	"context"
	"errors"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
)

// ErrStandby means that this replica does not run the controller, and so can neither wake a Sandbox nor keep it awake.
var ErrStandby = errors.New("this replica of the seedlet is not the leader")

// Tracker is shared by the link and the Sandbox controller. The zero value is that of a standby.
type Tracker struct {
	mu sync.Mutex
	// enqueue asks for a reconcile. It is nil until Start is called.
	enqueue   func(client.ObjectKey)
	now       func() time.Time
	sandboxes map[client.ObjectKey]*entry
}

type entry struct {
	streams  int
	activity lifecycle.Activity
	// verdict is the zero value while callers must wait, and bindingID is that of the copy which it is about.
	verdict   link.Wakefulness
	bindingID string
	// changed is closed and replaced when the verdict changes.
	changed chan struct{}
}

// Start makes this the leader's Tracker.
func (t *Tracker) Start(enqueue func(client.ObjectKey), now func() time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enqueue, t.now, t.sandboxes = enqueue, now, map[client.ObjectKey]*entry{}
}

// Stream is one caller's use of a Sandbox.
type Stream struct {
	tracker   *Tracker
	entry     *entry
	key       client.ObjectKey
	bindingID string
}

// Open counts a Sandbox as in use until the Stream is closed.
func (t *Tracker) Open(key client.ObjectKey, bindingID string) (*Stream, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.enqueue == nil {
		return nil, ErrStandby
	}
	e := t.entryOf(key)
	if e.streams++; !e.verdict.Awake {
		e.setVerdict(link.Wakefulness{}, "") // A refusal may be out of date.
		t.enqueue(key)
	}
	return &Stream{t, e, key, bindingID}, nil
}

// Await returns the verdict on the Sandbox once it differs from known, or the zero value if ctx ends first.
func (s *Stream) Await(ctx context.Context, known link.Wakefulness) link.Wakefulness {
	for {
		s.tracker.mu.Lock()
		verdict, changed := s.entry.verdict, s.entry.changed
		if s.entry.bindingID != s.bindingID {
			verdict = link.Wakefulness{}
		}
		s.tracker.mu.Unlock()
		if verdict.Awake != known.Awake || verdict.Refusal != known.Refusal {
			return verdict
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return link.Wakefulness{}
		}
	}
}

// Close ends the use.
func (s *Stream) Close() {
	t, e := s.tracker, s.entry
	t.mu.Lock()
	defer t.mu.Unlock()
	e.streams, e.activity.LastUsed = e.streams-1, t.now()
	if e.streams == 0 && e.activity.IdleSince.IsZero() {
		t.enqueue(s.key) // The reconcile drops the entry if nothing needs it.
	}
}

// Observe must be called at the start of a reconcile, and Publish at its end. If the Sandbox is not in use, the reconcile may put it to
// sleep, so a stream that opens meanwhile waits for the result.
func (t *Tracker) Observe(key client.ObjectKey) lifecycle.Activity {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.sandboxes[key]
	if e == nil {
		return lifecycle.Activity{}
	}
	if e.streams == 0 {
		e.setVerdict(link.Wakefulness{}, "")
	}
	activity := e.activity
	activity.InUse = e.streams > 0
	return activity
}

// Publish tells the callers what a reconcile has found, and keeps the time from which the Sandbox's idle timeout counts.
func (t *Tracker) Publish(key client.ObjectKey, bindingID string, verdict link.Wakefulness, idleSince time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.sandboxes[key]; idleSince.IsZero() && (known == nil || (known.streams == 0 && !known.activity.Recent(t.now()))) {
		delete(t.sandboxes, key)
		return
	}
	e := t.entryOf(key)
	e.activity.IdleSince = idleSince
	e.setVerdict(verdict, bindingID)
}

// Forget drops what is known of a Sandbox that does not exist. Its callers wait, because its copy may be on its way.
func (t *Tracker) Forget(key client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.sandboxes[key]; e != nil && e.streams > 0 {
		e.activity = lifecycle.Activity{}
		e.setVerdict(link.Wakefulness{}, "")
	} else {
		delete(t.sandboxes, key)
	}
}

func (t *Tracker) entryOf(key client.ObjectKey) *entry {
	if t.sandboxes[key] == nil {
		t.sandboxes[key] = &entry{changed: make(chan struct{})}
	}
	return t.sandboxes[key]
}

func (e *entry) setVerdict(verdict link.Wakefulness, bindingID string) {
	if e.verdict != verdict || e.bindingID != bindingID {
		close(e.changed)
		e.verdict, e.bindingID, e.changed = verdict, bindingID, make(chan struct{})
	}
}
