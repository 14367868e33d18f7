// Package assets finds the Kubernetes programs that the local backend runs. It downloads and caches them if necessary.
package assets

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	defaultVersion = "1.34.3"

	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
)

var versionPattern = regexp.MustCompile(`^(1\.\d+)(\.\d+)?$`)

// Programs holds the paths of the control plane's programs. ControllerManager is empty if none is available.
type Programs struct {
	APIServer         string
	ControllerManager string
}

// Find returns the programs from the first source that is available: KUBEBUILDER_ASSETS, PATH, conda-forge (if micromamba is
// installed), or envtest's download. If a version is given, such as 1.30, it uses only the last two. It calls progress before a
// download.
func Find(ctx context.Context, version string, progress func(format string, args ...any)) (Programs, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Programs{}, err
	}
	return finder{version: version, cache: filepath.Join(cache, "seedbed"), progress: progress}.find(ctx)
}

type finder struct {
	version  string
	cache    string
	progress func(format string, args ...any)
	// envtestIndex is the URL of the index of envtest's releases. If it is empty, envtest uses its default.
	envtestIndex string
}

func (f finder) find(ctx context.Context) (Programs, error) {
	if installed := (Programs{APIServer: findInstalled(apiServer), ControllerManager: findInstalled(controllerManager)}); installed.APIServer != "" && f.version == "" {
		return installed, nil
	}
	f.version = cmp.Or(f.version, defaultVersion)
	if !versionPattern.MatchString(f.version) {
		return Programs{}, fmt.Errorf("a version of Kubernetes must look like 1.30 or 1.30.3, not %q", f.version)
	}
	if err := os.MkdirAll(f.cache, 0o750); err != nil {
		return Programs{}, err
	}
	conda := filepath.Join(f.cache, "kubernetes-"+f.version)
	if _, err := os.Stat(conda); err != nil {
		micromamba, err := exec.LookPath("micromamba")
		if err != nil {
			return f.downloadWithEnvtest()
		}
		if err := f.installFromConda(ctx, micromamba, conda); err != nil {
			return Programs{}, err
		}
	}
	return Programs{APIServer: filepath.Join(conda, "bin", apiServer), ControllerManager: filepath.Join(conda, "bin", controllerManager)}, nil
}

// findInstalled returns the path of a program in KUBEBUILDER_ASSETS or on PATH, or "" if it is in neither.
func findInstalled(name string) string {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	path, _ := exec.LookPath(name)
	return path
}

// installFromConda installs into a temporary directory and then renames it to target, so that an interrupted installation is
// never mistaken for a complete one.
func (f finder) installFromConda(ctx context.Context, micromamba, target string) error {
	f.progress("Fetching Kubernetes %s from conda-forge into %s.", f.version, f.cache)
	tempDir, err := os.MkdirTemp(f.cache, "fetch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(tempDir) }()

	prefix := filepath.Join(tempDir, "env")
	output, err := exec.CommandContext(ctx, micromamba, "create", "--quiet", "--yes", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+f.version).CombinedOutput()
	if err != nil {
		return fmt.Errorf("micromamba could not install kubernetes-server=%s; put %s on PATH instead: %w\n%s", f.version, apiServer, err, output)
	}
	// The target exists if another process has finished the same installation first.
	if err := os.Rename(prefix, target); err != nil && !os.IsExist(err) {
		return err
	}
	return nil
}

func (f finder) downloadWithEnvtest() (Programs, error) {
	// The patch number is left out, because envtest does not publish every patch release.
	dir, envtestVersion := filepath.Join(f.cache, "envtest"), versionPattern.FindStringSubmatch(f.version)[1]
	// This symbolic link is created after the download, so its presence shows that the download is complete.
	link := filepath.Join(dir, fmt.Sprintf("%s-%s-%s-%s", apiServer, envtestVersion, runtime.GOOS, runtime.GOARCH))
	if _, err := os.Stat(link); err == nil {
		return Programs{APIServer: link}, nil
	}

	f.progress("Fetching Kubernetes %s with envtest into %s.", envtestVersion, dir)
	// envtest can download only as the first step of starting an environment. It sets the program's path once the download has
	// succeeded, even if the rest of the start fails.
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
		return Programs{}, fmt.Errorf("could not download %s; put it on PATH, or install micromamba: %w", apiServer, err)
	}
	return Programs{APIServer: link}, os.Symlink(path, link)
}
