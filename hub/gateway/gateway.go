// Package gateway is the aggregated API through which tenants enter workloads by name. Every
// replica serves it, from the hub's cache and over connections of its own to the spokes.
//
// It is not part of Seedbed's public Go API.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/connection"
	"github.com/seedbed-dev/seedbed/internal/serving"
)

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
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Gateway) NeedLeaderElection() bool { return false }

// Start serves until ctx ends, which also ends every open stream.
func (g *Gateway) Start(ctx context.Context) error {
	guarded, err := guard(ctx, g.Config, g.routes())
	if err != nil {
		return err
	}
	server := &http.Server{
		Addr: g.Address, Handler: guarded, ReadHeaderTimeout: connection.CallTimeout, IdleTimeout: 90 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    quietLog,
		TLSConfig:   &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: tls.RequestClientCert, GetCertificate: g.certificate},
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServeTLS("", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("the gateway: %w", err)
	}
	return nil
}

func (g *Gateway) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	secret := &corev1.Secret{}
	if err := g.Hub.Get(hello.Context(), client.ObjectKey{Namespace: g.Namespace, Name: seedbed.GatewayName}, secret); err != nil {
		return nil, err
	}
	pair, err := serving.Data(secret.Data).Pair()
	return &pair, err
}
