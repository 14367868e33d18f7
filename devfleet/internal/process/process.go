// Package process runs the child processes of a local fleet.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	runTimeout   = 10 * time.Minute
	readyTimeout = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
	restartDelay = time.Second
)

// Process is a program that, once ready, is started again if it exits, as a kubelet would do.
type Process struct {
	path, logPath string
	env           []string

	mu   sync.Mutex
	stop func()
}

// New returns a Process that is not running. Its output goes to a new file at logPath.
// The variables in env are added to the environment that it inherits.
func New(path, logPath string, env ...string) *Process {
	_ = os.Remove(logPath) // an earlier fleet's; Start reports any real trouble with the path
	return &Process{path: path, logPath: logPath, env: env}
}

// Start runs the program, and returns once ready says so. A nil ready is not waited for.
func (p *Process) Start(ctx context.Context, args []string, ready func(context.Context) bool) error {
	runCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	exited, done := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(done)
		p.supervise(runCtx, args, exited)
	}()
	p.mu.Lock()
	p.stop = func() { cancel(); <-done }
	p.mu.Unlock()

	ctx, cancelWait := context.WithTimeout(ctx, readyTimeout)
	defer cancelWait()
	for ready != nil && !ready(ctx) {
		var err error
		select {
		case <-time.After(pollInterval):
			continue
		case err = <-exited:
		case <-ctx.Done():
			err = ctx.Err()
		}
		_ = p.Kill()
		return fmt.Errorf("%s did not become ready: %w; %s ends with: %s", filepath.Base(p.path), err, p.logPath, lastLine(p.logPath))
	}
	return nil
}

// Kill sends SIGKILL, and returns once the process is gone. It never fails.
func (p *Process) Kill() error {
	p.mu.Lock()
	stop := p.stop
	p.mu.Unlock()
	if stop != nil {
		stop()
	}
	return nil
}

func (p *Process) supervise(ctx context.Context, args []string, exited chan<- error) {
	// Linux ties the death signal to the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for {
		select {
		case exited <- p.run(ctx, args):
		default:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartDelay):
		}
	}
}

func (p *Process) run(ctx context.Context, args []string) error {
	output, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	command := exec.CommandContext(ctx, p.path, args...)
	command.Env = append(os.Environ(), p.env...)
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, dieWithParent()
	if err := command.Run(); err != nil {
		return err
	}
	return errors.New("it exited")
}

func lastLine(path string) string {
	data, _ := os.ReadFile(path)
	output := strings.TrimSpace(string(data))
	return output[strings.LastIndexByte(output, '\n')+1:]
}

// Run runs a program to its end, and returns its standard output. The error includes its standard error.
func Run(ctx context.Context, stdin io.Reader, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	var stderr strings.Builder
	command.Stdin, command.Stderr = stdin, &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", filepath.Base(program), args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(output)), nil
}
