//go:build linux

package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/seedbed-dev/seedbed/internal/agentapi/processpb"
)

// shell is what E2B's SDKs run every command with. In an image that lacks it, fallbackShell runs the command.
const shell, fallbackShell = "/bin/bash", "/bin/sh"

// process is a command or a terminal that the agent has started.
type process struct {
	request *processpb.StartRequest
	pid     int
	exit    <-chan syscall.WaitStatus

	// input is the terminal, or the pipe to standard input. It is nil if the process has neither.
	input *os.File
	// writing keeps the inputs of concurrent calls from being mixed.
	writing sync.Mutex
	outputs []output

	mu        sync.Mutex
	listeners []*listener
	// ended is closed once the process has exited and all its output has been passed on. end is valid from then.
	ended chan struct{}
	end   *processpb.Event_Ended
}

// output is one of the files from which the agent reads what a process writes.
type output struct {
	file *os.File
	wrap func([]byte) *processpb.Event_Output
}

// listener receives a process's output, until gone is closed.
type listener struct {
	events chan *processpb.Event_Output
	gone   chan struct{}
}

// startProcess starts a process. The caller must then call run.
func startProcess(request *processpb.StartRequest, as *account, sandboxEnv map[string]string) (_ *process, err error) {
	config := request.GetProcess()
	attributes := &os.ProcAttr{
		Dir: as.resolve(config.GetCwd()), Sys: &syscall.SysProcAttr{Setsid: true, Credential: as.credential},
		Env: environment(map[string]string{"HOME": as.home, "USER": as.name, "LOGNAME": as.name}, sandboxEnv, config.GetEnvs()),
	}
	if info, err := os.Stat(attributes.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the working directory %s does not exist", attributes.Dir)
	}
	command := config.GetCmd()
	if command == shell && unix.Access(shell, unix.X_OK) != nil {
		command = fallbackShell
	} else if command == shell {
		attributes.Env = keepPath(attributes.Env, config.GetArgs())
	}
	program, err := findProgram(command, attributes.Env, attributes.Dir)
	if err != nil {
		return nil, err
	}
	p := &process{request: request, ended: make(chan struct{})}
	if request.Pty != nil {
		err = p.openTerminal(attributes, as)
	} else {
		err = p.openPipes(attributes)
	}
	if err == nil {
		p.pid, p.exit, err = children().start(program, append([]string{command}, config.GetArgs()...), attributes)
	}
	for _, file := range attributes.Files {
		_ = file.Close()
	}
	if err != nil {
		p.closeFiles()
		return nil, err
	}
	return p, nil
}

func (p *process) openTerminal(attributes *os.ProcAttr, as *account) error {
	master, terminal, err := pty.Open()
	if err != nil {
		return err
	}
	p.input, attributes.Files, attributes.Sys.Setctty = master, []*os.File{terminal, terminal, terminal}, true
	p.outputs = []output{{master, func(data []byte) *processpb.Event_Output {
		return &processpb.Event_Output{Output: &processpb.Event_Output_Pty{Pty: data}}
	}}}
	return errors.Join(as.giveFile(terminal.Name()), p.resize(p.request.Pty))
}

func (p *process) openPipes(attributes *os.ProcAttr) error {
	stdin, input, inErr := os.Pipe()
	fromStdout, stdout, outErr := os.Pipe()
	fromStderr, stderr, errErr := os.Pipe()
	if p.request.Stdin != nil && !*p.request.Stdin {
		// Some programs, such as ripgrep, read a pipe in place of their default input, even if it is empty.
		_, _ = input.Close(), stdin.Close()
		input = nil
		stdin, inErr = os.Open(os.DevNull)
	}
	p.input, attributes.Files = input, []*os.File{stdin, stdout, stderr}
	p.outputs = []output{
		{fromStdout, func(data []byte) *processpb.Event_Output {
			return &processpb.Event_Output{Output: &processpb.Event_Output_Stdout{Stdout: data}}
		}},
		{fromStderr, func(data []byte) *processpb.Event_Output {
			return &processpb.Event_Output{Output: &processpb.Event_Output_Stderr{Stderr: data}}
		}},
	}
	if err := errors.Join(inErr, outErr, errErr); err != nil || attributes.Sys.Credential == nil {
		return err
	}
	// A process can open /dev/stdout and its like only if it owns the pipe.
	owner := attributes.Sys.Credential
	for _, pipe := range []*os.File{input, stdout, stderr} {
		_ = pipe.Chown(int(owner.Uid), int(owner.Gid))
	}
	return nil
}

func (p *process) closeFiles() {
	_ = p.input.Close()
	for _, out := range p.outputs {
		_ = out.file.Close()
	}
}

// run passes the process's output to its listeners, and returns when the process has ended.
func (p *process) run() {
	var readers sync.WaitGroup
	for _, out := range p.outputs {
		readers.Go(func() { p.publish(out) })
	}
	readers.Wait()
	p.end = endOf(<-p.exit)
	p.closeFiles()
	close(p.ended)
}

// publish waits for the slowest listener, as a pipe would, so that no listener misses output and memory stays flat.
func (p *process) publish(out output) {
	for buffer := make([]byte, 4<<10); ; {
		n, err := out.file.Read(buffer)
		if err != nil { // A terminal reports its end as an error too.
			return
		}
		event := out.wrap(bytes.Clone(buffer[:n]))
		for _, l := range p.currentListeners() {
			select {
			case l.events <- event:
			case <-l.gone:
			}
		}
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 4*n)
		}
	}
}

func endOf(status syscall.WaitStatus) *processpb.Event_Ended {
	end := &processpb.Event_Ended{ExitCode: int32(status.ExitStatus()), Exited: status.Exited(), Status: fmt.Sprint("exit status ", status.ExitStatus())}
	if status.Signaled() {
		end.Status = "signal: " + status.Signal().String()
	}
	if end.ExitCode != 0 {
		end.Error = &end.Status
	}
	return end
}

func (p *process) currentListeners() []*listener {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listeners
}

func (p *process) listen() *listener {
	l := &listener{events: make(chan *processpb.Event_Output), gone: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listeners = append(slices.Clip(p.listeners), l)
	return l
}

func (p *process) stopListening(l *listener) {
	close(l.gone)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listeners = slices.DeleteFunc(slices.Clone(p.listeners), func(other *listener) bool { return other == l })
}

func (p *process) signal(signal syscall.Signal) error {
	return children().signal(p.pid, p.exit, signal)
}

func (p *process) running() bool { return !errors.Is(p.signal(0), os.ErrProcessDone) }

func (p *process) resize(terminal *processpb.PTY) error {
	size := terminal.GetSize()
	return pty.Setsize(p.input, &pty.Winsize{Cols: uint16(min(size.GetCols(), math.MaxUint16)), Rows: uint16(min(size.GetRows(), math.MaxUint16))})
}

// write sends input to the process. It gives up when ctx is done, because the process may never read.
func (p *process) write(ctx context.Context, data []byte) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	_ = p.input.SetWriteDeadline(time.Time{})
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = p.input.SetWriteDeadline(time.Now())
		close(interrupted)
	})
	_, err := p.input.Write(data)
	if !stop() {
		<-interrupted // The deadline must not hit the next write.
	}
	return err
}
