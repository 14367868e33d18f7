package warden

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// freezeTimeout is how long processes may take to stop before the warden reports a failure.
const freezeTimeout = 3 * time.Second

// identity distinguishes a process from a later one that reuses its PID.
type identity struct {
	PID     int    `json:"pid"`
	Started string `json:"started"`
}

type process struct {
	identity
	parent int
	// stopped means that every thread of the process is stopped.
	stopped bool
}

// processes gives access to the Pod's processes that a freeze must stop.
type processes interface {
	list() (map[int]process, error)
	// wardens returns the PIDs of the warden's own processes, which list omits.
	wardens() []int
	signal(pid int, signal syscall.Signal) error
}

type freezer struct {
	processes processes
	timeout   time.Duration
}

func (f freezer) stopped() (found []identity, err error) {
	all, err := f.processes.list()
	for _, p := range all {
		if p.stopped {
			found = append(found, p.identity)
		}
	}
	return found, err
}

// freeze stops every process. It succeeds only after two passes in a row have found nothing running, because a pass can miss a
// child that is forked meanwhile.
func (f freezer) freeze() error {
	defer f.continueWardens()
	deadline := time.Now().Add(f.timeout)
	for clean := 0; clean < 2; {
		running, err := f.pass()
		switch {
		case err != nil:
			return err
		case running == 0:
			clean++
		case time.Now().After(deadline):
			return errors.New("a process does not stop: it may be stuck in the kernel, or another process may be sending it SIGCONT")
		default:
			clean = 0
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

// continueWardens continues the warden's own processes. A pass can mistake one that is just starting for a process of the Pod, and
// nothing else would continue it.
func (f freezer) continueWardens() {
	for _, pid := range f.processes.wardens() {
		_ = f.send(pid, syscall.SIGCONT) // The next sweep tries again.
	}
}

// pass stops each running process whose parent has already stopped. Parents go first, because a shell that sees its job stop no
// longer waits for that job.
func (f freezer) pass() (running int, err error) {
	all, err := f.processes.list()
	for pid, p := range all {
		if p.stopped {
			continue
		}
		running++
		if parent, ours := all[p.parent]; !ours || parent.stopped {
			err = cmp.Or(err, f.send(pid, syscall.SIGSTOP))
		}
	}
	return running, err
}

// thaw continues all processes but the spared ones. Children go first, so that no shell sees its job stopped.
func (f freezer) thaw(spared []identity) error {
	all, err := f.processes.list()
	depths := map[int]int{}
	var pids []int
	for pid, p := range all {
		if slices.Contains(spared, p.identity) {
			continue
		}
		pids = append(pids, pid)
		for ours := true; ours && depths[pid] < len(all); depths[pid]++ {
			p, ours = all[p.parent]
		}
	}
	slices.SortFunc(pids, func(a, b int) int { return cmp.Compare(depths[b], depths[a]) })
	for _, pid := range pids {
		// A process that the warden may not signal was never frozen.
		if failure := f.send(pid, syscall.SIGCONT); !errors.Is(failure, syscall.EPERM) {
			err = cmp.Or(err, failure)
		}
	}
	return err
}

func (f freezer) kill() error {
	all, err := f.processes.list()
	for pid := range all {
		err = cmp.Or(err, f.send(pid, syscall.SIGKILL))
	}
	return err
}

func (f freezer) send(pid int, signal syscall.Signal) error {
	if err := f.processes.signal(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("it cannot signal a process, which may belong to another user: %w", err)
	}
	return nil
}
