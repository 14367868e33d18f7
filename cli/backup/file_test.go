package backup

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func gzipped(content string) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = io.WriteString(writer, content)
	_ = writer.Close()
	return out.Bytes()
}

// format1 is a backup in format 1, which every later release must be able to read.
const format1 = `{"seedbedBackup":1,"fleetID":"ours","taken":"2026-12-26T10:00:00Z","namespace":"seedbed-system",
"objects":[{"apiVersion":"seedbed.dev/v1alpha1","kind":"Seed","metadata":{"name":"east"}}]}`

func TestReadAcceptsOnlyCompleteBackup(t *testing.T) {
	g, whole := NewWithT(t), gzipped(format1)
	archive, err := Read(bytes.NewReader(whole))
	g.Expect(archive, err).To(HaveField("FleetID", "ours"))
	var names []string
	g.Expect(archive.Each(func(obj *unstructured.Unstructured) error { names = append(names, obj.GetName()); return nil })).To(Succeed())
	g.Expect(names).To(ConsistOf("east"))
	for size := range whole {
		g.Expect(Read(bytes.NewReader(whole[:size]))).Error().To(MatchError(ContainSubstring("cut short")), "%d bytes", size)
	}
	for content, cause := range map[string]string{`{"seedbedBackup":2,"objects":7}`: "format 2", `{}`: "not a backup", `kind: Seed`: "not a backup"} {
		g.Expect(Read(bytes.NewReader(gzipped(content)))).Error().To(MatchError(ContainSubstring(cause)))
	}
}

func TestSavedBackupIsReadableOnlyByOwner(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "backup")
	g.Expect(errors.Join(os.WriteFile(path, nil, 0o644), new(Backup).Save(path))).To(Succeed())
	g.Expect(os.Stat(path)).To(HaveField("Mode()", BeEquivalentTo(0o600)))
}

func TestSaveFollowsSymlinkAndReplacesOnlyRegularFile(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	file, link, pipe := filepath.Join(dir, "file"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	g.Expect(errors.Join(os.WriteFile(file, nil, 0o600), os.Symlink(file, link), syscall.Mkfifo(pipe, 0o600))).To(Succeed())

	g.Expect(new(Backup).Save(link)).To(Succeed())
	g.Expect(os.ReadFile(file)).NotTo(BeEmpty())
	for _, path := range []string{pipe, dir} {
		g.Expect(new(Backup).Save(path)).To(MatchError(ContainSubstring("not a regular file")))
	}
}
