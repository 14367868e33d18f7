// Package jsondepth keeps one deeply nested object from breaking a list or a watch of all the others.
//
// Go refuses to decode JSON that is nested more than 10,000 levels deep. An API server can store an object that is just within
// that limit, and the list or the watch event around the object then exceeds it. The hub's admission policy refuses such
// objects, but an object may be older than the policy, or be on a spoke.
package jsondepth

import (
	"io"
	"net/http"
	"strings"
)

// MaxDepth is the depth at which a response is truncated. It is far below Go's limit. It is also far above the depth of any
// object that Seedbed accepts, so a truncated object is still invalid.
const MaxDepth = 256

// Limit returns a transport that empties the lists and maps in a JSON response that are deeper than MaxDepth. Pass it to
// rest.Config.Wrap.
func Limit(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(req)
	if err == nil && response.StatusCode != http.StatusSwitchingProtocols && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		response.Body, response.ContentLength = &body{ReadCloser: response.Body}, -1
	}
	return response, err
}

// WrappedRoundTripper lets client-go find the underlying connections, to close them.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

// body filters a stream of JSON values as it is read, so a watch's events are not held back.
type body struct {
	io.ReadCloser
	depth             int
	inString, escaped bool
}

func (b *body) Read(buffer []byte) (int, error) {
	for {
		n, err := b.ReadCloser.Read(buffer)
		if kept := b.filter(buffer[:n]); kept > 0 || n == 0 || err != nil {
			return kept, err
		}
	}
}

// filter moves the bytes to keep to the front of data, and returns their number.
func (b *body) filter(data []byte) (kept int) {
	for _, c := range data {
		depthBefore := b.depth
		switch {
		case b.escaped:
			b.escaped = false
		case b.inString:
			b.escaped, b.inString = c == '\\', c != '"'
		case c == '"':
			b.inString = true
		case c == '[', c == '{':
			b.depth++
		case c == ']', c == '}':
			b.depth--
		}
		// The brackets of a value at the limit are kept, and everything between them is dropped.
		if depthBefore < MaxDepth || b.depth < MaxDepth {
			data[kept] = c
			kept++
		}
	}
	return kept
}
