package backup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestReadRejectsDecompressionBombEarly(t *testing.T) {
	const start = `{"seedbedBackup":1,"fleetID":"ours","objects":[`
	for name, tc := range map[string]struct{ start, filler, cause string }{
		"zeros":       {"", "\x00", "not a backup"},
		"white space": {start, " ", "limit of 16 MiB"},
		"one string":  {start + `{"a":"`, "a", "limit of 16 MiB"},
		"nesting":     {start, "[", "not a backup"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			// A gzip file may consist of many concatenated gzip streams. This file decompresses to 256 MiB.
			bomb := bytes.NewReader(append(gzipped(tc.start), bytes.Repeat(gzipped(strings.Repeat(tc.filler, 1<<20)), 256)...))
			g.Expect(Read(bomb)).Error().To(MatchError(ContainSubstring(tc.cause)))
			g.Expect(bomb.Len()).To(BeNumerically(">", bomb.Size()*3/4), "most of the file must stay unread")
		})
	}
}

func TestReadAcceptsBackupOfEmptyHub(t *testing.T) {
	NewWithT(t).Expect(Read(bytes.NewReader(backupFile(t)))).To(HaveField("FleetID", "ours"))
}

func FuzzRead(f *testing.F) {
	f.Add(format1)
	f.Add(`{"objects":null,"seedbedBackup":1,"fleetID":"a"} {}`)
	f.Fuzz(func(t *testing.T, content string) {
		archive, err := Read(bytes.NewReader(gzipped(content)))
		if err != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(json.Valid([]byte(content))).To(BeTrue())
		g.Expect(archive.Each(func(*unstructured.Unstructured) error { return nil })).To(Succeed())
	})
}

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		file := backupFile(b, slices.Repeat([]*unstructured.Unstructured{newObject("v1", "Secret", "a", map[string]string{"note": strings.Repeat("x", 500)})}, count)...)
		b.Run(fmt.Sprint("objects=", count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(bytes.NewReader(file)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
