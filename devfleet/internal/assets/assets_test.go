package assets

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"
)

const fakeProgram = "#!/bin/sh\nexit 1\n"

func TestFindPrefersInstalledPrograms(t *testing.T) {
	g, assetsDir, path := NewWithT(t), t.TempDir(), t.TempDir()
	for _, file := range []string{filepath.Join(assetsDir, apiServer), filepath.Join(path, apiServer), filepath.Join(path, controllerManager)} {
		g.Expect(os.WriteFile(file, []byte(fakeProgram), 0o700)).To(Succeed())
	}
	t.Setenv("KUBEBUILDER_ASSETS", assetsDir)
	t.Setenv("PATH", path)
	g.Expect(finder{}.find(t.Context())).To(Equal(Programs{filepath.Join(assetsDir, apiServer), filepath.Join(path, controllerManager)}))
}

// The test serves a fake index and a fake archive, which envtest's real code downloads.
func TestFindFallsBackToEnvtestAndCachesTheDownload(t *testing.T) {
	g := NewWithT(t)
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range []string{apiServer, "etcd", "kubectl"} {
		g.Expect(files.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(fakeProgram))})).To(Succeed())
		g.Expect(files.Write([]byte(fakeProgram))).To(Equal(len(fakeProgram)))
	}
	g.Expect(errors.Join(files.Close(), zipped.Close())).To(Succeed())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/archive" {
			_, _ = w.Write(archive.Bytes())
			return
		}
		_, _ = fmt.Fprintf(w, `{"releases":{"v1.34.1":{"envtest-v1.34.1-%s-%s.tar.gz":{"hash":"%x","selfLink":"http://%s/archive"}}}}`,
			runtime.GOOS, runtime.GOARCH, sha512.Sum512(archive.Bytes()), r.Host)
	}))
	t.Setenv("KUBEBUILDER_ASSETS", "")
	t.Setenv("PATH", t.TempDir())
	f := finder{cache: t.TempDir(), progress: t.Logf, envtestIndex: server.URL}

	programs, err := f.find(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(programs.ControllerManager).To(BeEmpty())
	g.Expect(os.ReadFile(programs.APIServer)).To(BeEquivalentTo(fakeProgram))

	server.Close()
	g.Expect(f.find(t.Context())).To(Equal(programs))
	f.cache = t.TempDir()
	g.Expect(f.find(t.Context())).Error().To(MatchError(ContainSubstring("install micromamba")))
}
