package gatewayclient

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/seedbed-dev/seedbed/internal/progress"
)

// Pack writes the file or folder source to out as a tar archive, in which it has the given name. If name is ".", the archive has
// only the folder's contents, so that the folder into which they are unpacked keeps its owner and mode.
func Pack(out io.Writer, source, name string) error {
	if info, err := os.Stat(source); err == nil && name == "." && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", source)
	}
	archive := tar.NewWriter(out)
	err := filepath.Walk(source, func(file string, info fs.FileInfo, err error) error {
		if err != nil || (name == "." && file == source) {
			return err
		}
		link, _ := os.Readlink(file) // link is empty if the file is not a symbolic link.
		header, err := tar.FileInfoHeader(info, link)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		header.Name = path.Join(name, filepath.ToSlash(strings.TrimPrefix(file, source)))
		if err := archive.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		_, err = io.Copy(archive, content)
		return errors.Join(err, content.Close())
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// Unpack extracts the file or folder called name from an untrusted tar archive to target. It creates no symbolic links, and
// writes nothing outside target. kubectl's own code is not used, because it follows links that already exist in the target, and
// so can be made to write outside it.
func Unpack(in io.Reader, name, target string, warn progress.Printf) error {
	archive := tar.NewReader(in)
	first, err := archive.Next()
	if err != nil {
		return fmt.Errorf("the container sent nothing to copy: %w", err)
	}
	if first.Typeflag == tar.TypeSymlink {
		return fmt.Errorf("%s is a symbolic link: copy its target instead", name)
	}
	folder, inside := filepath.Dir(target), filepath.Base(target)
	if first.Typeflag == tar.TypeDir {
		folder, inside = target, "."
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	localPath := func(entry string) (string, error) {
		rest, err := filepath.Rel(name, filepath.FromSlash(entry))
		if err != nil || !filepath.IsLocal(rest) || (inside != "." && rest != ".") {
			return "", fmt.Errorf("the container sent %q, which was not requested", entry)
		}
		return filepath.Join(inside, rest), nil
	}
	for header := first; err == nil; header, err = archive.Next() {
		if err := unpackEntry(root, header, archive, localPath, warn); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader, localPath func(string) (string, error), warn progress.Printf) error {
	file, err := localPath(header.Name)
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(file, 0o755)
	case tar.TypeLink:
		original, err := localPath(header.Linkname)
		if err != nil {
			return err
		}
		_ = root.Remove(file) // If the file could not be removed, Link reports the error.
		return root.Link(original, file)
	case tar.TypeReg, tar.TypeGNUSparse:
		return replaceFile(root, file, header.FileInfo().Mode().Perm()|0o600, content)
	}
	warn("warning: skipping %s, which is neither a file nor a folder", header.Name)
	return nil
}

// replaceFile writes content to a temporary file, and then renames that to file. It therefore never writes through a link, and an
// interrupted copy leaves the old file intact.
func replaceFile(root *os.Root, file string, mode fs.FileMode, content io.Reader) error {
	if info, err := root.Lstat(file); err == nil && info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		return fmt.Errorf("%s is not a regular file", filepath.Join(root.Name(), file))
	}
	partial := filepath.Join(filepath.Dir(file), ".seedbed-"+rand.Text())
	out, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(partial) }()
	_, err = io.Copy(out, content)
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	return root.Rename(partial, file)
}
