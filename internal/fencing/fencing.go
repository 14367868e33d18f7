// Package lease carries the leases of Fenced workloads from the hub to their wardens.
//
// The seedlet publishes a random challenge, and the hub answers it. That proves that the hub vouched
// for the spoke at some time after the challenge was made, so leases count from that moment, on the
// seedlet's own clock. No clocks are compared, and an answer that comes late is only older.
package fencing

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/seedbed-dev/seedbed/internal/notify"
)

const (
	// Annotation on the Seedlet holds the hub's last Answer.
	Annotation = "seedbed.dev/lease"
	// MaxDenied is how many bindings an answer can name. With more, the hub gives none.
	MaxDenied = 5000
	// interval is the time between challenges.
	interval = 4 * time.Second

	keptChallenges = 8
	// patience is how long challenges go on after the last question of a warden.
	patience = time.Minute
)

// Answer renews every lease on a spoke, but for those of the denied bindings.
type Answer struct {
	Challenge string   `json:"challenge"`
	Denied    []string `json:"denied,omitempty"`
}

func (a Answer) String() string {
	encoded, _ := json.Marshal(a) // strings always encode
	return string(encoded)
}

type challenge struct {
	word string
	made time.Time
}

// Server is the seedlet's side, and a manager.Runnable. Only the leader listens, so no warden asks a standby.
type Server struct {
	Address string
	Clock   clock.PassiveClock
	// Wanted tells that a warden has asked while there were no challenges.
	Wanted notify.Topic[struct{}]

	mu             sync.Mutex
	challenges     []challenge
	asked, vouched time.Time
	denied         sets.Set[string]
}

// Challenge returns the one to publish now and how long it serves, or nothing while no warden asks.
func (k *Server) Challenge() (string, time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.Clock.Since(k.asked) > patience {
		return "", 0
	}
	if len(k.challenges) == 0 || k.Clock.Since(k.challenges[0].made) >= interval {
		k.challenges = slices.Insert(k.challenges[:min(len(k.challenges), keptChallenges-1)], 0, challenge{rand.Text(), k.Clock.Now()})
	}
	return k.challenges[0].word, interval - k.Clock.Since(k.challenges[0].made) + time.Millisecond
}

// Take takes in the value of Annotation. An answer to another process's challenge counts for nothing.
func (k *Server) Take(annotation string) {
	var answer Answer
	if json.Unmarshal([]byte(annotation), &answer) != nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.challenges {
		if c.word == answer.Challenge && !c.made.Before(k.vouched) {
			k.vouched, k.denied = c.made, sets.New(answer.Denied...)
		}
	}
}

// Age returns how long ago at most the hub vouched for a binding, if it did.
func (k *Server) Age(bindingID string) (time.Duration, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.Clock.Since(k.asked) > patience {
		defer k.Wanted.Publish(struct{}{})
	}
	k.asked = k.Clock.Now()
	// The monotonic clock misses a suspension of this node, which the wall clock shows.
	age := max(k.Clock.Since(k.vouched), k.Clock.Since(k.vouched.Round(0)))
	return age, !k.vouched.IsZero() && !k.denied.Has(bindingID)
}

// Start answers wardens until ctx ends.
func (k *Server) Start(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{binding}", func(w http.ResponseWriter, req *http.Request) {
		if age, vouched := k.Age(req.PathValue("binding")); vouched {
			_, _ = fmt.Fprint(w, age)
		} else {
			http.Error(w, "the hub does not vouch for this copy", http.StatusForbidden)
		}
	})
	server := &http.Server{Addr: k.Address, Handler: mux, ReadTimeout: 5 * time.Second, WriteTimeout: 5 * time.Second, IdleTimeout: patience, MaxHeaderBytes: 4 << 10}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve leases: %w", err)
	}
	return nil
}
