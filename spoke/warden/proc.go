package warden

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// proc reads processes from a proc file system.
type proc struct {
	files fs.FS
	// cgroup is the content of the warden's own cgroup file. It is empty under some versions of gVisor.
	cgroup string
}

// podProcesses returns the processes of the warden's Pod. It fails outside a Pod, so that the warden never stops a node's
// processes.
func podProcesses(podUID string) (processes, error) {
	files := os.DirFS("/proc")
	own, ownErr := fs.ReadFile(files, "self/cgroup")
	first, firstErr := fs.ReadFile(files, "1/cgroup")
	if ownErr != nil || firstErr != nil || (!inPod(podUID, string(own), string(first)) && (podUID == "" || !underGVisor(files))) {
		return nil, errors.New("refusing to run: the warden stops every process that it sees, and it is not in the shared process namespace of a Pod")
	}
	return proc{files: files, cgroup: string(own)}, nil
}

// underGVisor reports whether the proc file system is gVisor's. gVisor is a kernel for one Pod, so it shows no other processes,
// and its cgroup paths do not name the Pod.
func underGVisor(files fs.FS) bool {
	_, err := fs.Stat(files, "sentry-meminfo")
	return err == nil
}

// sibling matches the cgroup path of another container of the same Pod, as seen from inside a cgroup namespace.
var sibling = regexp.MustCompile(`^/\.\./[^/]*[0-9a-f]{64}[^/]*$|^/\.\./\.\./[^/]*[0-9a-f]{64}[^/]*/container$`)

// inPod reports, from two cgroup files, whether process 1 is in another container of the warden's own Pod. On a node, process 1
// is outside the Pod. Without a shared process namespace, process 1 is the warden itself.
func inPod(podUID, own, first string) bool {
	ownPath, firstPath := cgroupPath(own), cgroupPath(first)
	switch {
	case podUID == "" || ownPath == firstPath:
		return false
	case ownPath == "/":
		return sibling.MatchString(firstPath)
	}
	ofPod := func(cgroup string) bool { return strings.Contains(strings.ReplaceAll(cgroup, "_", "-"), "pod"+podUID) }
	return ofPod(ownPath) && ofPod(firstPath)
}

// cgroupPath returns the path in the memory hierarchy of cgroup v1, or else the path in cgroup v2.
func cgroupPath(file string) (unified string) {
	for line := range strings.Lines(file) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch controllers, path, _ := strings.Cut(rest, ":"); controllers {
		case "memory":
			return path
		case "":
			unified = path
		}
	}
	return unified
}

func (p proc) signal(pid int, signal syscall.Signal) error { return syscall.Kill(pid, signal) }

func (p proc) list() (map[int]process, error) {
	entries, err := fs.ReadDir(p.files, ".")
	if err != nil {
		return nil, err
	}
	all := map[int]process{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == 1 {
			continue
		}
		found, ours, err := p.read(pid)
		if err != nil && !vanished(err) {
			return nil, fmt.Errorf("it cannot examine a process: %w", err)
		}
		if err == nil && ours {
			all[pid] = found
		}
	}
	return all, nil
}

func (p proc) wardens() (pids []int) {
	entries, _ := fs.ReadDir(p.files, ".") // list reports this error.
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if command, _ := fs.ReadFile(p.files, path.Join(entry.Name(), "cmdline")); isWarden(command) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func isWarden(command []byte) bool {
	return strings.HasPrefix(string(command), wardenapi.Program+"\x00") || strings.HasPrefix(string(command), wardenapi.Installed+"\x00"+wardenapi.ProbeCommand+"\x00")
}

// read reads one process. ours is false for the warden, its deputy and its probes, for dead processes, and for a runc process
// that is still entering the Pod.
func (p proc) read(pid int) (found process, ours bool, err error) {
	dir := strconv.Itoa(pid)
	cgroup, err := fs.ReadFile(p.files, path.Join(dir, "cgroup"))
	if err != nil || (p.cgroup != "" && string(cgroup) == p.cgroup) {
		return found, false, err
	}
	command, err := fs.ReadFile(p.files, path.Join(dir, "cmdline"))
	if err != nil || isWarden(command) {
		return found, false, err
	}
	threads, err := fs.ReadDir(p.files, path.Join(dir, "task"))
	found.PID = pid
	for _, thread := range threads {
		name, fields, err := p.stat(path.Join(dir, "task", thread.Name(), "stat"))
		switch {
		case vanished(err):
			continue
		case err != nil, strings.HasPrefix(name, "runc:["):
			return found, false, err
		case thread.Name() == dir:
			found.parent, _ = strconv.Atoi(fields[statParent])
			found.Started = fields[statStarted]
		}
		id, _ := strconv.Atoi(thread.Name())
		switch fields[statState] {
		case "Z", "X":
			continue
		case "T", "t":
		case "D":
			found.threads, found.blocked = append(found.threads, id), found.blocked+1
		default:
			found.threads = append(found.threads, id)
		}
		ours = true
	}
	found.stopped = len(found.threads) == 0
	return found, ours, err
}

// The indexes of fields in a stat file, counted from the field after the name. See proc_pid_stat(5).
const (
	statState   = 0
	statParent  = 1
	statStarted = 19
)

func (p proc) stat(file string) (name string, fields []string, err error) {
	data, err := fs.ReadFile(p.files, file)
	if err != nil {
		return "", nil, err
	}
	line := string(data)
	// A process name can contain spaces and parentheses.
	start, end := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	fields = strings.Fields(line[end+1:])
	if start < 0 || end < start || len(fields) <= statStarted {
		return "", nil, fmt.Errorf("%s is malformed", file)
	}
	return line[start+1 : end], fields, nil
}

func vanished(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) }
