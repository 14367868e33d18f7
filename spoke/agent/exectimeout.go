//go:build linux

package agent

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// runWithTimeout runs the command in a process group of its own, and kills it with all its descendants at the timeout. As for Kubernetes'
// exec, a command has not finished while a descendant holds its output.
func runWithTimeout(command, env []string, timeout time.Duration) error {
	program, err := findCommand(command[0], env)
	if err != nil {
		return err
	}
	adoptOrphans()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	_, noTerminal := unix.IoctlGetTermios(syscall.Stdin, unix.TCGETS)
	streams := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	var output outputRelay
	if noTerminal != nil { // A terminal is closed when this process exits.
		if err := output.replace(streams[1:]); err != nil {
			return err
		}
	}
	pid, exit, err := children().start(program, command, &os.ProcAttr{
		Env: env, Files: streams, Sys: &syscall.SysProcAttr{Setpgid: true, Foreground: noTerminal == nil, Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return startError(err)
	}
	finished := make(chan syscall.WaitStatus, 1)
	go func() {
		output.awaitEnd()
		finished <- <-exit
	}()
	for expired := time.After(timeout); ; {
		select {
		case received := <-signals:
			_ = syscall.Kill(-pid, received.(syscall.Signal))
		case <-expired:
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			killDescendants()
			signal.Ignore(syscall.SIGTTOU) // The terminal still belongs to the command's group.
			// If nobody reads standard error, the message below can never be written.
			time.AfterFunc(time.Second, func() { os.Exit(exitTimedOut) })
			return exitError{exitTimedOut, fmt.Errorf("the command was killed, because it did not finish within %s", timeout)}
		case status := <-finished:
			if status.Signaled() {
				return exitError{code: exitSignalBase + int(status.Signal())}
			}
			return exitError{code: status.ExitStatus()}
		}
	}
}

// outputRelay passes a command's output on, to learn when its last descendant has closed that.
type outputRelay struct {
	writers []*os.File
	copying sync.WaitGroup
}

// replace replaces each stream with a pipe that leads to it.
func (r *outputRelay) replace(streams []*os.File) error {
	for i, stream := range streams {
		reader, writer, err := os.Pipe()
		if err != nil {
			return err
		}
		streams[i], r.writers = writer, append(r.writers, writer)
		r.copying.Go(func() {
			_, _ = io.Copy(stream, reader) // If the caller has gone, the command gets a broken pipe.
			_ = reader.Close()
		})
	}
	return nil
}

// awaitEnd must be called after the command has started.
func (r *outputRelay) awaitEnd() {
	for _, writer := range r.writers {
		_ = writer.Close()
	}
	r.copying.Wait()
}

// killDescendants kills this process's children, and then the orphans that it adopts from those. It gives up after a second, because it may
// not signal a process of another user.
func killDescendants() {
	ownChild := fmt.Appendf(nil, "\nPPid:\t%d\n", os.Getpid())
	for found, end := true, time.Now().Add(time.Second); found && time.Now().Before(end); <-time.After(5 * time.Millisecond) {
		found = false
		statuses, _ := filepath.Glob("/proc/[0-9]*/status") // The pattern is valid.
		for _, path := range statuses {
			status, _ := os.ReadFile(path) // The process may be gone.
			if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && bytes.Contains(status, ownChild) {
				found, _ = true, syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
