// Package tarball packs and unpacks what "seedbed cp" carries. kubectl's own unpacking follows
// links that the target already holds, and so can be led outside it.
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

// Pack writes a file or a folder under another name. Under the name ".", it writes only a folder's
// contents, so that the folder which they are unpacked in keeps its owner and its mode.
func Pack(out io.Writer, source, name string) error {
	if info, err := os.Stat(source); err == nil && name == "." && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", source)
	}
	archive := tar.NewWriter(out)
	err := filepath.Walk(source, func(file string, info fs.FileInfo, err error) error {
		if err != nil || (name == "." && file == source) {
			return err
		}
		link, _ := os.Readlink(file) // nothing, for what is no link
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

// Unpack writes what an archive from anyone holds under name to target. It makes no symbolic link, and nothing outside target.
func Unpack(in io.Reader, name, target string, warn progress.Printf) error {
	archive := tar.NewReader(in)
	first, err := archive.Next()
	if err != nil {
		return fmt.Errorf("nothing came to copy: %w", err)
	}
	if first.Typeflag == tar.TypeSymlink {
		return fmt.Errorf("%s is a symbolic link: copy what it leads to", name)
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
	place := func(entry string) (string, error) {
		rest, err := filepath.Rel(name, filepath.FromSlash(entry))
		if err != nil || !filepath.IsLocal(rest) || (inside != "." && rest != ".") {
			return "", fmt.Errorf("the container sent %q, which was not asked for", entry)
		}
		return filepath.Join(inside, rest), nil
	}
	for header := first; err == nil; header, err = archive.Next() {
		if err := unpack(root, header, archive, place, warn); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func unpack(root *os.Root, header *tar.Header, content io.Reader, place func(string) (string, error), warn progress.Printf) error {
	file, err := place(header.Name)
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(file, 0o755)
	case tar.TypeLink:
		original, err := place(header.Linkname)
		if err != nil {
			return err
		}
		_ = root.Remove(file) // Link says if it is still in the way
		return root.Link(original, file)
	case tar.TypeReg, tar.TypeGNUSparse:
		return replace(root, file, header.FileInfo().Mode().Perm()|0o600, content)
	}
	warn("warning: skipping %s, which is neither a file nor a folder", header.Name)
	return nil
}

// replace writes beside the file first. So it writes through no link, and a copy that breaks off loses nothing.
func replace(root *os.Root, file string, mode fs.FileMode, content io.Reader) error {
	if info, err := root.Lstat(file); err == nil && info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		return fmt.Errorf("%s is not a file", filepath.Join(root.Name(), file))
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
