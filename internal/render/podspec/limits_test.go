package podspec

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func TestRepeatedKeyGetsNote(t *testing.T) {
	doc, errs := Parse([]byte("version: 3\ncontainers: [{name: a, image: i}]\ncontainers: [{name: b, image: i}]\n"), nil)
	g := NewWithT(t)
	g.Expect(errs).To(BeEmpty())
	g.Expect(doc.Notes).To(ConsistOf(HaveField("Why", `the key "containers" at line 2 is replaced by the one at line 3`)))
}

func BenchmarkParse(b *testing.B) {
	for _, size := range []int{1_000, 10_000} {
		spec := []byte("version: 3\ncontainers:\n- name: a\n  image: i\n  envConfig:\n")
		for i := range size {
			spec = fmt.Appendf(spec, "    NAME_%d: value\n", i)
		}
		b.Run(fmt.Sprint("variables=", size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, errs := Parse(spec, nil); len(errs) > 0 {
					b.Fatal(errs)
				}
			}
		})
	}
}
