package linkserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
)

// Listener accepts the links of a direct Seed. It implements manager.Runnable.
type Listener struct {
	// Port is on the loopback interface. So only someone whom the spoke allows a port-forward to the seedlet's Pod can connect.
	Port    uint16
	Streams *Streams
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Listener) NeedLeaderElection() bool { return false }

// Start accepts links until ctx is cancelled.
func (l *Listener) Start(ctx context.Context) error {
	server := link.NewServer(link.Data, l.Streams.handler(seedbed.ReasonThroughAPIServer, credential.Link{}))
	server.Addr = fmt.Sprint("127.0.0.1:", l.Port)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("accept links: %w", err)
	}
	return nil
}
