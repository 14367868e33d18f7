package gatewayclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"

	"github.com/seedbed-dev/seedbed/internal/progress"
)

// Upload copies a file or a folder into a container, which must have sh and tar. If remote is a folder, the source is copied into
// it. A local path that ends in "/." copies only the contents of the folder.
func (c *Client) Upload(ctx context.Context, local, remote string, preserve bool, errOut io.Writer) error {
	contentsOnly := meansFolderContents(filepath.ToSlash(local))
	local, err := filepath.Abs(local)
	if err != nil {
		return err
	}
	source, err := filepath.EvalSymlinks(local)
	if err != nil {
		return err
	}
	err = c.Exec(ctx, []string{"test", "-d", remote}, remotecommand.StreamOptions{Stderr: io.Discard})
	folder, name := path.Dir(path.Clean(remote)), path.Base(remote)
	switch _, notAFolder := errors.AsType[utilexec.ExitError](err); {
	case err == nil && contentsOnly:
		folder, name = remote, "."
	case err == nil:
		folder, name = remote, filepath.Base(local)
	case !notAFolder:
		return err
	case strings.HasSuffix(remote, "/"):
		return fmt.Errorf("the container has no folder %s", remote)
	}
	// The script reads the rest of its input after tar has exited, because a container runtime may hang if a command leaves input
	// unread.
	command := []string{"sh", "-c", `tar "$@"; code=$?; cat >/dev/null; exit $code`, "sh", "-xmf", "-", "-C", folder}
	if !preserve {
		command = append(command, "--no-same-permissions", "--no-same-owner")
	}
	return pipe(
		func(out io.Writer) error { return Pack(out, source, name) },
		func(in io.Reader) error {
			return c.Exec(ctx, command, remotecommand.StreamOptions{Stdin: in, Stdout: errOut, Stderr: errOut})
		},
	)
}

func meansFolderContents(source string) bool { return path.Base(source) == "." }

// Download copies a file or a folder out of a container. It treats folders and "/." as Upload does.
func (c *Client) Download(ctx context.Context, remote, local string, errOut io.Writer) error {
	folder, name := path.Dir(path.Clean(remote)), path.Base(remote)
	if meansFolderContents(remote) || name == "/" || name == ".." {
		folder, name = remote, "."
	}
	if info, err := os.Stat(local); err == nil && info.IsDir() && name != "." {
		local = filepath.Join(local, name)
	} else if err != nil && strings.HasSuffix(local, "/") {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return pipe(
		func(out io.Writer) error {
			return c.Exec(ctx, []string{"tar", "-cf", "-", "-C", folder, "./" + name}, remotecommand.StreamOptions{Stdout: out, Stderr: errOut})
		},
		func(in io.Reader) error {
			err := Unpack(in, name, local, progress.To(errOut))
			if err != nil && !errors.Is(err, io.EOF) {
				cancel()
				return err
			}
			_, _ = io.Copy(io.Discard, in) // tar's error messages and exit code arrive after the archive's padding.
			return err
		},
	)
}

// pipe runs write and read concurrently, connected by a pipe. If both fail, it returns the error that caused the other.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	in, out := io.Pipe()
	written := make(chan error, 1)
	go func() {
		written <- write(out)
		_ = out.Close()
	}()
	err := read(in)
	_ = in.Close()
	if failure := <-written; failure != nil && !errors.Is(failure, io.ErrClosedPipe) && (err == nil || !errors.Is(failure, context.Canceled)) {
		return failure
	}
	return err
}
