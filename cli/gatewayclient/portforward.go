package gatewayclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/client-go/transport/websocket"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

// PortForward says what to forward.
type PortForward struct {
	// Addresses are the local addresses to listen on. Each is an IP address, or "localhost".
	Addresses []string
	// Ports have the form [LOCAL:]REMOTE, with numbers and not names. An empty LOCAL chooses a free port.
	Ports []string
	// FromLocalhost makes each connection come from the Pod's own loopback interface.
	FromLocalhost bool
	Printf, Warnf progress.Printf
}

// Forward forwards local ports to the selected Pod until ctx is cancelled, the Pod is gone, or the connection to the hub is lost.
func (c *Client) Forward(ctx context.Context, forward PortForward) error {
	gateway, err := c.openLink(ctx, forward.Warnf)
	if err != nil {
		return err
	}
	defer gateway.Close()
	life, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for _, ports := range forward.Ports {
		listeners, remote, err := listen(life, forward.Addresses, ports)
		if err != nil {
			return err
		}
		target := link.Port{Pod: c.Selection.Pod, Port: remote, FromLocalhost: forward.FromLocalhost}
		for _, listener := range listeners {
			forward.Printf("Forwarding from %s -> %s", listener.Addr(), remote)
			go func() { stop(forward.accept(life, listener, gateway, target, stop)) }()
		}
	}
	select {
	case <-gateway.Closed():
		return fmt.Errorf("%w, or the workload's Seed has become unreachable", errHubLost)
	case <-life.Done():
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(life)
}

var errHubLost = errors.New("the connection to the hub was lost")

// openLink opens a link to the gateway through the hub's API server, which authorizes it. If the link has an address of its own, it then
// moves there.
func (c *Client) openLink(ctx context.Context, warn progress.Printf) (*link.Client, error) {
	transport, holder, err := websocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	conn, err := link.DialWith(ctx, transport, holder, c.request(seedbed.AccessPortForward, nil).URL().String(), nil)
	if err != nil {
		return nil, explainGatewayError(err)
	}
	first, err := link.NewClient(ctx, conn, link.Data)
	if err != nil {
		return nil, err
	}
	second, err := takeOffer(ctx, first)
	if err != nil {
		warn("The port-forward stays on the hub's API server, which is slower: %v", err)
	}
	if second == nil {
		return first, nil
	}
	first.Close()
	return second, nil
}

// listen listens on each address until ctx is done. For "localhost", one of IPv4 and IPv6 is enough.
func listen(ctx context.Context, addresses []string, ports string) (listeners []net.Listener, remote string, err error) {
	local, remote, both := strings.Cut(ports, ":")
	if !both {
		remote = local
	}
	if _, err := strconv.ParseUint(local, 10, 16); local != "" && err != nil {
		return nil, "", fmt.Errorf("the local port in %q must be a number up to 65535, or empty", ports)
	}
	for _, address := range addresses {
		hosts, before := []string{address}, len(listeners)
		if address == "localhost" {
			hosts = []string{"127.0.0.1", "::1"}
		} else if net.ParseIP(address) == nil {
			return nil, "", fmt.Errorf("--address must be an IP address or localhost, not %q", address)
		}
		var firstErr error
		for _, host := range hosts {
			listener, err := new(net.ListenConfig).Listen(ctx, networkOf(host), net.JoinHostPort(host, local))
			if firstErr = cmp.Or(firstErr, err); errors.Is(err, syscall.EADDRINUSE) {
				return nil, "", err // Otherwise some of the callers of localhost would reach the other program.
			} else if err == nil {
				context.AfterFunc(ctx, func() { _ = listener.Close() })
				listeners, local = append(listeners, listener), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
			}
		}
		if len(listeners) == before {
			return nil, "", firstErr
		}
	}
	return listeners, remote, nil
}

func networkOf(host string) string {
	if strings.Contains(host, ":") {
		return "tcp6"
	}
	return "tcp4"
}

// accept forwards each connection of the listener. It calls stop if the gateway says that no later connection can work either.
func (f PortForward) accept(ctx context.Context, listener net.Listener, gateway *link.Client, target link.Port, stop context.CancelCauseFunc) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		f.Printf("Handling connection for %d", listener.Addr().(*net.TCPAddr).Port)
		go func() {
			err := forwardConnection(ctx, conn, gateway, target)
			if refusal, refused := errors.AsType[*link.StreamError](err); refused && (refusal.Code == http.StatusBadRequest || refusal.Code == http.StatusNotFound) {
				stop(err)
			} else if err != nil && ctx.Err() == nil {
				f.Warnf("A connection to port %s failed: %v", target.Port, err)
			}
		}()
	}
}

func forwardConnection(ctx context.Context, conn net.Conn, gateway *link.Client, target link.Port) error {
	opening, cancel := context.WithTimeout(ctx, link.DialTimeout)
	defer cancel()
	stream, err := gateway.Open(opening, target.Target())
	if err != nil {
		link.Reset(conn)
		return err
	}
	err = link.Splice(ctx, conn, conn, stream)
	if err == nil {
		return conn.Close()
	}
	link.Reset(conn)
	if errors.Is(err, link.ErrTargetBroke) {
		return errors.New("nothing listens on it in the Pod, or the connection to the Pod broke")
	}
	return nil // The local program has gone away.
}
