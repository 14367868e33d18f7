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

// Server serves the relay's own port: to the other relays, to the edge, and to whoever dials the link's own address. It implements
// manager.Runnable.
type Server struct {
	Relay *Relay
	// Others serves all other requests to the link's own address. It must authenticate them itself.
	Others http.Handler
	// Edge serves the streams of the edge.
	Edge http.Handler
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Server) NeedLeaderElection() bool { return false }

// Start accepts connections until ctx is cancelled. Streams that are already open continue after that.
func (s *Server) Start(ctx context.Context) error {
	r, mux := s.Relay, http.NewServeMux()
	peers := http.NewServeMux()
	peers.HandleFunc(peerPattern, r.servePeer)
	serveClient := func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		// serverConfig offers this protocol only to a client whose certificate it verifies.
		switch conn.ConnectionState().VerifiedChains[0][0].Subject.CommonName {
		case peerName:
			link.Serve(ctx, link.OverTLS(conn), link.Data, peers)
		case edgeName:
			link.Serve(ctx, link.OverTLS(conn), link.Data, s.Edge)
		}
	}
	if r.options.OwnAddress != "" {
		mux.HandleFunc(AttachPattern, r.Attach)
		mux.Handle("/", s.Others)
	}
	server := &http.Server{
		Handler: mux, TLSNextProto: map[string]func(*http.Server, *tls.Conn, http.Handler){clientProtocol: serveClient},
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

// serverConfig offers a link's protocol, with its large buffers, only to a client that has a certificate of the relays' authority.
func (r *Relay) serverConfig(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	current := r.authority.Load()
	if current == nil {
		return nil, errNoAuthority
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{current.certificate}, NextProtos: []string{"http/1.1"}}
	if hello.ServerName == peerName {
		config.ClientAuth, config.ClientCAs, config.NextProtos = tls.RequireAndVerifyClientCert, current.roots, []string{clientProtocol}
	}
	return config, nil
}
