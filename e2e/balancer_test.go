package e2e

import (
	"io"
	"net"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// loadBalancer stands in for the link's own address. It sends new connections to its relays in turn.
type loadBalancer struct {
	url    string
	relays atomic.Pointer[[]string]
	// received maps a relay's address to the *byteCounter of what it has sent.
	received sync.Map
}

func startLoadBalancer(relay string) *loadBalancer {
	GinkgoHelper()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(listener.Close)
	b := &loadBalancer{url: "https://" + listener.Addr().String()}
	b.sendTo(relay)
	go func() {
		for turn := 0; ; turn++ {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			relays := *b.relays.Load()
			go b.serve(caller, relays[turn%len(relays)])
		}
	}()
	return b
}

func (b *loadBalancer) sendTo(relays ...string) { b.relays.Store(&relays) }

func (b *loadBalancer) receivedFrom(relay string) int64 { return b.counterOf(relay).Load() }

func (b *loadBalancer) serve(caller net.Conn, address string) {
	defer func() { _ = caller.Close() }()
	relay, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(relay, caller); _ = relay.Close() }()
	_, _ = io.Copy(caller, io.TeeReader(relay, b.counterOf(address)))
}

func (b *loadBalancer) counterOf(relay string) *byteCounter {
	counter, _ := b.received.LoadOrStore(relay, &byteCounter{})
	return counter.(*byteCounter)
}

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}
