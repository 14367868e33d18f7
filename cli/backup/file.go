// Package backup saves a hub's objects to a file, and restores them to a hub. After a restore, the hub finds the copies of the
// restored workloads and adopts them. That part is in hub/recovery.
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

// Format is the version of the file format that this program writes, and the latest version that it can read.
const Format = 1

// Header says which fleet a backup belongs to, and when the backup was taken.
type Header struct {
	Format  int         `json:"seedbedBackup"`
	FleetID string      `json:"fleetID"`
	Taken   metav1.Time `json:"taken"`
	// Namespace is the namespace that the hub ran in.
	Namespace string `json:"namespace"`
}

// Backup is the content of a backup file, which is gzipped JSON.
type Backup struct {
	Header
	// Objects holds objects of many kinds, in the order in which they are restored.
	Objects []*unstructured.Unstructured `json:"objects"`
}

// Write writes the backup to out as gzipped JSON.
func (b *Backup) Write(out io.Writer) error {
	compressed := gzip.NewWriter(out)
	return errors.Join(json.NewEncoder(compressed).Encode(b), compressed.Close())
}

// Save writes the backup to a file that only its owner can read. An existing file is replaced only once the new file is complete.
func (b *Backup) Save(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// Without this check, the rename below would replace a pipe or a device with a regular file.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf(`%s is not a regular file: give the path of a regular file, or "-" for standard output`, path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return fmt.Errorf("cannot create a file in %s: %w", filepath.Dir(path), cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(b.Write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func readFleet(ctx context.Context, hub client.Reader) (*seedbed.Fleet, error) {
	fleet := &seedbed.Fleet{}
	err := hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet)
	if crds.IsUnserved(err) || (err == nil && fleet.Status.Namespace == "") {
		return nil, errNoHub
	}
	return fleet, err
}

var errNoHub = errors.New("no hub has run in this cluster")
