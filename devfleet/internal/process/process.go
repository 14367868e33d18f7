// Package process runs the child processes of a local fleet.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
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

// Process is a supervised child process. If it exits after it has become ready, it is restarted, as a kubelet restarts a
// container.
type Process struct {
	path, logPath string
	env           []string

	mu   sync.Mutex
	stop func()
}

// New returns a Process that is not running. Its output goes to a new file at logPath.
// The variables in env are added to the environment that it inherits.
func New(path, logPath string, env ...string) *Process {
	// The log of an earlier fleet may still exist. If the path is unusable, Start reports that.
	_ = os.Remove(logPath)
	return &Process{path: path, logPath: logPath, env: env}
}

// Start runs the program, and waits until ready returns true. It fails if the program exits before then.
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
	for !ready(ctx) {
		var err error
		select {
		case <-time.After(pollInterval):
			continue
		case err = <-exited:
		case <-ctx.Done():
			err = ctx.Err()
		}
		_ = p.Kill()
		return fmt.Errorf("%s did not become ready: %w; the last line of %s is: %s", filepath.Base(p.path), err, p.logPath, lastLine(p.logPath))
	}
	return nil
}

// Kill sends SIGKILL, and waits until the process has exited. It always returns nil.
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
	// Linux sends the parent-death signal when the thread that started the child exits, so this goroutine keeps its thread.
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
	return errors.New("the process exited")
}

func lastLine(path string) string {
	data, _ := os.ReadFile(path)
	output := strings.TrimSpace(string(data))
	return output[strings.LastIndexByte(output, '\n')+1:]
}

// Run runs a program until it exits, and returns its standard output. If the program fails, the error includes its standard
// error.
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

// FreeAddress chooses ports below the ephemeral range. Otherwise an outgoing connection could take a port before the child
// process listens on it, or while that process restarts.
const firstPort, lastPort = 12000, 20000

// portLocks holds a UDP socket for each port that FreeAddress has returned. The socket stays open until this process exits, and
// keeps other fleets on the machine from choosing the same TCP port while nothing listens on it.
var portLocks sync.Map

// FreeAddress returns a loopback address for a child process to listen on.
func FreeAddress(ctx context.Context) (string, error) {
	var config net.ListenConfig
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(lastPort-firstPort))
		lock, err := config.ListenPacket(ctx, "udp", address)
		if err != nil {
			continue
		}
		portLocks.Store(address, lock)
		if listener, err := config.Listen(ctx, "tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", errors.New("found no free port on loopback")
}

// HTTPReady returns a readiness check that passes when url answers with status 200.
func HTTPReady(client *http.Client, url string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return false
		}
		response, err := client.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
}
