// Package assets finds, or fetches and caches, the Kubernetes programs that the local backend runs.
package assets

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	// Version is the Kubernetes release taken from conda-forge.
	Version = "1.34.3"
	// envtestVersion leaves the patch release to envtest, which does not publish each.
	envtestVersion = "1.34"

	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
)

// Programs holds paths. ControllerManager is empty if there is none to be had.
type Programs struct {
	APIServer         string
	ControllerManager string
}

// Find looks in KUBEBUILDER_ASSETS and on PATH, then turns to conda-forge if there
// is a micromamba, and last to envtest's download.
func Find(ctx context.Context, say func(format string, args ...any)) (Programs, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Programs{}, err
	}
	return finder{cache: filepath.Join(cache, "seedbed"), say: say}.find(ctx)
}

type finder struct {
	cache string
	say   func(format string, args ...any)
	// envtestIndex is empty for envtest's own.
	envtestIndex string
}

func (f finder) find(ctx context.Context) (Programs, error) {
	if given := (Programs{APIServer: provided(apiServer), ControllerManager: provided(controllerManager)}); given.APIServer != "" {
		return given, nil
	}
	if err := os.MkdirAll(f.cache, 0o750); err != nil {
		return Programs{}, err
	}
	conda := filepath.Join(f.cache, "kubernetes-"+Version)
	if _, err := os.Stat(conda); err != nil {
		micromamba, err := exec.LookPath("micromamba")
		if err != nil {
			return f.fromEnvtest()
		}
		if err := f.fromConda(ctx, micromamba, conda); err != nil {
			return Programs{}, err
		}
	}
	return Programs{APIServer: filepath.Join(conda, "bin", apiServer), ControllerManager: filepath.Join(conda, "bin", controllerManager)}, nil
}

func provided(name string) string {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	path, _ := exec.LookPath(name)
	return path
}

// fromConda installs beside the target and renames, so an interrupted install is never taken for a whole one.
func (f finder) fromConda(ctx context.Context, micromamba, target string) error {
	f.say("Fetching Kubernetes %s from conda-forge into %s.", Version, f.cache)
	scratch, err := os.MkdirTemp(f.cache, "fetch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	prefix := filepath.Join(scratch, "env")
	output, err := exec.CommandContext(ctx, micromamba, "create", "--quiet", "--yes", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+Version).CombinedOutput()
	if err != nil {
		return fmt.Errorf("micromamba could not install kubernetes-server=%s; put %s on PATH instead: %w\n%s", Version, apiServer, err, output)
	}
	if err := os.Rename(prefix, target); err != nil && !os.IsExist(err) { // another process may have won
		return err
	}
	return nil
}

func (f finder) fromEnvtest() (Programs, error) {
	dir := filepath.Join(f.cache, "envtest")
	done := filepath.Join(dir, fmt.Sprintf("%s-%s-%s-%s", apiServer, envtestVersion, runtime.GOOS, runtime.GOARCH))
	if _, err := os.Stat(done); err == nil {
		return Programs{APIServer: done}, nil
	}

	f.say("Fetching Kubernetes %s with envtest into %s.", envtestVersion, dir)
	// envtest downloads only as the first step of a start, and names the program once that step is done.
	environment := &envtest.Environment{
		UseExistingCluster:           new(false),
		DownloadBinaryAssets:         true,
		DownloadBinaryAssetsVersion:  envtestVersion,
		DownloadBinaryAssetsIndexURL: f.envtestIndex,
		BinaryAssetsDirectory:        dir,
	}
	_, err := environment.Start()
	if err == nil {
		err = environment.Stop()
	}
	path := environment.ControlPlane.GetAPIServer().Path
	if path == "" {
		return Programs{}, fmt.Errorf("download %s; put it on PATH, or install micromamba, instead: %w", apiServer, err)
	}
	return Programs{APIServer: done}, os.Symlink(path, done)
}
