//go:build linux

package agent

import (
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// children starts and reaps all child processes of the agent. os/exec would not do, because the agent also adopts the orphans of its
// commands, and waiting for those would take the exit status of the others away.
var children = sync.OnceValue(func() *reaper {
	r := &reaper{running: map[int]chan syscall.WaitStatus{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.reap()
		}
	}()
	return r
})

type reaper struct {
	// mu is held while a process is started, signalled or reaped. So no exit is missed, and no signal hits a PID that was reused.
	mu      sync.Mutex
	running map[int]chan syscall.WaitStatus
}

// start starts a program. The channel gets its status when it has exited.
func (r *reaper) start(program string, args []string, attributes *os.ProcAttr) (pid int, exit <-chan syscall.WaitStatus, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	started, err := os.StartProcess(program, args, attributes)
	if err != nil {
		return 0, nil, err
	}
	pid = started.Pid
	_ = started.Release()
	r.running[pid] = make(chan syscall.WaitStatus, 1)
	return pid, r.running[pid], nil
}

func (r *reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if exit := r.running[pid]; exit != nil {
			exit <- status
			delete(r.running, pid)
		}
	}
}

// signal signals the process that start returned pid and exit for. It returns os.ErrProcessDone if that process has exited. The signal 0
// only checks that.
func (r *reaper) signal(pid int, exit <-chan syscall.WaitStatus, signal syscall.Signal) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running[pid] != exit {
		return os.ErrProcessDone
	}
	return syscall.Kill(pid, signal)
}

// adoptOrphans makes this process the parent of its descendants whose own parent has exited.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// findProgram returns the path of a command, as a shell with that environment and working directory would find it. exec.LookPath would
// search the agent's own PATH.
func findProgram(command string, env []string, dir string) (string, error) {
	if strings.Contains(command, "/") {
		return command, nil
	}
	for _, folder := range filepath.SplitList(valueIn(env, "PATH")) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if path, err := exec.LookPath(filepath.Join(folder, command)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: command, Err: exec.ErrNotFound}
}

func valueIn(env []string, name string) string {
	for _, entry := range env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// environment returns the container's environment with the overrides, of which later ones win.
func environment(overrides ...map[string]string) (env []string) {
	all := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		all[name] = value
	}
	for _, override := range overrides {
		maps.Copy(all, override)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		env = append(env, name+"="+all[name])
	}
	return env
}
