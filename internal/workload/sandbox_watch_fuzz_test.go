package workload

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// FuzzSandboxDecoder checks that no spec or status that is valid JSON ends a watch, or makes the watch lose the next event.
func FuzzSandboxDecoder(f *testing.F) {
	f.Add(`{"paused":true,"template":{}}`, `{"phase":"Running"}`)
	f.Add(`{"shutdownTime":"2030-01-01t00:00:00z"}`, `[]`)
	f.Fuzz(func(t *testing.T, spec, status string) {
		var stream bytes.Buffer
		event := `{"type":"ADDED","object":{"metadata":{"name":"box"},"spec":` + spec + `,"status":` + status + `}}`
		if !json.Valid([]byte(spec)) || !json.Valid([]byte(status)) || json.Compact(&stream, []byte(event)) != nil {
			return
		}
		decoder := &sandboxDecoder{limit: io.LimitedReader{R: strings.NewReader(strings.Repeat(stream.String()+"\n", 2))}}
		decoder.lines = bufio.NewReader(&decoder.limit)
		for range 2 {
			_, obj, err := decoder.Decode()
			NewWithT(t).Expect(obj, err).To(HaveField("Name", "box"))
		}
	})
}
