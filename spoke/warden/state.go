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
	markFile      = "frozen"
	releaseFile   = "released"
	sentOrderFile = "sent-order"
)

// mark is the content of a file that exists for as long as any process may be frozen.
type mark struct {
	// Spared are the processes that were already stopped before the freeze. A thaw leaves them stopped.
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

// readSentOrder returns the last order that the seedlet has sent to the port, or the zero Order.
func (d stateDir) readSentOrder() wardenapi.Order {
	data, _ := os.ReadFile(d.path(sentOrderFile)) // A Pod that was never paused has no such file.
	return wardenapi.ParseOrder(data)
}

// lock takes an exclusive lock, and returns the function that releases it. If locking fails, the caller acts without the lock,
// because freezing matters more.
func (d stateDir) lock() (unlock func()) {
	dir, err := os.Open(string(d))
	if err == nil {
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
	}
	return func() { _ = dir.Close() }
}

// release makes the warden thaw the Pod regardless of its order, so that a deleted Pod can shut down.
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

// install copies the warden's program to the shared volume, where the other containers' probes can run it.
func (d stateDir) install() error {
	program, err := os.Open(wardenapi.Program)
	if err != nil {
		return err
	}
	return errors.Join(d.write(wardenapi.Program, program, 0o755), program.Close())
}

// write replaces a file atomically, so that a reader never sees part of it.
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
