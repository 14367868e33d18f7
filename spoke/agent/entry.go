//go:build linux

package agent

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/seedbed-dev/seedbed/internal/agentapi/filesystempb"
)

// describer turns files into entries. It remembers the names of owners and groups, so it must serve only one call.
type describer struct {
	users, groups map[uint32]string
}

func newDescriber() *describer { return &describer{map[uint32]string{}, map[uint32]string{}} }

// describe returns a file's entry. A link has the type and the mode of its target, if that exists.
func (d *describer) describe(path string) (*filesystempb.Entry, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	stat, mode := info.Sys().(*syscall.Stat_t), info.Mode()
	entry := &filesystempb.Entry{
		Name: validText(filepath.Base(path)), Path: validText(path), Size: info.Size(), ModifiedTime: timestamppb.New(info.ModTime()), Permissions: mode.String(),
		Owner: d.userName(stat.Uid), Group: d.groupName(stat.Gid), IsSymlink: mode&fs.ModeSymlink != 0, Metadata: readMetadata(path),
	}
	if entry.IsSymlink {
		entry.SymlinkTarget = new(validText(linkTarget(path)))
		if target, err := os.Stat(path); err == nil {
			mode = target.Mode()
		}
	}
	switch entry.Mode = uint32(mode.Perm()); {
	case mode.IsDir():
		entry.Type = filesystempb.FileType_FILE_TYPE_DIRECTORY
	case mode&fs.ModeSymlink != 0:
		entry.Type = filesystempb.FileType_FILE_TYPE_SYMLINK
	default: // The SDKs would drop a socket or a device that had no type.
		entry.Type = filesystempb.FileType_FILE_TYPE_FILE
	}
	return entry, nil
}

// validText replaces what is not UTF-8, because one such name would make a whole message impossible to encode.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// linkTarget returns the absolute path at which a link ends, also if nothing is there.
func linkTarget(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	target, _ := os.Readlink(path)
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(path), target)
}

func (d *describer) userName(id uint32) string {
	if d.users[id] == "" {
		d.users[id] = fmt.Sprint(id)
		if known, err := user.LookupId(d.users[id]); err == nil {
			d.users[id] = validText(known.Username)
		}
	}
	return d.users[id]
}

func (d *describer) groupName(id uint32) string {
	if d.groups[id] == "" {
		d.groups[id] = fmt.Sprint(id)
		if known, err := user.LookupGroupId(d.groups[id]); err == nil {
			d.groups[id] = validText(known.Name)
		}
	}
	return d.groups[id]
}
