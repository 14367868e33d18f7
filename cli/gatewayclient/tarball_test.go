package gatewayclient

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

func TestPackAndUnpackPreserveFolder(t *testing.T) {
	g, source, target, archive := NewWithT(t), t.TempDir(), filepath.Join(t.TempDir(), "new"), &bytes.Buffer{}
	g.Expect(errors.Join(os.MkdirAll(source+"/a/empty", 0o755), os.WriteFile(source+"/a/[x] y", []byte("text"), 0o700))).To(Succeed())
	g.Expect(errors.Join(Pack(archive, source, "it"), Unpack(archive, "it", target, t.Errorf))).To(Succeed())
	g.Expect(os.ReadFile(target + "/a/[x] y")).To(BeEquivalentTo("text"))
	g.Expect(os.Stat(target + "/a/[x] y")).To(HaveField("Mode()", BeEquivalentTo(0o700)))
	g.Expect(target + "/a/empty").To(BeADirectory())
}

func TestUnpackWritesNothingOutsideTarget(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		g, outside, archive := NewWithT(r), t.TempDir(), &bytes.Buffer{}
		target := outside + "/target"
		g.Expect(os.WriteFile(outside+"/kept", []byte("kept"), 0o600)).To(Succeed())
		if rapid.Bool().Draw(r, "target is a folder with links") {
			g.Expect(errors.Join(os.Mkdir(target, 0o700), os.Symlink(outside, target+"/up"), os.Symlink("../kept", target+"/link"))).To(Succeed())
		}
		names := rapid.SampledFrom([]string{"it", "it/a", "it/a/kept", "it/up/kept", "it/up/new", "it/link", "it/../kept", "../kept", "kept", "..", outside + "/kept"})
		writer := tar.NewWriter(archive)
		for range rapid.IntRange(1, 4).Draw(r, "entries") {
			kind := rapid.SampledFrom([]byte{tar.TypeDir, tar.TypeReg, tar.TypeSymlink, tar.TypeLink}).Draw(r, "type")
			g.Expect(writer.WriteHeader(&tar.Header{Typeflag: kind, Name: names.Draw(r, "name"), Linkname: names.Draw(r, "link")})).To(Succeed())
		}
		_ = Unpack(archive, "it", target, r.Logf)
		g.Expect(os.ReadFile(outside + "/kept")).To(BeEquivalentTo("kept"))
		g.Expect(os.ReadDir(outside)).To(HaveEach(HaveField("Name()", BeElementOf("kept", "target"))))
	})
}

func TestPackOfFolderContentsOmitsFolderItself(t *testing.T) {
	g, source := NewWithT(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(source, "file"), nil, 0o600)).To(Succeed())
	var packed bytes.Buffer
	g.Expect(Pack(&packed, source, ".")).To(Succeed())
	g.Expect(tar.NewReader(&packed).Next()).To(HaveField("Name", "file"))
}

// FuzzUnpack checks that no archive can create a file outside the target.
func FuzzUnpack(f *testing.F) {
	f.Add("tree/file", "tree/../../other", byte(tar.TypeLink))
	f.Add("tree/../other", "", byte(tar.TypeReg))
	f.Fuzz(func(t *testing.T, name, link string, kind byte) {
		var packed bytes.Buffer
		archive, parent := tar.NewWriter(&packed), t.TempDir()
		if errors.Join(archive.WriteHeader(&tar.Header{Name: "tree", Typeflag: tar.TypeDir}), archive.WriteHeader(&tar.Header{Name: name, Linkname: link, Typeflag: kind}), archive.Close()) != nil {
			return
		}
		_ = Unpack(&packed, "tree", filepath.Join(parent, "target"), func(string, ...any) {}) // Unpack may reject the archive.
		NewWithT(t).Expect(os.ReadDir(parent)).To(ConsistOf(HaveField("Name()", "target")))
	})
}
