package relay

import (
	"net"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/internal/link"
)

func TestBeyondItsLimitASeedLosesItsOldestLinksOfThatKind(t *testing.T) {
	g, links := NewWithT(t), &registry{}
	add := func(kind link.Kind) *heldLink {
		relayEnd, seedletEnd := net.Pipe()
		go link.Serve(t.Context(), seedletEnd, kind, http.NotFoundHandler())
		client, err := link.NewClient(t.Context(), relayEnd, kind)
		g.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(client.Close)
		held := &heldLink{Client: client, seed: "east", kind: kind, tokenDigest: "digest"}
		links.add(held)
		return held
	}
	control := add(link.Control)
	var data []*heldLink
	for range maxLinksPerSeed + 2 {
		data = append(data, add(link.Data))
	}
	g.Eventually(links.all).WithTimeout(time.Minute).Should(HaveLen(maxLinksPerSeed + 1))
	g.Expect(links.dialledBy("east", link.Control)).To(HaveExactElements(BeIdenticalTo(control)))
	g.Expect([]<-chan struct{}{data[0].Closed(), data[1].Closed()}).To(HaveEach(BeClosed()))
}
