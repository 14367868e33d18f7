package linkserver

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
)

// session is the links that the seedlet has dialled by one route: a data link and, for a tunnel, a control link. When either ends, the
// seedlet replaces both, because a control link notices a silent relay much sooner. A nil session has no links.
type session struct {
	route route
	// over is done once one of the links has ended, or the session was retired.
	over context.Context
	end  context.CancelFunc
}

func (s *session) ended() bool { return s.over.Err() != nil }

func (s *session) endedChannel() <-chan struct{} {
	if s == nil {
		return nil
	}
	return s.over.Done()
}

// retire closes the control link, on which the hub would otherwise stay. The data link ends with its last stream.
func (s *session) retire() {
	if s != nil {
		s.end()
	}
}

// firstHeadStart is how long an attempt may go unanswered before the next one starts beside it. A load balancer may send an attempt to a
// relay that is dead, and a firewall may drop it without an answer. The time grows with each attempt, to spare a hub that is only slow.
const firstHeadStart = 600 * time.Millisecond

// dialFirst tries the routes in order, and returns the first session that opens. It also returns each route's error. For as long as an
// attempt hangs, it goes through the routes again.
func (d *Dialer) dialFirst(ctx context.Context, routes []route) (*session, []error) {
	type result struct {
		route int
		conns map[link.Kind]net.Conn
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, link.DialTimeout)
	defer cancel()
	results, failures := make(chan result), slices.Repeat([]error{context.DeadlineExceeded}, len(routes))
	started, pending, headStart := 0, 0, firstHeadStart
	startNext := func() {
		i := started % len(routes)
		started, pending = started+1, pending+1
		go func() {
			conns, err := d.dialLinks(ctx, routes[i])
			select {
			case results <- result{i, conns, err}:
			case <-ctx.Done():
				closeAll(conns)
			}
		}()
	}
	for startNext(); pending > 0; {
		select {
		case r := <-results:
			if r.err == nil {
				return d.serve(routes[r.route], r.conns), failures
			}
			if failures[r.route], pending = r.err, pending-1; started < len(routes) {
				startNext()
			}
		case <-d.Clock.After(headStart):
			headStart += headStart / 3
			startNext()
		case <-ctx.Done():
			return nil, failures
		}
	}
	return nil, failures
}

// dialLinks dials the data link first, so that users' calls work as soon as the hub sees the Seed as reachable.
func (d *Dialer) dialLinks(ctx context.Context, r route) (map[link.Kind]net.Conn, error) {
	proxy, err := link.ParseProxy(r.ProxyURL)
	if err != nil {
		return nil, fmt.Errorf("the proxy's URL %w", err)
	}
	kinds, conns := []link.Kind{link.Data}, map[link.Kind]net.Conn{}
	if r.Credential.Tunnel {
		kinds = append(kinds, link.Control)
	}
	for _, kind := range kinds {
		header := link.Hello{Kind: kind, Token: r.Credential.Token, ClusterID: d.ClusterID}.Header()
		if r.Reason == seedbed.ReasonThroughAPIServer {
			header.Set("Authorization", "Bearer "+r.Credential.Token)
		}
		conn, err := r.Address.Dial(ctx, link.AttachPath(r.Credential.Seed), header, proxy)
		if err != nil {
			closeAll(conns)
			return nil, err
		}
		conns[kind] = conn
		// A relay already uses the link, so it must not stay open while the next dial hangs.
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	}
	return conns, nil
}

func closeAll(conns map[link.Kind]net.Conn) {
	for _, conn := range conns {
		_ = conn.Close()
	}
}

func (d *Dialer) serve(r route, conns map[link.Kind]net.Conn) *session {
	s, handler := &session{route: r}, d.Streams.handler(r.Reason, r.Credential)
	s.over, s.end = context.WithCancel(context.Background())
	for kind, conn := range conns {
		if kind == link.Control {
			context.AfterFunc(s.over, func() { _ = conn.Close() })
		}
		go func() {
			defer s.end()
			link.Serve(s.over, conn, kind, handler)
		}()
	}
	return s
}
