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
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seedbed-dev/seedbed/devfleet/internal/assets"
)

const (
	// HubName is the name of the hub's [Cluster]. The spokes are named spoke-1, spoke-2, and so on.
	HubName = "hub"
	// MaxSpokes is the maximum number of spokes in a fleet. Each spoke uses about 400 MiB of memory.
	MaxSpokes = 20

	defaultSpokes = 3
	startTimeout  = 15 * time.Minute
	// stateDir is the subdirectory of Options.Dir that holds the fleet's state, in a directory for each cluster. Clean removes
	// it with all its contents.
	stateDir = ".devfleet"
)

// Backend selects how the clusters of a fleet are run.
type Backend string

const (
	// Local runs real API servers, controller managers and etcd as processes on the loopback interface. It needs neither Docker
	// nor root. Nodes, the scheduler, kubelets and storage are simulated, so no container runs.
	Local Backend = "local"
	// Kind runs each cluster with kind, so nodes and containers are real. It needs the programs docker and kind on PATH.
	Kind Backend = "kind"
)

// Options configures the fleet that [Start] starts. Only Dir is required.
type Options struct {
	// Dir is the directory in which the fleet stores a kubeconfig for each cluster, its logs (in logs/), and its state. It is
	// created if it does not exist, and must not hold the files of another fleet.
	Dir string
	// Spokes is the number of spokes, from 1 to [MaxSpokes]. The default is 3.
	Spokes int
	// Backend selects how the clusters are run. The default is [Local].
	Backend Backend
	// Tunnel joins every spoke with "seedbed join --tunnel", so that the seedlets dial the hub.
	Tunnel bool
	// Edge runs the edge, which serves E2B's API and port URLs, at [Fleet.EdgeURL].
	Edge bool
	// Progress receives a line of text for each step of [Start]. By default, these lines are discarded.
	Progress io.Writer

	// Binary is the path of the seedbed program that the [Local] backend runs. It must have the same version as this module.
	// The default is the seedbed on PATH.
	Binary string
	// DaemonBinary is the path of the program that the [Local] backend runs as the hub and the seedlets. Set it to run them
	// from another build, such as one with the race detector. The default is Binary.
	DaemonBinary string
	// Kubernetes lists the versions of Kubernetes that the [Local] backend runs, such as "1.30": first the hub's, and then each
	// spoke's. The last one also applies to all further clusters. The default is the comma-separated list in the environment
	// variable SEEDBED_KUBERNETES. If that is empty too, the backend runs the programs that are installed, or else 1.34.
	Kubernetes []string
	// ControlPlaneEnv lists additional environment variables for the [Local] backend's etcd, API servers and controller
	// managers. For example, "GOGC=400" makes them use more memory and less CPU time.
	ControlPlaneEnv []string
	// Audit makes the API servers record every write, which [Cluster.Writes] then returns. It requires the [Local] backend.
	Audit bool
	// OCM runs the hub with the flag --ocm. After [Start], install the CRDs of Open Cluster Management on the hub, and then
	// call [Cluster.Restart] on it. OCM requires the [Local] backend.
	OCM bool

	// Image is the Seedbed image that the [Kind] backend runs. The image must be in the local Docker daemon. The default is
	// "seedbed", with this module's version as its tag.
	Image string
	// LoadImages lists additional images to copy from the local Docker daemon to every node. It requires the [Kind] backend.
	LoadImages []string
	// Nodes has the number of nodes of each cluster that needs more than one, by the cluster's name. Pods can run on all of
	// them. It requires the [Kind] backend.
	Nodes map[string]int
	// Bare creates the clusters and loads the images, but does not install Seedbed. It requires the [Kind] backend.
	Bare bool
}

// Fleet is a running hub with its spokes. [Start] and [Attach] return one.
type Fleet struct {
	options Options
	hub     *Cluster
	spokes  []*Cluster
	// edgeAddress is empty without Options.Edge.
	edgeAddress string

	// programs and etcdURL are set only in the process that started a Local fleet. programs has an entry for each of
	// Options.Kubernetes.
	programs      []assets.Programs
	etcdURL       string
	spareHubCount atomic.Int32

	mu       sync.Mutex
	cleanups []func() error
}

// Start starts a fleet, and waits until every spoke has joined the hub as a Healthy Seed. Each spoke's namespace "default" is
// adopted, so workloads can run in it. With [Options.Bare], Start waits only until the clusters are up.
//
// The context applies only to the start, which times out after 15 minutes. The fleet then runs until [Fleet.Stop] is called. If
// Start fails, it stops whatever it has started.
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
	for _, step := range []func(context.Context) error{f.prepareDir, f.reserveEdgeAddress, start, f.writeRecord} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, f.Stop())
		}
	}
	return f, nil
}

// Hub returns the hub's cluster.
func (f *Fleet) Hub() *Cluster { return f.hub }

// Spokes returns the spokes in order: spoke-1, spoke-2, and so on.
func (f *Fleet) Spokes() []*Cluster { return slices.Clone(f.spokes) }

// Clusters returns the hub, followed by the spokes.
func (f *Fleet) Clusters() []*Cluster { return append([]*Cluster{f.hub}, f.spokes...) }

// Cluster returns the hub or spoke with the given name, or nil if the fleet has no such cluster.
func (f *Fleet) Cluster(name string) *Cluster {
	for _, cluster := range f.Clusters() {
		if cluster.Name == name {
			return cluster
		}
	}
	return nil
}

// Stop stops all processes and clusters of the fleet, and removes all of its files except the logs. It is safe to call Stop
// more than once.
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

// Clean removes the kubeconfigs, the state and the kind clusters that a fleet has left behind because its process was killed
// before it could call [Fleet.Stop]. Pass the fleet's [Options.Dir]. Clean does nothing if no fleet has used that directory.
func Clean(dir string) error {
	state := filepath.Join(dir, stateDir)
	entries, err := os.ReadDir(state)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	// Each entry is the state directory of one cluster.
	for _, entry := range entries {
		if removeErr := os.Remove(kubeconfigPath(dir, entry.Name())); !errors.Is(removeErr, os.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
		err = errors.Join(err, deleteKindCluster(filepath.Join(state, entry.Name())))
	}
	if err != nil {
		// The state is kept, because the next attempt needs it to find what is left.
		return err
	}
	return os.RemoveAll(state)
}

// complete fills in the defaults and validates the options.
func (o *Options) complete() (err error) {
	o.Spokes = cmp.Or(o.Spokes, defaultSpokes)
	o.Backend = cmp.Or(o.Backend, Local)
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	switch {
	case o.Dir == "":
		return errors.New("the option Dir is required")
	case o.Spokes < 1 || o.Spokes > MaxSpokes:
		return fmt.Errorf("the number of spokes must be from 1 to %d, not %d", MaxSpokes, o.Spokes)
	case o.Backend == Kind && o.Audit:
		return errors.New("the option Audit requires the local backend")
	case o.Backend == Kind && o.OCM:
		return errors.New("the option OCM requires the local backend")
	case o.Backend == Kind && len(o.Kubernetes) > 0:
		return errors.New("the option Kubernetes requires the local backend: choose kind's version with SEEDBED_KIND_NODE_IMAGE")
	case o.Backend == Kind:
	case o.Backend != Local:
		return fmt.Errorf("the backend must be local or kind, not %q", o.Backend)
	case o.Bare || o.Image != "" || len(o.LoadImages) > 0:
		return errors.New("the local backend runs no images, and always installs Seedbed: use the kind backend")
	case len(o.Nodes) > 0:
		return errors.New("the option Nodes requires the kind backend")
	default:
		if len(o.Kubernetes) == 0 {
			o.Kubernetes = strings.Split(os.Getenv("SEEDBED_KUBERNETES"), ",")
		}
		if o.Binary, err = exec.LookPath(cmp.Or(o.Binary, "seedbed")); err != nil {
			return fmt.Errorf("find the seedbed program: %w", err)
		}
		o.DaemonBinary = cmp.Or(o.DaemonBinary, o.Binary)
	}
	o.Dir, err = filepath.Abs(o.Dir)
	return err
}

// prepareDir creates the fleet's directories. It fails if a file that the fleet would write and later remove already exists.
func (f *Fleet) prepareDir(context.Context) error {
	state := filepath.Join(f.options.Dir, stateDir)
	paths := []string{state}
	for _, cluster := range f.Clusters() {
		paths = append(paths, cluster.Kubeconfig)
	}
	for _, path := range paths {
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

// onStop registers a cleanup. Stop runs the cleanups in reverse order.
func (f *Fleet) onStop(cleanup func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cleanups = append(f.cleanups, cleanup)
}

func (f *Fleet) reportProgress(format string, args ...any) {
	_, _ = fmt.Fprintf(f.options.Progress, format+"\n", args...)
}

func (f *Fleet) logDir() string { return filepath.Join(f.options.Dir, "logs") }

func kubeconfigPath(dir, cluster string) string { return filepath.Join(dir, cluster+".kubeconfig") }

// forEachCluster calls do for all the clusters in parallel. It returns the first error, which cancels the other calls.
func forEachCluster(ctx context.Context, clusters []*Cluster, do func(context.Context, *Cluster) error) error {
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
