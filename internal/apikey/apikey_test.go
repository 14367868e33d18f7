package apikey

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAKeyFindsOnlyItsOwnObjectInItsOwnNamespace(t *testing.T) {
	g := NewWithT(t)
	key, obj := New("team", "ci")
	other, _ := New("team", "ci")
	g.Expect(key).To(MatchRegexp(`^e2b_[0-9a-f]+$`), "older SDKs refuse any other form")
	g.Expect(IndexFor(key)).To(Equal(IndexOf(obj)))
	g.Expect(IndexFor(other)).NotTo(Equal(IndexOf(obj)))
	obj.Namespace = "other"
	g.Expect(IndexFor(key)).NotTo(Equal(IndexOf(obj)), "a copy of the hash would send the key's sandboxes to another namespace")
	for _, malformed := range []string{"", "e2b_", key[1:], key + "0"} {
		g.Expect(IndexFor(malformed)).To(BeEmpty())
	}
}
