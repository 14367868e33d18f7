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

// FuzzSandboxEvents checks that no spec and no status, if it is JSON, ends a watch or costs it the next event.
func FuzzSandboxEvents(f *testing.F) {
	f.Add(`{"paused":true,"template":{}}`, `{"phase":"Running"}`)
	f.Add(`{"shutdownTime":"2030-01-01t00:00:00z"}`, `[]`)
	f.Fuzz(func(t *testing.T, spec, status string) {
		var stream bytes.Buffer
		event := `{"type":"ADDED","object":{"metadata":{"name":"box"},"spec":` + spec + `,"status":` + status + `}}`
		if !json.Valid([]byte(spec)) || !json.Valid([]byte(status)) || json.Compact(&stream, []byte(event)) != nil {
			return
		}
		events := &sandboxEvents{limit: io.LimitedReader{R: strings.NewReader(strings.Repeat(stream.String()+"\n", 2))}}
		events.lines = bufio.NewReader(&events.limit)
		for range 2 {
			_, obj, err := events.Decode()
			NewWithT(t).Expect(obj, err).To(HaveField("Name", "box"))
		}
	})
}
