package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/devfleet"
)

func newSupervise(dir *directory) *cobra.Command {
	var options demoOptions
	cmd := &cobra.Command{Use: "supervise", Hidden: true, Args: cobra.NoArgs}
	addFleetFlags(cmd, &options)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		signal.Ignore(syscall.SIGPIPE) // "demo up", which reads the output, may have exited.
		err := supervise(cmd.Context(), *dir, options, os.Stdout)
		if err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				_, _ = fmt.Fprintln(os.Stdout, failurePrefix+line)
			}
		}
		return err
	}
	return cmd
}

// supervise runs the fleet until ctx is cancelled. It closes progress when the fleet is up, which tells "demo up" to return.
func supervise(ctx context.Context, dir directory, options demoOptions, progress *os.File) (err error) {
	file, err := dir.lock()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := errors.Join(writeSupervisorInfo(file, supervisorInfo{PID: os.Getpid()}), devfleet.Clean(string(dir)), dir.prepareEnv()); err != nil {
		return err
	}

	options.Dir, options.Progress, options.Edge = string(dir), progress, true
	if options.baseImage != "" {
		options.LoadImages = append(options.LoadImages, options.baseImage)
	}
	if options.Binary, err = os.Executable(); err != nil {
		return err
	}
	fleet, err := devfleet.Start(ctx, options.Options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Stop(), dir.removeEnv()) }()
	if err := setUpE2B(ctx, fleet, dir, cmp.Or(options.baseImage, defaultBaseImage)); err != nil {
		return err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	control := &controlHandler{fleet: fleet, token: rand.Text()}
	if err := writeSupervisorInfo(file, supervisorInfo{PID: os.Getpid(), Address: listener.Addr().String(), Token: control.token}); err != nil {
		return err
	}
	_ = progress.Close()

	server := &http.Server{Handler: control, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// controlHandler serves the requests of the other demo commands, one at a time.
type controlHandler struct {
	fleet *devfleet.Fleet
	token string
	mu    sync.Mutex
}

func (c *controlHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+c.token)) != 1 {
		http.Error(w, "wrong token", http.StatusUnauthorized)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The action is not cancelled with the request, because an interrupted "demo restart" must not leave the process stopped.
	answer, err := c.runAction(context.WithoutCancel(r.Context()), strings.TrimPrefix(r.URL.Path, "/"), r.URL.Query().Get("cluster"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = fmt.Fprint(w, answer)
}

func (c *controlHandler) runAction(ctx context.Context, action, name string) (string, error) {
	var spokes []string
	for _, spoke := range c.fleet.Spokes() {
		spokes = append(spokes, spoke.Name)
	}
	switch cluster := c.fleet.Cluster(name); {
	case action == "spokes":
		return strings.Join(spokes, " "), nil
	case cluster == nil:
		return "", fmt.Errorf("the demo has no cluster %q; available: %s, %s", name, devfleet.HubName, strings.Join(spokes, ", "))
	case action == "cut":
		return "", cluster.Cut()
	case action == "heal":
		return "", cluster.Heal()
	case action == "restart":
		return "", cluster.Restart(ctx)
	}
	return "", fmt.Errorf("the running demo has no action %q", action)
}
