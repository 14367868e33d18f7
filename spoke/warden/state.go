package warden

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// stateDir is the volume that the warden's commands share.
type stateDir string

const (
	markFile    = "frozen"
	releaseFile = "released"
)

// mark is present for as long as any process may be frozen.
type mark struct {
	// Spared were stopped by the Pod's own user, and stay so.
	Spared  []identity `json:"spared,omitempty"`
	Unready []string   `json:"unready,omitempty"`
}

func (d stateDir) path(name string) string { return filepath.Join(string(d), name) }

func (d stateDir) readMark() (m mark, err error) {
	data, err := os.ReadFile(d.path(markFile))
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(data, &m)
	return m, err
}

func (d stateDir) writeMark(m mark) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return d.write(markFile, bytes.NewReader(data), 0o644)
}

// lock returns what ends the lock. If it cannot be had, the caller must act without.
func (d stateDir) lock() (unlock func()) {
	dir, err := os.Open(string(d))
	if err == nil {
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
	}
	return func() { _ = dir.Close() }
}

// release has the warden thaw the Pod, whatever its order.
func (d stateDir) release() error { return os.WriteFile(d.path(releaseFile), nil, 0o600) }

func (d stateDir) released() bool {
	_, err := os.Stat(d.path(releaseFile))
	return err == nil
}

func (d stateDir) remove(name string) error {
	if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// install copies the program to where other containers' probes can run it.
func (d stateDir) install() error {
	program, err := os.Open(wardenapi.Program)
	if err != nil {
		return err
	}
	return errors.Join(d.write(wardenapi.Program, program, 0o755), program.Close())
}

// write shows readers the whole file or none.
func (d stateDir) write(name string, content io.Reader, mode fs.FileMode) error {
	file, err := os.Create(d.path(name + ".part"))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), d.path(name))
}
