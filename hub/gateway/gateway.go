// Package gateway is the hub's aggregated API, which passes exec, attach, logs, port-forward and HTTP requests to a workload's
// Pods. Every replica of the hub serves it, using the hub's cache and its own relay.
//
// The client is cli/gatewayclient, internal/podaccess chooses the Pod, and controllers/hub/gatewaycert renews the certificates.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/hub/wake"
	"github.com/seedbed-dev/seedbed/internal/limiter"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// drainTimeout is how long open streams may continue after the process is told to stop. The chart's terminationGracePeriodSeconds
// must be longer.
const drainTimeout = 2 * time.Minute

// Gateway is the server of the aggregated API. It implements manager.Runnable.
type Gateway struct {
	Address string
	// Namespace is the namespace that the hub runs in.
	Namespace string
	FleetID   string
	Config    *rest.Config
	// Hub reads from the hub's cache, and Live from its API server.
	Hub   client.Client
	Live  client.Reader
	Relay *relay.Relay
	Waker *wake.Waker
	Clock clock.PassiveClock

	// openCalls counts by Seed and namespace.
	openCalls limiter.Counter[[2]string]
	// calls counts the requests in progress, because http.Server does not track requests that have switched protocols.
	calls atomic.Int64
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Gateway) NeedLeaderElection() bool { return false }

// Start accepts calls until ctx is cancelled. Calls that are already open continue after that: see Drain.
func (g *Gateway) Start(ctx context.Context) error {
	handler, err := withAuth(ctx, g.Config, g.routes())
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", g.Address)
	if err != nil {
		return fmt.Errorf("starting the gateway: %w", err)
	}
	return g.listen(ctx, listener, handler)
}

// counted returns a handler whose calls Drain waits for.
func (g *Gateway) counted(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		g.calls.Add(1)
		defer g.calls.Add(-1)
		handler.ServeHTTP(w, req)
	})
}

func (g *Gateway) listen(ctx context.Context, listener net.Listener, handler http.Handler) error {
	streamCtx := context.WithoutCancel(ctx)
	server := &http.Server{
		Handler: g.counted(handler), ReadHeaderTimeout: connection.CallTimeout, IdleTimeout: 90 * time.Second,
		BaseContext: func(net.Listener) context.Context { return streamCtx },
		ErrorLog:    link.DebugLog,
		TLSConfig:   &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: tls.RequestClientCert, GetCertificate: g.certificate},
	}
	defer context.AfterFunc(ctx, func() { _ = server.Shutdown(streamCtx) })()
	if err := server.ServeTLS(link.BatchListener(listener), "", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving the gateway: %w", err)
	}
	return nil
}

// Drain waits until the open calls have finished, or for at most drainTimeout. It is called after the manager has stopped, so
// that another replica can already be the leader while this replica finishes its streams.
func (g *Gateway) Drain(ctx context.Context) {
	openStreams := func() int64 { return g.calls.Load() + g.Relay.StreamsForPeers() }
	if open := openStreams(); open > 0 {
		log.Log.WithName("gateway").Info("Waiting for open streams to end", "streams", open, "atMost", drainTimeout)
	}
	// The delay before the first check leaves time to send the last bytes of a call that has just finished. Calls that are still
	// open after the timeout are cut off when the process exits.
	_ = wait.PollUntilContextTimeout(context.WithoutCancel(ctx), 200*time.Millisecond, drainTimeout, false, func(context.Context) (bool, error) {
		return openStreams() == 0, nil
	})
}

func (g *Gateway) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	secret := &corev1.Secret{}
	if err := g.Hub.Get(hello.Context(), client.ObjectKey{Namespace: g.Namespace, Name: seedbed.GatewayName}, secret); err != nil {
		return nil, err
	}
	pair, err := Certificates(secret.Data).Pair()
	return &pair, err
}
