package erdaplan

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
)

func withIngressAnnotations(document string) *erda.Erda {
	return newErda(`annotations: {erda.erda.cloud/ingress-annotations: ` + strconv.Quote(document) + `}`)
}

func TestAliasBombInAnnotationIsRefusedWithoutExpansion(t *testing.T) {
	bomb := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 100) + "]"
	NewWithT(t).Expect(Render(withIngressAnnotations(bomb), nil)).Error().To(MatchError(ContainSubstring("limit of 256 KiB")))
}

func TestRepeatedKeyInAnnotationGetsNote(t *testing.T) {
	NewWithT(t).Expect(Render(withIngressAnnotations("a: one\na: two"), nil)).To(HaveField("Notes", ContainElement(HaveField("Why", ContainSubstring(`"a"`)))))
}

// FuzzRender checks that an Erda can be decoded whatever its spec holds, and that Render returns the same error each time.
func FuzzRender(f *testing.F) {
	seed, _ := json.Marshal(newErda(`hosts: [192.0.2.1 name], storage: {volumes: [{size: 1Gi, targetPath: /a}]}, healthCheck: {httpCheck: {port: 80, path: /}},
		annotations: {erda.erda.cloud/ingress-annotations: "a: b"}, network: {serviceDiscovery: [{port: 80}], microservice: {endpoints: [{domain: a.example}]}}`).Spec)
	f.Add(string(seed))
	f.Fuzz(func(t *testing.T, spec string) {
		data := []byte(`{"metadata":{"name":"e","namespace":"ns"},"spec":` + spec + `}`)
		if !json.Valid([]byte(spec)) || !json.Valid(data) {
			return
		}
		g, source := NewWithT(t), &erda.Erda{}
		g.Expect(json.Unmarshal(data, source)).To(Succeed())
		_, first := Render(source, nil)
		_, second := Render(source, nil)
		g.Expect(fmt.Sprint(second)).To(Equal(fmt.Sprint(first)))
	})
}

func BenchmarkRender(b *testing.B) {
	for _, size := range []int{10, 100} {
		var others []string
		for i := 1; i < size; i++ {
			others = append(others, fmt.Sprintf(`{name: c%d, imageInfo: {image: x}, dependsOn: [web], network: {serviceDiscovery: [{port: 80}]}}`, i))
		}
		source := newErda(`network: {serviceDiscovery: [{port: 80}]}`, others...)
		b.Run(fmt.Sprint("components=", size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Render(source, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
