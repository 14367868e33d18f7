package warden

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// freezePatience is how long processes may take to stop before that is reported.
const freezePatience = 3 * time.Second

// identity tells a process from a later one with its number.
type identity struct {
	PID     int    `json:"pid"`
	Started string `json:"started"`
}

type process struct {
	identity
	parent int
	// stopped means every thread.
	stopped bool
}

// processes is those of the Pod that a freeze is for.
type processes interface {
	list() (map[int]process, error)
	// wardens returns those that run this program, which list leaves out.
	wardens() []int
	signal(pid int, signal syscall.Signal) error
}

type freezer struct {
	processes processes
	patience  time.Duration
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

// freeze returns nil only after two passes in a row have found nothing running, since a
// child that is forked during one pass can be missed by it.
func (f freezer) freeze() error {
	defer f.rouse()
	deadline := time.Now().Add(f.patience)
	for clean := 0; clean < 2; {
		running, err := f.pass()
		switch {
		case err != nil:
			return err
		case running == 0:
			clean++
		case time.Now().After(deadline):
			return errors.New("a process does not stop: it may be stuck in the kernel, or be continued by another")
		default:
			clean = 0
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

// rouse continues a warden or a deputy that a pass took for the Pod's own while it was starting. Nothing else would.
func (f freezer) rouse() {
	for _, pid := range f.processes.wardens() {
		_ = f.send(pid, syscall.SIGCONT) // the next sweep tries again
	}
}

// pass stops a process only once its parent has stopped. A shell that saw its job stop would give up on it.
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

// thaw continues children before their parents, for the same reason.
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
		// One that may not be signalled was never frozen.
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
		return fmt.Errorf("it cannot signal a process, which may be another user's: %w", err)
	}
	return nil
}
