package edge

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seedbed-dev/seedbed/internal/link"
)

const (
	// stopDelay is how long a stopping edge still accepts connections, until Services and load balancers have noticed.
	stopDelay = 3 * time.Second
	// drainTimeout is how long open requests may continue after that. The chart's terminationGracePeriodSeconds must be longer.
	drainTimeout = 2 * time.Minute

	// With net/http's default, the window of a connection is that of one stream, so one stalled upload would stop the connection's others.
	streamWindow, connectionWindow = 1 << 20, 32 << 20
)

// Listener serves an Edge at one address. It implements manager.Runnable.
type Listener struct {
	Edge    *Edge
	Address string
	// GetCertificate is nil for a listener without TLS.
	GetCertificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Listener) NeedLeaderElection() bool { return false }

// Start serves until a moment after ctx is cancelled, and then waits for the open requests.
func (l *Listener) Start(ctx context.Context) error {
	server := &http.Server{
		Handler: l.Edge, Protocols: &http.Protocols{}, ReadHeaderTimeout: readTimeout, IdleTimeout: 10 * time.Minute, MaxHeaderBytes: 128 << 10,
		HTTP2:    &http.HTTP2Config{MaxConcurrentStreams: 1000, MaxReceiveBufferPerStream: streamWindow, MaxReceiveBufferPerConnection: connectionWindow},
		ErrorLog: link.DebugLog, // Whoever scans the address would fill the log.
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", l.Address)
	if err != nil {
		return fmt.Errorf("starting the edge: %w", err)
	}
	failed := make(chan error, 1)
	go func() {
		if l.GetCertificate == nil {
			failed <- server.Serve(listener)
			return
		}
		server.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: l.GetCertificate}
		failed <- server.ServeTLS(link.BatchListener(listener), "", "")
	}()
	select {
	case err := <-failed:
		return fmt.Errorf("serving the edge: %w", err)
	case <-ctx.Done():
	}
	<-time.After(stopDelay)
	// The manager stops its cache only after this has returned, so open requests still learn what happens to their sandboxes.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = server.Shutdown(ctx) // Requests that are still open after the timeout are cut off when the process exits.
	_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) { return l.Edge.OpenRequests() == 0, nil })
	return nil
}

// StopTimeout is how long Listener.Start may go on after its context is cancelled.
const StopTimeout = stopDelay + drainTimeout + time.Second
