// Package backup saves a hub's objects to a file, and restores them to a hub.
package backup

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
)

// Format is the version of the file that this program writes, and the latest that it reads.
const Format = 1

// Header says which fleet a backup is of, and when it was taken.
type Header struct {
	Format  int         `json:"seedbedBackup"`
	FleetID string      `json:"fleetID"`
	Taken   metav1.Time `json:"taken"`
	// Namespace was the hub's own.
	Namespace string `json:"namespace"`
}

// Backup is the file's content, which is JSON within gzip.
type Backup struct {
	Header
	// Objects are of many kinds, in the order in which they are restored.
	Objects []*unstructured.Unstructured `json:"objects"`
}

// Write writes the file's bytes.
func (b *Backup) Write(out io.Writer) error {
	packed := gzip.NewWriter(out)
	return errors.Join(json.NewEncoder(packed).Encode(b), packed.Close())
}

// Save makes a file that only its owner can read. It replaces an earlier one only once it is whole.
func (b *Backup) Save(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// The rename would put a file in the place of a pipe or a device.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf(`%s is not a regular file: name one, or "-" for standard output`, path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return fmt.Errorf("cannot make a file in %s: %w", filepath.Dir(path), cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(b.Write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func theFleet(ctx context.Context, hub client.Reader) (*seedbed.Fleet, error) {
	fleet := &seedbed.Fleet{}
	err := hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet)
	if crds.IsUnserved(err) || (err == nil && fleet.Status.Namespace == "") {
		return nil, errNoHub
	}
	return fleet, err
}

var errNoHub = errors.New("no hub has run in this cluster")
