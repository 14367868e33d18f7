// Package devfleet starts a throw-away Seedbed fleet, and cuts, stalls and heals
// its spokes. Seedbed's demo and tests use it, and so can your own e2e suite.
//
// The Local backend runs real API servers and controller managers, on real etcd,
// on loopback. It needs neither Docker nor root. Nodes, the scheduler, kubelets and
// storage are simulated there, so no container runs. The Kind backend runs
// everything for real, and needs the programs docker and kind.
package devfleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seedbed-dev/seedbed/devfleet/internal/assets"
)

const (
	// HubName is the name of the hub's Cluster. Spokes are spoke-1, spoke-2 and so on.
	HubName = "hub"
	// MaxSpokes is the most spokes in a fleet. Each takes about 400 MiB of memory.
	MaxSpokes = 20

	defaultSpokes = 3
	startTimeout  = 15 * time.Minute
	// stateDir, within Options.Dir, is the fleet's own, and is removed whole.
	stateDir = ".devfleet"
)

// Backend says what a fleet's clusters are made of.
type Backend string

// The backends.
const (
	Local Backend = "local"
	Kind  Backend = "kind"
)

// Options configures a fleet.
type Options struct {
	// Dir receives a kubeconfig for each cluster, logs/, and the fleet's state. Required.
	Dir string
	// Spokes is the number of spokes. The default is 3.
	Spokes int
	// Backend is Local by default.
	Backend Backend
	// Progress receives a line for each step of the start. The default is none.
	Progress io.Writer

	// Binary is the seedbed program that Local runs. The default is the one on PATH.
	Binary string
	// DaemonBinary is the program that Local runs as the hub and the seedlets, if that is
	// another build, such as one with the race detector. The default is Binary.
	DaemonBinary string
	// ControlPlaneEnv is added to the environment of Local's etcd, API servers and controller
	// managers. For example, GOGC=400 trades memory for CPU time.
	ControlPlaneEnv []string
	// Audit makes Local's API servers record every write, for Cluster.Writes.
	Audit bool
	// OCM runs Local's hub with --ocm. Install Open Cluster Management's CRDs, and then restart it.
	OCM bool

	// Image is Seedbed's image for Kind, in the local Docker daemon. The default is
	// "seedbed", with this module's version as its tag.
	Image string
	// LoadImages are copied from that daemon to every node of Kind.
	LoadImages []string
	// Bare has Kind make the clusters and load the images, but install nothing.
	Bare bool
}

// Fleet is a running hub with its spokes.
type Fleet struct {
	options Options
	hub     *Cluster
	spokes  []*Cluster

	programs assets.Programs
	etcdURL  string
	spares   atomic.Int32

	mu       sync.Mutex
	cleanups []func() error
}

// Start returns once every spoke is a Healthy Seed, with its namespace "default"
// adopted. ctx bounds only the start: the fleet runs until Stop.
func Start(ctx context.Context, options Options) (*Fleet, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	f := &Fleet{options: options}
	f.hub = f.newCluster(HubName)
	for i := range options.Spokes {
		f.spokes = append(f.spokes, f.newCluster(fmt.Sprintf("spoke-%d", i+1)))
	}
	start := f.startLocal
	if options.Backend == Kind {
		start = f.startKind
	}
	for _, step := range []func(context.Context) error{f.prepareDir, start, f.writeRecord} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, f.Stop())
		}
	}
	return f, nil
}

// Hub returns the hub's cluster.
func (f *Fleet) Hub() *Cluster { return f.hub }

// Spokes returns the spokes, in the order of their numbers.
func (f *Fleet) Spokes() []*Cluster { return slices.Clone(f.spokes) }

// Clusters returns the hub, and then the spokes.
func (f *Fleet) Clusters() []*Cluster { return append([]*Cluster{f.hub}, f.spokes...) }

// Cluster returns the hub or spoke of that name, or nil.
func (f *Fleet) Cluster(name string) *Cluster {
	for _, cluster := range f.Clusters() {
		if cluster.Name == name {
			return cluster
		}
	}
	return nil
}

// Stop ends every process of the fleet, and removes all that it wrote but the logs.
func (f *Fleet) Stop() error {
	f.mu.Lock()
	cleanups := f.cleanups
	f.cleanups = nil
	f.mu.Unlock()

	var errs []error
	for _, cleanup := range slices.Backward(cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}

// Clean removes the kubeconfigs, state and kind clusters of a fleet that was killed
// before it could stop. It does nothing to a directory that no fleet has used.
func Clean(dir string) error {
	state := filepath.Join(dir, stateDir)
	entries, err := os.ReadDir(state)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries { // a folder for each cluster
		if removeErr := os.Remove(kubeconfigPath(dir, entry.Name())); !errors.Is(removeErr, os.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
		err = errors.Join(err, deleteKindCluster(filepath.Join(state, entry.Name())))
	}
	if err != nil {
		return err // the state is what a later try goes by
	}
	return os.RemoveAll(state)
}

func (o *Options) complete() (err error) {
	o.Spokes = cmp.Or(o.Spokes, defaultSpokes)
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	switch {
	case o.Dir == "":
		return errors.New("a fleet needs a directory")
	case o.Spokes < 1 || o.Spokes > MaxSpokes:
		return fmt.Errorf("a fleet has 1 to %d spokes, not %d", MaxSpokes, o.Spokes)
	}
	switch o.Backend = cmp.Or(o.Backend, Local); {
	case o.Backend == Kind && o.Audit:
		return errors.New("only the local backend records writes")
	case o.Backend == Kind && o.OCM:
		return errors.New("only the local backend has the option OCM")
	case o.Backend == Kind:
	case o.Backend != Local:
		return fmt.Errorf("the backend must be local or kind, not %q", o.Backend)
	case o.Bare || o.Image != "" || len(o.LoadImages) > 0:
		return errors.New("the local backend runs no images, and always runs Seedbed: use the kind backend")
	default:
		if o.Binary, err = exec.LookPath(cmp.Or(o.Binary, "seedbed")); err != nil {
			return fmt.Errorf("find the seedbed program: %w", err)
		}
		o.DaemonBinary = cmp.Or(o.DaemonBinary, o.Binary)
	}
	o.Dir, err = filepath.Abs(o.Dir)
	return err
}

func (f *Fleet) prepareDir(context.Context) error {
	state := filepath.Join(f.options.Dir, stateDir)
	taken := []string{state}
	for _, cluster := range f.Clusters() {
		taken = append(taken, cluster.Kubeconfig)
	}
	for _, path := range taken {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s already exists: remove it, or use another directory", path)
		}
	}
	f.onStop(func() error { return Clean(f.options.Dir) })
	errs := []error{os.MkdirAll(f.logDir(), 0o750)}
	for _, cluster := range f.Clusters() {
		errs = append(errs, os.MkdirAll(cluster.stateDir, 0o700))
	}
	return errors.Join(errs...)
}

func (f *Fleet) onStop(cleanup func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cleanups = append(f.cleanups, cleanup)
}

func (f *Fleet) say(format string, args ...any) {
	_, _ = fmt.Fprintf(f.options.Progress, format+"\n", args...)
}

func (f *Fleet) logDir() string { return filepath.Join(f.options.Dir, "logs") }

func kubeconfigPath(dir, cluster string) string { return filepath.Join(dir, cluster+".kubeconfig") }

// each runs do for all the clusters at once.
func each(ctx context.Context, clusters []*Cluster, do func(context.Context, *Cluster) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, cluster := range clusters {
		group.Go(func() error {
			if err := do(ctx, cluster); err != nil {
				return fmt.Errorf("%s: %w", cluster.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}
