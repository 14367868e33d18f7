//go:build linux

package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/seedbed-dev/seedbed/internal/agentapi/filesystempb"
)

const (
	// maxPolledWatches limits the watches that CreateWatcher has made. No connection ends them if their client goes away.
	maxPolledWatches = 64
	// maxUnreadEvents limits the events that such a watch keeps between two polls.
	maxUnreadEvents = 10_000
)

func (*filesystemService) WatchDir(ctx context.Context, request *filesystempb.WatchRequest, stream *connect.ServerStream[filesystempb.WatchDirResponse]) error {
	c := callerOf(ctx)
	w, err := newWatch(request, c.account)
	if err != nil {
		return fileRPCError(err)
	}
	defer func() { _ = w.Close() }()
	err = stream.Send(&filesystempb.WatchDirResponse{Event: &filesystempb.WatchDirResponse_Start{Start: &filesystempb.Empty{}}})
	for err == nil {
		events, watchErr := w.next(ctx, time.After(c.keepalive))
		if watchErr != nil {
			return cmp.Or(ctx.Err(), fileRPCError(watchErr))
		}
		if len(events) == 0 {
			err = stream.Send(&filesystempb.WatchDirResponse{Event: &filesystempb.WatchDirResponse_Keepalive{Keepalive: &filesystempb.Empty{}}})
		}
		for _, event := range events {
			err = cmp.Or(err, stream.Send(&filesystempb.WatchDirResponse{Event: &filesystempb.WatchDirResponse_Filesystem{Filesystem: event}}))
		}
	}
	return err
}

// polledWatch collects the events of a watch until its client asks for them.
type polledWatch struct {
	stop context.CancelFunc

	mu     sync.Mutex
	unread []*filesystempb.Event
	// err is why the watch has ended.
	err error
}

func (p *polledWatch) collect(ctx context.Context, w *watch) {
	defer func() { _ = w.Close() }()
	for err := error(nil); err == nil; {
		var events []*filesystempb.Event
		events, err = w.next(ctx, nil)
		p.mu.Lock()
		if p.unread = append(p.unread, events...); len(p.unread) > maxUnreadEvents {
			err = fmt.Errorf("the watch has ended, because over %d of its events were not read", maxUnreadEvents)
		}
		p.err = err
		p.mu.Unlock()
	}
}

func (s *filesystemService) CreateWatcher(ctx context.Context, request *filesystempb.WatchRequest) (*filesystempb.WatcherID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.polled) >= maxPolledWatches {
		return nil, rpcError(connect.CodeResourceExhausted, "the sandbox already has %d watchers: stop some of them", maxPolledWatches)
	}
	w, err := newWatch(request, callerOf(ctx).account)
	if err != nil {
		return nil, fileRPCError(err)
	}
	life, stop := context.WithCancel(context.Background())
	id, polled := rand.Text(), &polledWatch{stop: stop}
	if s.polled == nil {
		s.polled = map[string]*polledWatch{}
	}
	s.polled[id] = polled
	go polled.collect(life, w)
	return &filesystempb.WatcherID{WatcherId: id}, nil
}

func (s *filesystemService) findWatcher(request *filesystempb.WatcherID) (*polledWatch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if polled := s.polled[request.GetWatcherId()]; polled != nil {
		return polled, nil
	}
	return nil, rpcError(connect.CodeNotFound, "no watcher has the ID %q", request.GetWatcherId())
}

// GetWatcherEvents returns a watch's error only after the events that came before it.
func (s *filesystemService) GetWatcherEvents(_ context.Context, request *filesystempb.WatcherID) (*filesystempb.WatcherEvents, error) {
	polled, err := s.findWatcher(request)
	if err != nil {
		return nil, err
	}
	polled.mu.Lock()
	defer polled.mu.Unlock()
	events := polled.unread
	if polled.unread = nil; len(events) == 0 {
		err = fileRPCError(polled.err)
	}
	return &filesystempb.WatcherEvents{Events: events}, err
}

func (s *filesystemService) RemoveWatcher(_ context.Context, request *filesystempb.WatcherID) (*filesystempb.Empty, error) {
	polled, err := s.findWatcher(request)
	if err != nil {
		return nil, err
	}
	polled.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.polled, request.GetWatcherId())
	return &filesystempb.Empty{}, nil
}
