// Package nesting keeps one deeply nested object from ending a list or a watch of all the others.
//
// Go refuses JSON that nests more than 10,000 levels deep. An API server stores an object that is just
// within that, and the list or the watch event around it then passes the limit. The hub's admission
// policy refuses such objects, but one may be older than the policy, or be on a spoke.
package jsondepth

import (
	"io"
	"net/http"
	"strings"
)

// MaxDepth is the level at which an answer is cut. It is far below Go's limit, and far above the depth
// that any object which Seedbed accepts can have, so what is cut stays invalid.
const MaxDepth = 256

// Limit returns a transport that empties the lists and maps of a JSON answer that are deeper than MaxDepth.
// It can be given to rest.Config.Wrap.
func Limit(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(req)
	if err == nil && response.StatusCode != http.StatusSwitchingProtocols && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		response.Body, response.ContentLength = &body{ReadCloser: response.Body}, -1
	}
	return response, err
}

// WrappedRoundTripper lets client-go find the connections beneath, to close them.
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

// filter moves the bytes that stay to the front of data, and returns their number.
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
		// The brackets of a value at the limit stay, and all between them goes.
		if depthBefore < MaxDepth || b.depth < MaxDepth {
			data[kept] = c
			kept++
		}
	}
	return kept
}
