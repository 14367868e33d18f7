//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"

	"github.com/seedbed-dev/seedbed/internal/agentapi/filesystempb"
)

// eventTypes maps the operations of fsnotify to the protocol's, in the order in which they are reported.
var eventTypes = []struct {
	operation fsnotify.Op
	eventType filesystempb.EventType
}{
	{fsnotify.Create, filesystempb.EventType_EVENT_TYPE_CREATE}, {fsnotify.Write, filesystempb.EventType_EVENT_TYPE_WRITE},
	{fsnotify.Chmod, filesystempb.EventType_EVENT_TYPE_CHMOD}, {fsnotify.Rename, filesystempb.EventType_EVENT_TYPE_RENAME},
	{fsnotify.Remove, filesystempb.EventType_EVENT_TYPE_REMOVE},
}

// networkFileSystems lists the file systems on which the kernel does not see the changes that other machines make.
var networkFileSystems = []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC}

// watch reports the changes in one directory.
type watch struct {
	*fsnotify.Watcher
	request *filesystempb.WatchRequest
	root    string
	// directories holds the subdirectories that a recursive watch has added.
	directories map[string]bool
}

// newWatch returns once the watch is in place.
func newWatch(request *filesystempb.WatchRequest, as *account) (*watch, error) {
	w := &watch{request: request, root: as.resolve(request.GetPath()), directories: map[string]bool{}}
	var fileSystem unix.Statfs_t
	err := cmp.Or(checkDirectory(w.root), unix.Statfs(w.root, &fileSystem))
	if err != nil {
		return nil, err
	}
	if slices.Contains(networkFileSystems, uint32(fileSystem.Type)) && !request.GetAllowNetworkMounts() {
		return nil, badRequest("%s is on a network mount, where a watch misses other machines' changes: set allowNetworkMounts to watch it anyway", w.root)
	}
	if w.Watcher, err = fsnotify.NewWatcher(); err != nil {
		return nil, fmt.Errorf("cannot start a watch: %w", err)
	}
	if err := w.add(w.root, func(string) {}); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// add watches a directory and, if the watch is recursive, the directories in it. It calls found for each file below the directory.
func (w *watch) add(dir string, found func(path string)) error {
	if err := w.Add(dir); err != nil || !w.request.GetRecursive() {
		return err
	}
	w.directories[dir] = true
	items, err := os.ReadDir(dir)
	for _, item := range items {
		path := filepath.Join(dir, item.Name())
		if found(path); item.IsDir() {
			err = cmp.Or(err, ignoreUnreachable(w.add(path, found)))
		}
	}
	return err
}

// ignoreUnreachable ignores the error for a subdirectory that has disappeared, or that the agent may not read.
func ignoreUnreachable(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// next waits for a change, and returns its events. It returns none if idle fires first.
func (w *watch) next(ctx context.Context, idle <-chan time.Time) ([]*filesystempb.Event, error) {
	select {
	case change := <-w.Events:
		return w.eventsOf(change)
	case err := <-w.Errors:
		return nil, fmt.Errorf("the watch has missed changes: %w", err)
	case <-idle:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *watch) eventsOf(change fsnotify.Event) (events []*filesystempb.Event, err error) {
	for _, known := range eventTypes {
		if change.Has(known.operation) {
			events = append(events, w.newEvent(change.Name, known.eventType))
		}
	}
	switch {
	case change.Has(fsnotify.Rename), change.Has(fsnotify.Remove):
		w.forget(change.Name)
	case change.Has(fsnotify.Create) && w.request.GetRecursive():
		// Files can appear in a new directory before it is watched.
		if info, statErr := os.Lstat(change.Name); statErr == nil && info.IsDir() {
			err = w.add(change.Name, func(path string) {
				events = append(events, w.newEvent(path, filesystempb.EventType_EVENT_TYPE_CREATE))
			})
		}
	}
	return events, ignoreUnreachable(err)
}

// forget stops watching a directory that has gone from its path, with all below it. They would otherwise be reported under their old names.
func (w *watch) forget(dir string) {
	if !w.directories[dir] {
		return
	}
	for path := range w.directories {
		if path == dir || strings.HasPrefix(path, dir+"/") {
			_ = w.Remove(path) // The kernel may have removed it already.
			delete(w.directories, path)
		}
	}
}

func (w *watch) newEvent(path string, eventType filesystempb.EventType) *filesystempb.Event {
	name, _ := filepath.Rel(w.root, path) // Both paths are absolute.
	event := &filesystempb.Event{Name: validText(name), Type: eventType}
	if w.request.GetIncludeEntry() && eventType != filesystempb.EventType_EVENT_TYPE_REMOVE && eventType != filesystempb.EventType_EVENT_TYPE_RENAME {
		event.Entry, _ = newDescriber().describe(path) // The file may be gone again.
	}
	return event
}
