//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"connectrpc.com/connect"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/agentapi/processpb"
)

const (
	// exitRetention is how long a caller can still connect to a process that has ended, to learn its exit code.
	exitRetention = 30 * time.Second
	// maxProcesses limits the commands and terminals that run at once. Their own children do not count.
	maxProcesses = 1024
)

// processService implements processpb.ProcessHandler.
type processService struct {
	settings *atomic.Pointer[agentapi.Init]

	// active counts the processes that have not ended.
	active atomic.Int32
	// lastEnd is when a process last ended. It is nil until one has.
	lastEnd atomic.Pointer[time.Time]
	mu      sync.Mutex
	// processes has the oldest first.
	processes []*process
}

type eventStream = connect.ServerStream[processpb.EventResponse]

func (s *processService) Start(ctx context.Context, request *processpb.StartRequest, stream *eventStream) error {
	if s.active.Add(1) > maxProcesses {
		s.active.Add(-1)
		return rpcError(connect.CodeResourceExhausted, "the sandbox already runs %d commands", maxProcesses)
	}
	p, err := startProcess(request, callerOf(ctx).account, s.settings.Load().EnvVars)
	if err != nil {
		s.active.Add(-1)
		return rpcError(connect.CodeInvalidArgument, "cannot start the command: %w", err)
	}
	first := p.listen()
	s.mu.Lock()
	s.processes = append(s.processes, p)
	s.mu.Unlock()
	deadline, limited := ctx.Deadline()
	go func() {
		// The call's timeout kills the process, also if the caller has gone by then.
		if limited {
			defer time.AfterFunc(time.Until(deadline), func() { _ = p.signal(syscall.SIGKILL) }).Stop()
		}
		p.run()
		s.lastEnd.Store(new(time.Now()))
		s.active.Add(-1)
		time.AfterFunc(exitRetention, func() { s.forget(p) })
	}()
	return follow(ctx, p, first, stream)
}

// serveActivity tells the seedlet whether the Sandbox is idle.
func (s *processService) serveActivity(w http.ResponseWriter, _ *http.Request) {
	activity := agentapi.Activity{IdleFor: math.MaxInt64}
	if s.active.Load() > 0 {
		activity.IdleFor = 0
	} else if end := s.lastEnd.Load(); end != nil {
		activity.IdleFor = time.Since(*end)
	}
	agentapi.WriteJSON(w, http.StatusOK, activity)
}

func (s *processService) forget(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.processes, p); i >= 0 {
		s.processes = slices.Delete(s.processes, i, i+1)
	}
}

func (s *processService) Connect(ctx context.Context, request *processpb.SelectRequest, stream *eventStream) error {
	p, err := s.find(request.GetProcess())
	if err != nil {
		return err
	}
	return follow(ctx, p, p.listen(), stream)
}

// follow sends the process's events until it has ended.
func follow(ctx context.Context, p *process, l *listener, stream *eventStream) error {
	defer p.stopListening(l)
	interval := callerOf(ctx).keepalive
	silence := time.NewTimer(interval)
	event := &processpb.Event{Event: &processpb.Event_Start{Start: &processpb.Event_Started{Pid: uint32(p.pid)}}}
	for {
		if err := stream.Send(&processpb.EventResponse{Event: event}); err != nil || event.GetEnd() != nil {
			return err
		}
		silence.Reset(interval)
		select {
		case data := <-l.events:
			event = &processpb.Event{Event: &processpb.Event_Data{Data: data}}
		case <-silence.C:
			event = &processpb.Event{Event: &processpb.Event_Keepalive{Keepalive: &processpb.Empty{}}}
		case <-p.ended:
			// A process that was killed for its timeout must not look as if it had failed by itself.
			if deadline, limited := ctx.Deadline(); limited && !time.Now().Before(deadline) {
				return context.DeadlineExceeded
			}
			event = &processpb.Event{Event: &processpb.Event_End{End: p.end}}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// find returns the newest process that matches. It may have ended.
func (s *processService) find(selector *processpb.Selector) (*process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range slices.Backward(s.processes) {
		if uint32(p.pid) == selector.GetPid() || (selector.GetTag() != "" && p.request.GetTag() == selector.GetTag()) {
			return p, nil
		}
	}
	if tag := selector.GetTag(); tag != "" {
		return nil, rpcError(connect.CodeNotFound, "no command has the tag %q", tag)
	}
	return nil, rpcError(connect.CodeNotFound, "no command has the PID %d", selector.GetPid())
}

func (s *processService) findRunning(selector *processpb.Selector) (*process, error) {
	p, err := s.find(selector)
	if err == nil && !p.running() {
		return nil, exitedError(p)
	}
	return p, err
}

func exitedError(p *process) error {
	return rpcError(connect.CodeNotFound, "the command with the PID %d has exited", p.pid)
}

func (s *processService) List(context.Context, *processpb.Empty) (*processpb.ListResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := &processpb.ListResponse{}
	for _, p := range s.processes {
		if p.running() {
			list.Processes = append(list.Processes, &processpb.ListResponse_Item{Config: p.request.GetProcess(), Pid: uint32(p.pid), Tag: p.request.Tag})
		}
	}
	return list, nil
}

func (s *processService) Update(_ context.Context, request *processpb.UpdateRequest) (*processpb.Empty, error) {
	p, err := s.findRunning(request.GetProcess())
	switch {
	case err != nil, request.Pty == nil:
	case p.request.Pty == nil:
		err = rpcError(connect.CodeInvalidArgument, "the command has no terminal")
	default:
		err = p.resize(request.Pty)
	}
	return &processpb.Empty{}, err
}

func (s *processService) SendInput(ctx context.Context, request *processpb.SendInputRequest) (*processpb.Empty, error) {
	p, err := s.findRunning(request.GetProcess())
	if err != nil {
		return nil, err
	}
	return &processpb.Empty{}, sendInput(ctx, p, request.GetInput())
}

func (s *processService) StreamInput(ctx context.Context, stream *connect.ClientStream[processpb.StreamInputRequest]) (_ *processpb.Empty, err error) {
	var p *process
	for err == nil && stream.Receive() {
		switch message := stream.Msg(); {
		case message.GetStart() != nil:
			p, err = s.findRunning(message.GetStart().GetProcess())
		case message.GetData() == nil:
		case p == nil:
			err = rpcError(connect.CodeInvalidArgument, "the stream must name its command before it sends input")
		default:
			err = sendInput(ctx, p, message.GetData().GetInput())
		}
	}
	return &processpb.Empty{}, cmp.Or(err, stream.Err())
}

func sendInput(ctx context.Context, p *process, input *processpb.Input) error {
	data, hasTerminal := input.GetStdin(), p.request.Pty != nil
	switch _, forTerminal := input.GetInput().(*processpb.Input_Pty); {
	case forTerminal && !hasTerminal:
		return rpcError(connect.CodeInvalidArgument, "the command has no terminal")
	case !forTerminal && hasTerminal:
		return rpcError(connect.CodeInvalidArgument, "the command has a terminal, so send the input to that")
	case p.input == nil:
		return rpcError(connect.CodeInvalidArgument, "the command was started without standard input")
	case forTerminal:
		data = input.GetPty()
	}
	switch err := p.write(ctx, data); {
	case err == nil, ctx.Err() != nil:
		return ctx.Err()
	case !p.running():
		return exitedError(p)
	}
	return rpcError(connect.CodeInvalidArgument, "the command's standard input is closed")
}

func (s *processService) SendSignal(_ context.Context, request *processpb.SendSignalRequest) (*processpb.Empty, error) {
	if signal := request.GetSignal(); signal != processpb.Signal_SIGNAL_SIGTERM && signal != processpb.Signal_SIGNAL_SIGKILL {
		return nil, rpcError(connect.CodeInvalidArgument, "the signal must be SIGNAL_SIGTERM or SIGNAL_SIGKILL")
	}
	p, err := s.find(request.GetProcess())
	if err != nil {
		return nil, err
	}
	if err = p.signal(syscall.Signal(request.GetSignal())); errors.Is(err, os.ErrProcessDone) {
		return nil, exitedError(p)
	}
	return &processpb.Empty{}, err
}

func (s *processService) CloseStdin(_ context.Context, request *processpb.SelectRequest) (*processpb.Empty, error) {
	p, err := s.findRunning(request.GetProcess())
	switch {
	case err != nil:
		return nil, err
	case p.request.Pty != nil:
		return nil, rpcError(connect.CodeInvalidArgument, "a terminal has no standard input to close: send it Ctrl+D")
	}
	_ = p.input.Close() // It may be closed already.
	return &processpb.Empty{}, nil
}
