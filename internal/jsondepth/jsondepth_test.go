package jsondepth

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func filtered(t testing.TB, in io.Reader) string {
	data, err := io.ReadAll(&body{ReadCloser: io.NopCloser(in)})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func nested(levels int, inner string) string {
	return strings.Repeat("[", levels) + inner + strings.Repeat("]", levels)
}

func TestAListWithOneDeepObjectCanBeRead(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"kind":"List","items":[{"kind":"Deep","spec":`+nested(9999, `"]"`)+`},{"kind":"Plain"}]}`)
	}))
	defer server.Close()
	config := &rest.Config{Host: server.URL}
	list := func() (*unstructured.UnstructuredList, error) {
		return dynamic.NewForConfigOrDie(config).Resource(schema.GroupVersionResource{Version: "v1", Resource: "things"}).List(t.Context(), metav1.ListOptions{})
	}
	g.Expect(list()).Error().To(MatchError(ContainSubstring("depth")))
	config.Wrap(Limit)
	g.Expect(list()).To(HaveField("Items", HaveLen(2)))
}

func TestOnlyWhatIsPastTheLimitIsCut(t *testing.T) {
	g := NewWithT(t)
	within := nested(MaxDepth-1, `"\\\"[[[",1`) + "\n" + `{"next":"event"}`
	g.Expect(filtered(t, iotest.OneByteReader(strings.NewReader(within)))).To(Equal(within))
	g.Expect(filtered(t, iotest.OneByteReader(strings.NewReader(nested(MaxDepth-1, `{"a":["]\""]},2`))))).To(Equal(nested(MaxDepth-1, `{},2`)))
}

// FuzzFilter checks that JSON stays JSON, and that shallow JSON is not changed.
func FuzzFilter(f *testing.F) {
	f.Add(`{"a":["\\","\"]",{}]}`)
	f.Fuzz(func(t *testing.T, document string) {
		if !json.Valid([]byte(document)) || len(document) >= MaxDepth {
			return
		}
		g := NewWithT(t)
		g.Expect(filtered(t, strings.NewReader(document))).To(Equal(document))
		g.Expect(json.Valid([]byte(filtered(t, strings.NewReader(nested(MaxDepth-2, document)))))).To(BeTrue())
	})
}

func BenchmarkFilter(b *testing.B) {
	for _, objects := range []int{1_000, 10_000} {
		list := strings.Repeat(`{"metadata":{"name":"box","labels":{"a":"b"}},"spec":{"containers":[{"image":"busybox:1.37"}]}}`, 10*objects)
		b.Run(fmt.Sprint("kB=", objects), func(b *testing.B) {
			b.SetBytes(int64(len(list)))
			for b.Loop() {
				_, _ = io.Copy(io.Discard, &body{ReadCloser: io.NopCloser(strings.NewReader(list))})
			}
		})
	}
}
