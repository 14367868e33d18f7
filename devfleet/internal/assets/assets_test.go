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

const standIn = "#!/bin/sh\nexit 1\n"

func TestTheUsersOwnProgramsComeFirst(t *testing.T) {
	g, given, path := NewWithT(t), t.TempDir(), t.TempDir()
	for _, file := range []string{filepath.Join(given, apiServer), filepath.Join(path, apiServer), filepath.Join(path, controllerManager)} {
		g.Expect(os.WriteFile(file, []byte(standIn), 0o700)).To(Succeed())
	}
	t.Setenv("KUBEBUILDER_ASSETS", given)
	t.Setenv("PATH", path)
	g.Expect(finder{}.find(t.Context())).To(Equal(Programs{filepath.Join(given, apiServer), filepath.Join(path, controllerManager)}))
}

// The index and its archive are stand-ins, served here. The code that fetches them is envtest's.
func TestEnvtestsDownloadIsTheLastResortAndIsCached(t *testing.T) {
	g := NewWithT(t)
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range []string{apiServer, "etcd", "kubectl"} {
		g.Expect(files.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(standIn))})).To(Succeed())
		g.Expect(files.Write([]byte(standIn))).To(Equal(len(standIn)))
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
	f := finder{cache: t.TempDir(), say: t.Logf, envtestIndex: server.URL}

	programs, err := f.find(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(programs.ControllerManager).To(BeEmpty())
	g.Expect(os.ReadFile(programs.APIServer)).To(BeEquivalentTo(standIn))

	server.Close()
	g.Expect(f.find(t.Context())).To(Equal(programs))
	f.cache = t.TempDir()
	g.Expect(f.find(t.Context())).Error().To(MatchError(ContainSubstring("install micromamba")))
}
