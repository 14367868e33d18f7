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
	"sync"
	"syscall"

	"connectrpc.com/connect"

	"github.com/seedbed-dev/seedbed/internal/agentapi/filesystempb"
)

// maxEntries limits the entries of one listing, which the agent must hold in memory.
const maxEntries = 100_000

// filesystemService implements filesystempb.FilesystemHandler. Its watches are in watchservice.go.
type filesystemService struct {
	mu     sync.Mutex
	polled map[string]*polledWatch
}

func entryResponse(path string) (*filesystempb.EntryResponse, error) {
	entry, err := newDescriber().describe(path)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return &filesystempb.EntryResponse{Entry: entry}, fileRPCError(err)
}

func (*filesystemService) Stat(ctx context.Context, request *filesystempb.PathRequest) (*filesystempb.EntryResponse, error) {
	return entryResponse(callerOf(ctx).resolve(request.GetPath()))
}

func (*filesystemService) MakeDir(ctx context.Context, request *filesystempb.PathRequest) (*filesystempb.EntryResponse, error) {
	as := callerOf(ctx)
	path := as.resolve(request.GetPath())
	if checkDirectory(path) == nil {
		return nil, rpcError(connect.CodeAlreadyExists, "the directory %s already exists", path)
	}
	if err := as.makeDirs(path); err != nil {
		return nil, fileRPCError(err)
	}
	return entryResponse(path)
}

func (*filesystemService) Move(ctx context.Context, request *filesystempb.MoveRequest) (*filesystempb.EntryResponse, error) {
	as := callerOf(ctx)
	source, destination := as.resolve(request.GetSource()), as.resolve(request.GetDestination())
	_, err := os.Lstat(source)
	if err == nil {
		err = as.makeDirs(filepath.Dir(destination))
	}
	if err == nil {
		err = os.Rename(source, destination)
	}
	if err != nil {
		return nil, fileRPCError(err)
	}
	return entryResponse(destination)
}

func (*filesystemService) Remove(ctx context.Context, request *filesystempb.PathRequest) (*filesystempb.Empty, error) {
	if request.GetPath() == "" { // It would stand for the working directory, and is more likely a variable that was never set.
		return nil, rpcError(connect.CodeInvalidArgument, "the path to remove is empty")
	}
	return &filesystempb.Empty{}, fileRPCError(os.RemoveAll(callerOf(ctx).resolve(request.GetPath())))
}

func (*filesystemService) ListDir(ctx context.Context, request *filesystempb.ListDirRequest) (*filesystempb.ListDirResponse, error) {
	path := callerOf(ctx).resolve(request.GetPath())
	if err := checkDirectory(path); err != nil {
		return nil, fileRPCError(err)
	}
	l := &lister{describer: newDescriber()}
	err := l.list(ctx, path, max(1, request.GetDepth()))
	return &filesystempb.ListDirResponse{Entries: l.entries}, cmp.Or(ctx.Err(), fileRPCError(err))
}

func checkDirectory(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is %w", path, syscall.ENOTDIR)
	}
	return err
}

type lister struct {
	*describer
	entries []*filesystempb.Entry
}

// list adds a directory's entries depth first, in the order of their names. It skips the files that disappear meanwhile, and does not enter
// the subdirectories that the agent may not read.
func (l *lister) list(ctx context.Context, dir string, depth uint32) error {
	found, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(l.entries)+len(found) > maxEntries {
		return badRequest("the listing has over %d entries: list a subdirectory, or use a smaller depth", maxEntries)
	}
	for _, item := range found {
		path := filepath.Join(dir, item.Name())
		entry, err := l.describe(path)
		if err == nil {
			l.entries = append(l.entries, entry)
		}
		if err == nil && item.IsDir() && depth > 1 {
			err = l.list(ctx, path, depth-1)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
