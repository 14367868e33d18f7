package userfile

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

func documentsOf(content string) ([]string, error) {
	text, err := Text(strings.NewReader(content), MaxBytes)
	if err != nil {
		return nil, err
	}
	documents, err := Documents(text)
	var all []string
	for _, document := range documents {
		all = append(all, fmt.Sprint(document.Line, " ", string(document.JSON)))
	}
	return all, err
}

func TestDocumentsAcceptsCommonEncodingsAndLineEnds(t *testing.T) {
	const file = "a: Zoë\n---\n# nothing\n--- # next\nb: |\n  one\n  two\n...\n--- {c: yes}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	for _, content := range []string{file, "\ufeff" + file, utf16, strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, "\n", "\r")} {
		NewWithT(t).Expect(documentsOf(content)).To(Equal([]string{`1 {"a":"Zoë"}`, `5 {"b":"one\ntwo\n"}`, `9 {"c":true}`}), "%q", content)
	}
	NewWithT(t).Expect(documentsOf("{\"a\":\"\\/\"}\r\n\t{\"b\":[1]}")).To(Equal([]string{`1 {"a":"\/"}`, `2 {"b":[1]}`}))
	NewWithT(t).Expect(documentsOf("a: &a {x: 1}\nb: {<<: *a, x: 2}")).To(Equal([]string{`1 {"a":{"x":1},"b":{"x":2}}`}))
}

func TestDocumentsRefusesContentThatWouldBeDroppedOrCorrupted(t *testing.T) {
	nested := strings.Repeat("[", MaxDepth) + "1" + strings.Repeat("]", MaxDepth)
	for content, cause := range map[string]string{
		"a: 1\r\nb: Zo\xeb\r\n":          "line 2: the file is not UTF-8",
		"\ufeffa: Zo\xeb":                "line 1: the file is not UTF-8",
		"a\x00:\x00":                     "line 1: the file is not UTF-8",
		"kind: A\nspec: {}\nkind: B\n":   `line 3: the key "kind" was already given at line 1`,
		"{\"a\": {\"b\": 1,\n\"b\": 2}}": `line 2: the key "b" was already given at line 1`,
		"a: 1\n...\nb: 2\n":              "line 2",
		"{a: 1}\n{b: 2}\n":               "document start",
		"a: " + nested:                   "limit of 128 levels",
		`{"a":` + nested + "}":           "limit of 128 levels",
		"```yaml\na: 1\n```":             "line 1 is a Markdown code fence",
		"a:\n\tb: 1\n":                   "line 2 is indented with a tab",
		"a:\u00a01\nb: 2\n":              "line 1 has a no-break space",
		"// note\n{\n\"a\": 1}":          "line 1 is a comment",
		"yes: 1\non: 2":                  `line 2: the key "true" was already given`,
		"a: 1\nnull: 2":                  "line 2: a key is empty or null",
		"a: &a [*a]":                     "aliases expanded",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a]": "limit of 3 MiB",
	} {
		NewWithT(t).Expect(documentsOf(content)).Error().To(MatchError(ContainSubstring(cause)), "%.40q", content)
	}
	NewWithT(t).Expect(Text(rand.Reader, 1<<20)).Error().To(MatchError(ContainSubstring("limit of 1 MiB")))
}

// numericKey matches a key that was a number in YAML. kubectl rounds a key that has a fraction, but Documents does not.
var numericKey = regexp.MustCompile(`"[-.0-9][^"]*":`)

// FuzzDocuments checks that every returned document is valid JSON, and that a single YAML document is interpreted as kubectl
// interprets it.
func FuzzDocuments(f *testing.F) {
	f.Add("a: &a {x: 0755}\nb: [*a, no, 1.0, 2030-01-01]\nc: >\n  folded\n")
	f.Add("{\"a\":[1,{}]}\n{}")
	f.Add("a: 1\r---\rb: 2")
	f.Fuzz(func(t *testing.T, content string) {
		text, err := Text(strings.NewReader(content), MaxBytes)
		if err != nil {
			return
		}
		documents, _ := Documents(text)
		for _, document := range documents {
			NewWithT(t).Expect(json.Valid(document.JSON)).To(BeTrue())
		}
		if wanted, err := yaml.YAMLToJSON(text); err == nil && len(documents) == 1 && !isJSON(text) && string(wanted) != "null" && !numericKey.Match(wanted) {
			NewWithT(t).Expect(documents[0].JSON).To(MatchJSON(wanted))
		}
	})
}

func BenchmarkDocuments(b *testing.B) {
	for _, count := range []int{1_000, 10_000} {
		for format, document := range map[string]string{
			"yaml": "---\nkind: Sandbox\nmetadata: {name: box}\nspec:\n  template:\n    spec:\n      containers: [{name: main, image: busybox}]\n",
			"json": `{"kind":"Sandbox","metadata":{"name":"box"},"spec":{"template":{"spec":{"containers":[{"name":"main","image":"busybox"}]}}}}` + "\n",
		} {
			b.Run(fmt.Sprint(format, "=", count), func(b *testing.B) {
				text := []byte(strings.Repeat(document, count))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Documents(text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
