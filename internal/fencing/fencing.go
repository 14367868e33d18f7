// Package fencing carries the fencing leases of Fenced workloads from the hub, through the seedlet, to the wardens.
// hub/failover decides which leases are renewed, and spoke/warden freezes a Pod whose lease has expired.
//
// The seedlet publishes a random challenge, and the hub answers it. The answer proves that the hub renewed the leases at some
// time after the challenge was made. So a lease counts from that moment, on the seedlet's own clock. No clocks are compared,
// and a late answer only gives a shorter lease.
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
	// Annotation is the annotation of the Seedlet that holds the hub's last Answer.
	Annotation = "seedbed.dev/lease"
	// MaxDenied is the most bindings that an Answer can deny. If there are more, the hub does not answer at all.
	MaxDenied = 5000
	// interval is the time between challenges.
	interval = 4 * time.Second

	keptChallenges = 8
	// idleTimeout is how long the seedlet keeps publishing challenges after a warden last asked for a lease.
	idleTimeout = time.Minute
)

// Answer renews every lease on a spoke, except those of the denied bindings.
type Answer struct {
	Challenge string   `json:"challenge"`
	Denied    []string `json:"denied,omitempty"`
}

func (a Answer) String() string {
	encoded, _ := json.Marshal(a) // Strings always encode.
	return string(encoded)
}

type challenge struct {
	value string
	made  time.Time
}

// Server is the seedlet's side of the exchange. It is a manager.Runnable that only the leader runs, so no warden reaches a
// standby.
type Server struct {
	Address string
	Clock   clock.PassiveClock
	// Wanted is published when a warden asks for a lease while no challenges are being published.
	Wanted notify.Topic[struct{}]

	mu             sync.Mutex
	challenges     []challenge
	asked, renewed time.Time
	denied         sets.Set[string]
}

// Challenge returns the challenge to publish, and the time until the next one. While no warden asks for leases, it returns "".
func (s *Server) Challenge() (string, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Clock.Since(s.asked) > idleTimeout {
		return "", 0
	}
	if len(s.challenges) == 0 || s.Clock.Since(s.challenges[0].made) >= interval {
		s.challenges = slices.Insert(s.challenges[:min(len(s.challenges), keptChallenges-1)], 0, challenge{rand.Text(), s.Clock.Now()})
	}
	return s.challenges[0].value, interval - s.Clock.Since(s.challenges[0].made) + time.Millisecond
}

// ReadAnswer reads the hub's answer from the value of Annotation. It ignores an answer to a challenge that this process did not make.
func (s *Server) ReadAnswer(annotation string) {
	var answer Answer
	if json.Unmarshal([]byte(annotation), &answer) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.challenges {
		if c.value == answer.Challenge && !c.made.Before(s.renewed) {
			s.renewed, s.denied = c.made, sets.New(answer.Denied...)
		}
	}
}

// Age returns an upper bound on the time since the hub renewed a binding's lease. It returns false if the hub has not renewed
// it.
func (s *Server) Age(bindingID string) (time.Duration, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Clock.Since(s.asked) > idleTimeout {
		defer s.Wanted.Publish(struct{}{})
	}
	s.asked = s.Clock.Now()
	// The monotonic clock stops while this node is suspended, but the wall clock does not.
	age := max(s.Clock.Since(s.renewed), s.Clock.Since(s.renewed.Round(0)))
	return age, !s.renewed.IsZero() && !s.denied.Has(bindingID)
}

// Start answers wardens until ctx ends.
func (s *Server) Start(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{binding}", func(w http.ResponseWriter, req *http.Request) {
		if age, renewed := s.Age(req.PathValue("binding")); renewed {
			_, _ = fmt.Fprint(w, age)
		} else {
			http.Error(w, "the hub has not renewed the fencing lease of this copy", http.StatusForbidden)
		}
	})
	server := &http.Server{Addr: s.Address, Handler: mux, ReadTimeout: 5 * time.Second, WriteTimeout: 5 * time.Second, IdleTimeout: idleTimeout, MaxHeaderBytes: 4 << 10}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve leases: %w", err)
	}
	return nil
}
