package manifest

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestParseExpandsListIntoItems(t *testing.T) {
	manifests, err := Parse("f", []byte("# exported\napiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret}\n- {apiVersion: v1, kind: PodList, items: [{}]}"))
	NewWithT(t).Expect(manifests, err).To(HaveExactElements(
		And(HaveField("GetKind()", "Secret"), HaveField("Source", "f: line 2, item 1")),
		And(HaveField("GetKind()", "Pod"), HaveField("Source", "f: line 2, item 2, item 1")),
	))
}

// FuzzParse checks that every object that Parse returns can be encoded and sent to an API server.
func FuzzParse(f *testing.F) {
	f.Add("apiVersion: v1\nkind: List\nitems: [{apiVersion: agents.kruise.io/v1alpha1, kind: Sandbox, metadata: {name: a, finalizers: [b], labels: {c: d}}}]")
	f.Fuzz(func(t *testing.T, text string) {
		manifests, _ := Parse("file", []byte(text))
		for _, manifest := range manifests {
			DropServerFields(manifest.Unstructured)
			data, err := manifest.MarshalJSON()
			NewWithT(t).Expect(data, err).To(ContainSubstring(`"kind":`))
		}
	})
}
