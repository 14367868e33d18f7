package bench

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// sdk drives E2B's SDK in one process of Node.js, which has one sandbox at a time.
type sdk struct {
	calls                  io.Writer
	results                io.Reader
	sandboxID, accessToken string
}

func startSDK(b *testing.B, edgeURL, key string) *sdk {
	node := exec.CommandContext(b.Context(), "node", "--import", "./resolver.mjs", "bench.mjs")
	node.Dir, node.Stderr = "../sdk", os.Stderr
	node.Env = []string{"E2B_API_URL=" + edgeURL, "E2B_SANDBOX_URL=" + edgeURL, "E2B_API_KEY=" + key, "E2B_DOMAIN=localhost"}
	calls, inErr := node.StdinPipe()
	results, outErr := node.StdoutPipe()
	Expect(errors.Join(inErr, outErr, node.Start())).To(Succeed())
	b.Cleanup(func() { _ = node.Wait() })
	return &sdk{calls: calls, results: bufio.NewReader(results)}
}

// time makes one of the calls in bench.mjs, and returns the milliseconds that it took there.
func (s *sdk) time(call ...string) (took float64) {
	_, sendErr := fmt.Fprintln(s.calls, strings.Join(call, "\t"))
	_, readErr := fmt.Fscanln(s.results, &took, &s.sandboxID, &s.accessToken)
	Expect(errors.Join(sendErr, readErr)).To(Succeed(), call[0])
	return took
}
