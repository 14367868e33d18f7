package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

func TestClipKeepsToItsLimitAndToWholeCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, limit := rapid.String().Draw(t, "s"), rapid.IntRange(4, 20).Draw(t, "limit")
		clipped := Clip(s, limit)
		if len(clipped) > limit || !utf8.ValidString(clipped) || (len(s) <= limit && clipped != s) {
			t.Fatalf("Clip(%q, %d) = %q", s, limit, clipped)
		}
	})
}

func TestPrintableDisarmsEscapes(t *testing.T) {
	NewWithT(t).Expect(Printable("é\x1b[2J\t\n\u202eok")).To(Equal("é [2J   ok"))
}

func TestInert(t *testing.T) {
	var shown strings.Builder
	out := Inert(&shown)
	for _, b := range []byte("é\t\x1b[2J\u009b\n") {
		_, _ = out.Write([]byte{b})
	}
	if shown.String() != "é\t␛[2J\uFFFD\n" {
		t.Errorf("got %q", shown.String())
	}
}
