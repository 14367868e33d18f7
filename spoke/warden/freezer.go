package warden

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"
)

const (
	// freezeTimeout is how long processes may take to stop before the warden reports a failure.
	freezeTimeout = 3 * time.Second
	// orderlyShare is the share of that time, as a divisor, for which a process is signalled only after its parent has stopped.
	orderlyShare = 30
)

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
	// threads lists the threads that are not stopped. blocked of them are in an uninterruptible sleep, as during a vfork.
	threads []int
	blocked int
}

// processes gives access to the Pod's processes that a freeze must stop.
type processes interface {
	list() (map[int]process, error)
	// wardens returns the PIDs of the warden's own processes, which list omits.
	wardens() []int
	signal(pid int, signal syscall.Signal) error
	// stopThread sends SIGSTOP to one thread of a process.
	stopThread(pid, thread int) error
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
	began, signalled := time.Now(), map[int]bool{}
	for clean := 0; clean < 2; {
		orderly := time.Since(began) < f.timeout/orderlyShare
		running, err := f.pass(orderly, signalled)
		switch {
		case err != nil && !orderly: // An earlier return would leave the children of a process that cannot be signalled running.
			return err
		case running == 0 && err == nil:
			clean++
		case time.Since(began) > f.timeout:
			return errors.New("a process does not stop: another process may be sending it SIGCONT")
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

// pass stops the running processes. If orderly is true, it stops only those whose parent has already stopped, because a shell
// that sees its job stop no longer waits for that job. signalled holds the threads that this freeze has signalled one by one.
func (f freezer) pass(orderly bool, signalled map[int]bool) (running int, err error) {
	all, err := f.processes.list()
	// A blocked thread handles its signal before it runs any more of its program, so it is as good as stopped.
	halted := map[int]bool{}
	for pid, p := range all {
		halted[pid] = p.stopped || (p.blocked > 0 && p.blocked == len(p.threads) && !slices.ContainsFunc(p.threads, func(thread int) bool { return !signalled[thread] }))
	}
	for pid, p := range all {
		if halted[pid] {
			continue
		}
		running++
		if _, ours := all[p.parent]; !orderly || !ours || halted[p.parent] {
			err = cmp.Or(err, f.stop(p, signalled))
		}
	}
	return running, err
}

// stop signals a process. If one of its threads is blocked, it signals each thread, because the kernel may otherwise give the
// signal to the blocked one, and leave the others running.
func (f freezer) stop(p process, signalled map[int]bool) error {
	if p.blocked == 0 {
		return f.send(p.PID, syscall.SIGSTOP)
	}
	for _, thread := range p.threads {
		if err := signalError(f.processes.stopThread(p.PID, thread)); err != nil {
			return err
		}
		signalled[thread] = true
	}
	return nil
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
		// A process that the warden may not signal was never frozen. The error is EPERM, or EACCES under AppArmor.
		if failure := f.send(pid, syscall.SIGCONT); !errors.Is(failure, fs.ErrPermission) {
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
	return signalError(f.processes.signal(pid, signal))
}

func signalError(err error) error {
	if err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("it cannot signal a process, which may belong to another user: %w", err)
	}
	return nil
}
