package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/seedbed-dev/seedbed/internal/link"
)

// Server serves the relay's own port: to the other relays, and to whoever dials the link's own address. It implements
// manager.Runnable.
type Server struct {
	Relay *Relay
	// Others serves all other requests to the link's own address. It must authenticate them itself.
	Others http.Handler
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Server) NeedLeaderElection() bool { return false }

// Start accepts connections until ctx is cancelled. Streams that are already open continue after that.
func (s *Server) Start(ctx context.Context) error {
	r, mux := s.Relay, http.NewServeMux()
	mux.HandleFunc(peerPattern, r.servePeer)
	if r.options.OwnAddress != "" {
		mux.HandleFunc(AttachPattern, r.Attach)
		mux.Handle("/", s.Others)
	}
	server := &http.Server{
		Handler: mux, HTTP2: link.Data.Settings(),
		ReadHeaderTimeout: link.DialTimeout, IdleTimeout: link.DialTimeout, MaxHeaderBytes: 16 << 10,
		ErrorLog:  link.DebugLog, // Whoever scans the address would fill the log.
		TLSConfig: &tls.Config{GetConfigForClient: r.serverConfig},
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.options.BindAddress)
	if err != nil {
		return fmt.Errorf("starting the relay: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = server.Shutdown(context.WithoutCancel(ctx)) })()
	if err := server.ServeTLS(link.BatchListener(listener), "", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving the relay: %w", err)
	}
	return nil
}

// serverConfig offers HTTP/2, with its large buffers, only to a client that proves to be a relay.
func (r *Relay) serverConfig(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	current := r.authority.Load()
	if current == nil {
		return nil, errNoAuthority
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{current.leaf}, NextProtos: []string{"http/1.1"}}
	if hello.ServerName == peerName {
		config.ClientAuth, config.ClientCAs, config.NextProtos = tls.RequireAndVerifyClientCert, current.pool, []string{"h2"}
	}
	return config, nil
}
