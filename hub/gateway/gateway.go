// Package gateway is the aggregated API through which tenants enter workloads by name. Every
// replica serves it, from the hub's cache and over connections of its own to the spokes.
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
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// drainTimeout is how long open streams may go on once the process is to stop. The chart's
// terminationGracePeriodSeconds must be longer.
const drainTimeout = 2 * time.Minute

// Gateway is a manager.Runnable.
type Gateway struct {
	Address string
	// Namespace is the hub's own.
	Namespace string
	FleetID   string
	Config    *rest.Config
	// Hub is the hub's cache.
	Hub   client.Reader
	Clock clock.PassiveClock

	open slots
	// calls counts the requests in progress. The server does not know of those that have switched protocols.
	calls atomic.Int64
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Gateway) NeedLeaderElection() bool { return false }

// Start takes calls until ctx ends. Those that are open then go on: see Drain.
func (g *Gateway) Start(ctx context.Context) error {
	guarded, err := guard(ctx, g.Config, g.routes())
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", g.Address)
	if err != nil {
		return fmt.Errorf("the gateway: %w", err)
	}
	return g.listen(ctx, listener, guarded)
}

func (g *Gateway) listen(ctx context.Context, listener net.Listener, handler http.Handler) error {
	counted := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		g.calls.Add(1)
		defer g.calls.Add(-1)
		handler.ServeHTTP(w, req)
	})
	lasting := context.WithoutCancel(ctx)
	server := &http.Server{
		Handler: counted, ReadHeaderTimeout: connection.CallTimeout, IdleTimeout: 90 * time.Second,
		BaseContext: func(net.Listener) context.Context { return lasting },
		ErrorLog:    quietLog,
		TLSConfig:   &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: tls.RequestClientCert, GetCertificate: g.certificate},
	}
	defer context.AfterFunc(ctx, func() { _ = server.Shutdown(lasting) })()
	if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("the gateway: %w", err)
	}
	return nil
}

// Drain waits until the open calls have ended, or for drainTimeout. It is called once the manager has
// stopped, so that another replica already leads while this one sees its streams out.
func (g *Gateway) Drain(ctx context.Context) {
	if open := g.calls.Load(); open > 0 {
		log.Log.WithName("gateway").Info("Waiting for open streams to end", "streams", open, "atMost", drainTimeout)
	}
	// The first wait lets the last bytes of a call that has just ended be sent.
	_ = wait.PollUntilContextTimeout(context.WithoutCancel(ctx), 200*time.Millisecond, drainTimeout, false, func(context.Context) (bool, error) {
		return g.calls.Load() == 0, nil
	}) // the end of the process cuts those that remain
}

func (g *Gateway) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	secret := &corev1.Secret{}
	if err := g.Hub.Get(hello.Context(), client.ObjectKey{Namespace: g.Namespace, Name: seedbed.GatewayName}, secret); err != nil {
		return nil, err
	}
	pair, err := Data(secret.Data).Pair()
	return &pair, err
}
