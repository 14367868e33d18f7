//go:build linux

package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// defaultUser is the user that E2B's images have, and that its SDKs expect.
const defaultUser = "user"

// account is a Unix user on whose behalf the agent acts.
type account struct {
	name, home string
	// workdir is where a command starts, and what an empty path stands for.
	workdir string
	// credential is nil for the agent's own user.
	credential *syscall.Credential
}

// accounts finds the container's users. It reads /etc/passwd for each call, because a command may add a user.
type accounts struct {
	own *account
	// canSwitch means that the agent may start processes as other users, and give files to them.
	canSwitch bool
	// workdir is the container's working directory, or empty if that is the root directory.
	workdir string
}

func currentAccounts() *accounts {
	a := &accounts{canSwitch: hasCapabilities(unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_CHOWN)}
	if workdir, _ := os.Getwd(); workdir != "/" {
		a.workdir = workdir
	}
	name := strconv.Itoa(os.Geteuid())
	if known, err := user.LookupId(name); err == nil {
		name = known.Username
	} else if os.Geteuid() == 0 {
		name = "root"
	} else {
		name = defaultUser
	}
	a.own = a.newAccount(name, os.Getenv("HOME")) // The container runtime takes HOME from /etc/passwd, unless the Pod sets it.
	// A user that the image does not know has the root directory as its home, where a relative path could not be written.
	if a.own.home == "/" && unix.Access("/", unix.W_OK) != nil && unix.Access(os.TempDir(), unix.W_OK) == nil {
		a.own = a.newAccount(name, os.TempDir())
	}
	return a
}

func hasCapabilities(capabilities ...int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && !slices.ContainsFunc(capabilities, func(capability int) bool { return sets[0].Effective&(1<<capability) == 0 })
}

func (a *accounts) newAccount(name, home string) *account {
	if info, err := os.Stat(home); err != nil || !info.IsDir() {
		home = "/"
	}
	return &account{name: name, home: home, workdir: cmp.Or(a.workdir, home)}
}

// find returns the named user, or the default user for "". If the agent cannot be the user "user", its own user stands in for that one.
func (a *accounts) find(name string) (*account, error) {
	if name = cmp.Or(name, defaultUser); name == a.own.name {
		return a.own, nil
	}
	known, _ := user.Lookup(name) // An image may have no /etc/passwd.
	switch {
	case name == defaultUser && (known == nil || !a.canSwitch):
		return a.own, nil
	case !a.canSwitch:
		return nil, fmt.Errorf("the sandbox runs as %s, and its security context does not let it act as %q", a.own.name, name)
	case known == nil:
		return nil, fmt.Errorf("the sandbox has no user %q", name)
	}
	found := a.newAccount(name, known.HomeDir)
	uid, uidErr := strconv.ParseUint(known.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(known.Gid, 10, 32)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, fmt.Errorf("the entry of the user %q in /etc/passwd is invalid: %w", name, err)
	}
	found.credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid), Groups: groupsOf(known)}
	return found, nil
}

// groupsOf returns a user's groups, and those that the Pod adds to the container, such as its fsGroup.
func groupsOf(known *user.User) (groups []uint32) {
	listed, _ := known.GroupIds() // An image may have no /etc/group.
	for _, text := range listed {
		if id, err := strconv.ParseUint(text, 10, 32); err == nil {
			groups = append(groups, uint32(id))
		}
	}
	added, _ := os.Getgroups()
	for _, id := range added {
		if id != 0 {
			groups = append(groups, uint32(id))
		}
	}
	return groups
}

// resolve returns the absolute form of a path that a caller has given.
func (a *account) resolve(path string) string {
	switch {
	case path == "":
		return a.workdir
	case path == "~", strings.HasPrefix(path, "~/"):
		return filepath.Join(a.home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(a.home, path)
}

// giveFile makes the account the owner of a file.
func (a *account) giveFile(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// makeDirs creates a directory and its missing parents, and gives only the new ones to the account.
func (a *account) makeDirs(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	} else if err == nil {
		return &fs.PathError{Op: "mkdir", Path: path, Err: syscall.ENOTDIR}
	}
	if err := a.makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	switch err := os.Mkdir(path, 0o755); {
	case errors.Is(err, fs.ErrExist): // Another call has just created it.
		return nil
	case err != nil:
		return err
	}
	return a.giveFile(path)
}
